// Package keyless signs with a short-lived certificate from Fulcio, and records
// the signature in Rekor. It is the only code in receipts that opens a socket,
// and only to the addresses in the caller's signing config and CI environment.
package keyless

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"time"

	trustroot "github.com/sigstore/protobuf-specs/gen/pb-go/trustroot/v1"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/sign"

	"receipts/attest"
)

const (
	timeout = 90 * time.Second // Rekor v2 answers only after its next checkpoint
	retries = 2
)

// Services are the servers chosen from a signing config.
type Services struct {
	fulcio     root.Service
	logs, tsas []root.Service
}

// Select reads a Sigstore signing config and chooses the servers valid at now.
func Select(file []byte, now time.Time) (*Services, error) {
	config, err := parseConfig(file)
	if err != nil {
		return nil, fmt.Errorf("not a Sigstore signing config: %w", err)
	}
	s := new(Services)
	if s.fulcio, err = root.SelectService(config.FulcioCertificateAuthorityURLs(), sign.FulcioAPIVersions, now); err != nil {
		return nil, errors.New("caUrls has no certificate authority that is valid now")
	}
	if s.logs, err = root.SelectServices(config.RekorLogURLs(), config.RekorLogURLsConfig(), sign.RekorAPIVersions, now); err != nil {
		return nil, fmt.Errorf("rekorTlogUrls has no transparency log to use: %w", err)
	}
	// Rekor v1 gives the time itself; v2 does not.
	if tsas := config.TimestampAuthorityURLs(); len(tsas) > 0 || s.logs[0].MajorAPIVersion > 1 {
		if s.tsas, err = root.SelectServices(tsas, config.TimestampAuthorityURLsConfig(), sign.TimestampAuthorityAPIVersions, now); err != nil {
			return nil, fmt.Errorf("tsaUrls has no timestamp authority to use: %w", err)
		}
	}
	return s, private(s.fulcio.URL)
}

// parseConfig fills in the two selectors where they are left out, since
// sigstore-go reads them without looking.
func parseConfig(file []byte) (*root.SigningConfig, error) {
	decoded, err := attest.Text(file)
	if err != nil {
		return nil, err
	}
	config, err := root.NewSigningConfigProtobuf(decoded)
	if err != nil {
		return nil, err
	}
	anyOne := &trustroot.ServiceConfiguration{Selector: trustroot.ServiceSelector_ANY}
	config.RekorTlogConfig = cmp.Or(config.RekorTlogConfig, anyOne)
	config.TsaConfig = cmp.Or(config.TsaConfig, anyOne)
	return root.NewSigningConfigFromProtobuf(config)
}

// private refuses to send a token where others could read it.
func private(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is not loopback
	if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return fmt.Errorf("%s://%s is not https, and would be sent a token", u.Scheme, u.Host)
}

// Logs returns the addresses of the logs that will publish the signature.
func (s *Services) Logs() []string {
	var addresses []string
	for _, log := range s.logs {
		addresses = append(addresses, log.URL)
	}
	return addresses
}

// Signer returns a signer for the holder of an OIDC token. With a trusted root,
// each new bundle is verified against it before it is returned.
func (s *Services) Signer(token string, trusted *root.TrustedRoot) (*attest.Signer, error) {
	keypair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, err
	}
	options := sign.BundleOptions{
		CertificateProvider:        sign.NewFulcio(&sign.FulcioOptions{BaseURL: s.fulcio.URL, Timeout: timeout}),
		CertificateProviderOptions: &sign.CertificateProviderOptions{IDToken: token},
	}
	if trusted != nil {
		options.TrustedRoot = trusted
	}
	for _, log := range s.logs {
		options.TransparencyLogs = append(options.TransparencyLogs,
			sign.NewRekor(&sign.RekorOptions{BaseURL: log.URL, Version: log.MajorAPIVersion, Timeout: timeout, Retries: retries}))
	}
	for _, tsa := range s.tsas {
		options.TimestampAuthorities = append(options.TimestampAuthorities,
			sign.NewTimestampAuthority(&sign.TimestampAuthorityOptions{URL: tsa.URL, Timeout: timeout}))
	}
	return &attest.Signer{Name: "a certificate from " + s.fulcio.URL, Keypair: keypair, Options: options}, nil
}
