package attest

import (
	"bytes"
	"crypto"
	"encoding/json/v2"
	"slices"
	"time"

	common "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// A Signature is what a bundle signs.
type Signature struct {
	Signer string      // the key's file or the certificate's identity, for a person
	Key    string      // the Name of the Key that verified it, if one did
	Time   time.Time   // when a log or authority saw it; zero if none was checked
	Kind   Kind        // empty for a signature on bare bytes, as cosign sign-blob makes
	Hash   crypto.Hash // what to hash the file with, for Covers

	digests   [][]byte
	statement statement
}

var messageHashes = map[common.HashAlgorithm]crypto.Hash{
	common.HashAlgorithm_SHA2_256: crypto.SHA256,
	common.HashAlgorithm_SHA2_384: crypto.SHA384,
	common.HashAlgorithm_SHA2_512: crypto.SHA512,
}

func contents(b *bundle.Bundle) (*Signature, error) {
	if digest := b.GetMessageSignature().GetMessageDigest(); digest != nil {
		hash, ok := messageHashes[digest.GetAlgorithm()]
		if !ok {
			return nil, reject(BundleMalformed, "the bundle's digest is %s, which is not supported", digest.GetAlgorithm())
		}
		return &Signature{Hash: hash, digests: [][]byte{digest.GetDigest()}}, nil
	}
	s := new(Signature)
	envelope := b.GetDsseEnvelope()
	if envelope.GetPayloadType() != payloadType || json.Unmarshal(envelope.GetPayload(), &s.statement) != nil || s.statement.PredicateType == "" {
		return nil, reject(WrongStatement, "what was signed is not an in-toto statement")
	}
	s.Kind = s.statement.PredicateType
	s.Hash, s.digests = s.statement.digests()
	return s, nil
}

// Names returns what the signer called the statement's subjects.
func (s *Signature) Names() []string {
	var names []string
	for _, subject := range s.statement.Subject {
		names = append(names, subject.Name)
	}
	return names
}

// Covers rejects a file, given by its digest under s.Hash, that was not signed.
func (s *Signature) Covers(sum []byte) error {
	if slices.ContainsFunc(s.digests, func(signed []byte) bool { return bytes.Equal(signed, sum) }) {
		return nil
	}
	return reject(FileChanged, "not the file that %s signed: it has changed, or the signature is another file's", s.Signer)
}

// As rejects an attestation that is not ours of the wanted kind, so that one
// cannot stand in for another, and returns a chain's signed head. A signature on
// bare bytes attests nothing else, and stands for any kind, with no head.
func (s *Signature) As(want Kind) (head string, err error) {
	st := s.statement
	var p predicate
	switch {
	case s.Kind == "":
		return "", nil
	case s.Kind != want:
		return "", reject(WrongStatement, "signed as %s, not as %s", s.Kind, want)
	case st.Type != statementType:
		return "", reject(WrongStatement, "the signed statement's type is %q, not %s", st.Type, statementType)
	case len(st.Subject) != 1 || s.Hash != crypto.SHA256 || len(s.digests) != 1:
		return "", reject(WrongStatement, "the signed statement does not have one subject with a SHA-256 digest")
	case want != Chain:
		return "", nil
	case json.Unmarshal(st.Predicate, &p, json.RejectUnknownMembers(true)) != nil || p.Head == "":
		return "", reject(WrongStatement, "the signed statement does not carry a chain's head")
	case p.SHA256 != st.Subject[0].Digest["sha256"]:
		return "", reject(WrongStatement, "the signed statement's subject is not the file that its head was taken from")
	}
	return p.Head, nil
}

// Unverified returns what a bundle says that it signs, whoever made it. It serves
// to see that a signature fits its file before passing it on, and proves nothing.
func Unverified(file []byte) (*Signature, error) {
	b, err := parseBundle(file)
	if err != nil {
		return nil, err
	}
	s, err := contents(b)
	if err == nil {
		s.Signer = "the bundle's signer"
	}
	return s, err
}
