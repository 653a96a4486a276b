package fakesigstore

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json/v2"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"time"

	ct "github.com/google/certificate-transparency-go"
	"github.com/google/certificate-transparency-go/tls"
	ctx509 "github.com/google/certificate-transparency-go/x509"
	"github.com/google/certificate-transparency-go/x509util"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

func decode[T any](r io.Reader) T {
	var value T
	err := json.UnmarshalRead(r, &value, json.MatchCaseInsensitiveNames(true))
	return must(value, err)
}

func (s *Server) certify(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		http.Error(w, "unknown token", http.StatusUnauthorized)
		return
	}
	request := decode[struct {
		PublicKeyRequest struct{ PublicKey struct{ Content string } }
	}](r.Body)
	key := must(cryptoutils.UnmarshalPEMToPublicKey([]byte(request.PublicKeyRequest.PublicKey.Content)))
	now := time.Now()
	poison := pkix.Extension{Id: asn1.ObjectIdentifier(ctx509.OIDExtensionCTPoison), Critical: true, Value: asn1.NullBytes}
	leaf := s.issue(key, now, s.logCertificate(s.issue(key, now, poison), now))
	must(fmt.Fprintf(w, `{"signedCertificateEmbeddedSct":{"chain":{"certificates":[%q]}}}`,
		cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, leaf)))
}

// issue makes a certificate and its precertificate alike but for one extension.
func (s *Server) issue(key crypto.PublicKey, now time.Time, last pkix.Extension) []byte {
	issuer := pkix.Extension{Id: certificate.OIDIssuerV2, Value: must(asn1.MarshalWithParams(Issuer, "utf8"))}
	return must(x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber:    big.NewInt(now.UnixNano()),
		NotBefore:       now.Add(-time.Minute),
		NotAfter:        now.Add(10 * time.Minute),
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		URIs:            []*url.URL{must(url.Parse(Identity))},
		ExtraExtensions: []pkix.Extension{issuer, last},
	}, s.caCert, key, s.caKey))
}

// logCertificate returns the extension with a signed certificate timestamp.
func (s *Server) logCertificate(precertificate []byte, now time.Time) pkix.Extension {
	sct := ct.SignedCertificateTimestamp{LogID: ct.LogID{KeyID: keyID(s.ctKey)}, Timestamp: uint64(now.UnixMilli())}
	path := []*ctx509.Certificate{must(ctx509.ParseCertificate(precertificate)), must(ctx509.ParseCertificate(s.caCert.Raw))}
	leaf := must(ct.MerkleTreeLeafFromChain(path, ct.PrecertLogEntryType, sct.Timestamp))
	sct.Signature = ct.DigitallySigned{
		Algorithm: tls.SignatureAndHashAlgorithm{Hash: tls.SHA256, Signature: tls.ECDSA},
		Signature: signWith(s.ctKey, must(ct.SerializeSCTSignatureInput(sct, ct.LogEntry{Leaf: *leaf}))),
	}
	list := must(x509util.MarshalSCTsIntoSCTList([]*ct.SignedCertificateTimestamp{&sct}))
	return pkix.Extension{Id: asn1.ObjectIdentifier(ctx509.OIDExtensionCTSCT), Value: must(asn1.Marshal(must(tls.Marshal(*list))))}
}
