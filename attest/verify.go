package attest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"receipts/internal/text"
)

// Open verifies that a trusted signer made a bundle, and returns what was
// signed; the caller then holds its file to that. A bundle that does not verify
// gives a *Rejection. Any other error is a fault in the caller's keys.
func (t Trust) Open(file []byte) (*Signature, error) {
	b, err := parseBundle(file)
	if err != nil {
		return nil, err
	}
	var signer, key string
	var result *verify.VerificationResult
	if b.GetVerificationMaterial().GetPublicKey() != nil {
		key, result, err = t.byKey(b)
		signer = "key " + key
	} else {
		signer, result, err = t.byCertificate(b)
	}
	if err != nil {
		return nil, err
	}
	s, err := contents(b)
	if err != nil {
		return nil, err
	}
	s.Signer, s.Key = signer, key
	for _, seen := range result.VerifiedTimestamps {
		if s.Time.IsZero() || seen.Timestamp.Before(s.Time) {
			s.Time = seen.Timestamp.UTC()
		}
	}
	return s, nil
}

// Text returns one of Sigstore's JSON files as UTF-8, if it is safe to parse. Real
// ones have a few hundred values at most, and each costs far more memory than text.
func Text(file []byte) ([]byte, error) {
	const maxValues = 10_000
	if bytes.Count(file, []byte(",")) > maxValues {
		return nil, fmt.Errorf("it has more than the limit of %d JSON values", maxValues)
	}
	return text.Decode(file)
}

func parseBundle(file []byte) (*bundle.Bundle, error) {
	b := new(bundle.Bundle)
	decoded, err := Text(file)
	if err == nil {
		err = b.UnmarshalJSON(decoded)
	}
	if err != nil {
		return nil, reject(BundleMalformed, "the signature is not a valid Sigstore bundle: %s", cause(err))
	}
	return b, nil
}

// byKey returns the name of the key that signed. It tries them all: the bundle's
// hint is not signed, so it only words the refusal.
func (t Trust) byKey(b *bundle.Bundle) (string, *verify.VerificationResult, error) {
	if len(t.Keys) == 0 {
		return "", nil, reject(OtherSigner, "signed with a key, not by the certificate identity that was given")
	}
	keys, unusable := t.publicKeys()
	hint := b.GetVerificationMaterial().GetPublicKey().GetHint()
	var names []string
	for _, key := range keys {
		material, err := key.material(b)
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", key.name, err)
		}
		result, err := run(b, material, verify.WithKey(), verify.WithNoObserverTimestamps())
		if err != nil && key.id != hint {
			names = append(names, key.name)
			continue
		}
		if err == nil && t.Root != nil && len(b.GetVerificationMaterial().GetTlogEntries()) > 0 {
			result, err = run(b, root.TrustedMaterialCollection{t.Root, material}, verify.WithKey(),
				verify.WithTransparencyLog(1), verify.WithObserverTimestamps(1))
		}
		return key.name, result, explain(err)
	}
	if keys == nil {
		return "", nil, unusable
	}
	message := "signed by another key, not by " + strings.Join(slices.Compact(names), " or ")
	if unusable != nil {
		message += " (" + strings.ReplaceAll(unusable.Error(), "\n", "; ") + ")"
	}
	return "", nil, reject(OtherSigner, "%s", message)
}

func (k publicKey) material(b *bundle.Bundle) (root.TrustedMaterial, error) {
	var load []signature.LoadOption
	if b.GetMessageSignature() != nil {
		load = append(load, options.WithED25519ph()) // the only Ed25519 that signs a digest
	}
	verifier, err := signature.LoadDefaultVerifier(k.key, load...)
	return root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
	}), err
}

// byCertificate applies Sigstore's production policy: a log entry, a time from
// the log or a timestamp authority, and a certificate that was itself logged.
func (t Trust) byCertificate(b *bundle.Bundle) (string, *verify.VerificationResult, error) {
	content, err := b.VerificationContent()
	var holder certificate.Summary
	if err == nil {
		holder, err = certificate.SummarizeCertificate(content.Certificate())
	}
	if err != nil {
		return "", nil, reject(BundleMalformed, "the bundle's certificate cannot be read: %s", cause(err))
	}
	signer := fmt.Sprintf("%s (issuer %s)", holder.SubjectAlternativeName, holder.Issuer)
	switch {
	case t.Identity == nil || t.Root == nil:
		return "", nil, reject(OtherSigner, "signed by another key, under a certificate that names %s", signer)
	case t.Identity.match.Verify(holder) != nil:
		return "", nil, reject(OtherSigner, "signed by another identity: the certificate names %s", signer)
	}
	result, err := run(b, t.Root, verify.WithCertificateIdentity(t.Identity.match),
		verify.WithTransparencyLog(1), verify.WithObserverTimestamps(1), verify.WithSignedCertificateTimestamps(1))
	return signer, result, explain(err)
}

// run verifies the bundle over the digests that it states itself. That lets a
// file be read once, afterwards, by a reader that knows what to expect of it.
func run(b *bundle.Bundle, material root.TrustedMaterial, signer verify.PolicyOption, demands ...verify.VerifierOption) (*verify.VerificationResult, error) {
	verifier, err := verify.NewVerifier(material, append(demands, verify.WithoutStatementPredicate())...)
	if err != nil {
		return nil, err
	}
	artifact := verify.WithoutArtifactUnsafe()
	if digest := b.GetMessageSignature().GetMessageDigest(); digest != nil {
		artifact = verify.WithArtifactDigest(digest.GetAlgorithm().String(), digest.GetDigest())
	}
	return verifier.Verify(b, verify.NewPolicy(artifact, signer))
}
