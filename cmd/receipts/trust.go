package main

import (
	"errors"
	"fmt"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/spf13/cobra"

	"receipts/attest"
	"receipts/verify"
)

// trustFlags adds the flags that name a trusted signer, spelled as in cosign. The
// function that it returns reads them, once they are parsed.
func (a *app) trustFlags(cmd *cobra.Command) func() (verify.Trust, error) {
	var keys []string
	var bundle, rootFile, subject, subjectRegexp, issuer, issuerRegexp string
	flags := cmd.Flags()
	flags.StringArrayVar(&keys, "key", nil, "demand a signature by the public key in `FILE` (repeatable: any one will do)")
	flags.StringVar(&bundle, "bundle", "", "the signature's `FILE`, if it is not beside the signed file")
	flags.StringVar(&subject, "certificate-identity", "", "demand a keyless signature by this `IDENTITY`")
	flags.StringVar(&subjectRegexp, "certificate-identity-regexp", "", "the same, by an identity that matches `REGEXP`")
	flags.StringVar(&issuer, "certificate-oidc-issuer", "", "the `URL` of the issuer of that identity")
	flags.StringVar(&issuerRegexp, "certificate-oidc-issuer-regexp", "", "the same, as a `REGEXP`")
	flags.StringVar(&rootFile, "trusted-root", "", "the Sigstore trusted root `FILE`, for certificates, logs and timestamps")
	return func() (t verify.Trust, err error) {
		switch keyless := subject+subjectRegexp+issuer+issuerRegexp != ""; {
		case keyless && (subject+subjectRegexp == "" || issuer+issuerRegexp == "" || rootFile == ""):
			return t, errors.New("a keyless signer takes all three of --certificate-identity, --certificate-oidc-issuer and --trusted-root")
		case keyless:
			if t.Identity, err = attest.NewIdentity(subject, subjectRegexp, issuer, issuerRegexp); err != nil {
				return t, err
			}
		case rootFile != "" && len(keys) == 0:
			return t, errors.New("--trusted-root names no signer: add --certificate-identity and --certificate-oidc-issuer, or --key")
		}
		for _, path := range keys {
			data, _, err := a.read(path, attest.MaxKey)
			if err != nil {
				return t, err
			}
			t.Keys = append(t.Keys, attest.Key{Name: path, Data: data})
		}
		t.Bundle = bundle
		t.Root, err = a.trustedRoot(rootFile)
		return t, err
	}
}

// trustedRoot reads the trusted root that a flag names, if it names one.
func (a *app) trustedRoot(path string) (*root.TrustedRoot, error) {
	if path == "" {
		return nil, nil
	}
	return a.parseFile(path, attest.MaxBundle, attest.ParseRoot)
}

// parseFile reads a small file and puts its name in front of the parser's error.
func (a *app) parseFile[T any](path string, limit int64, parse func([]byte) (T, error)) (value T, err error) {
	data, _, err := a.read(path, limit)
	if err != nil {
		return value, err
	}
	if value, err = parse(data); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}
