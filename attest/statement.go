// Package attest signs evidence with Sigstore and verifies Sigstore bundles. It
// works offline; package keyless holds the part that does not.
//
// A signature is an in-toto Statement v1 in a DSSE envelope in a v0.3 bundle.
// Its one subject is the file's SHA-256, which is what cosign checks. Its
// predicate type says what the file was signed as, and for a chain the predicate
// carries the head.
package attest

import (
	"crypto"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Suffix is added to a file's name to name the bundle beside it.
const Suffix = ".sigstore.json"

// MaxBundle is the size limit of a bundle, a trusted root or a signing config.
const MaxBundle = 16 << 20

const (
	statementType = "https://in-toto.io/Statement/v1"
	payloadType   = "application/vnd.in-toto+json"
)

// A Kind is a statement's predicate type: what a file was signed as.
type Kind string

// The kinds that receipts signs.
const (
	Chain Kind = "urn:receipts:chain:1"
	Pack  Kind = "urn:receipts:pack:1"
	File  Kind = "urn:receipts:file:1"
)

// String names the kind for a person.
func (k Kind) String() string {
	switch k {
	case Chain:
		return "a receipt chain"
	case Pack:
		return "a pack's manifest"
	case File:
		return "a single file"
	default:
		return "an attestation of type " + string(k)
	}
}

// A Claim is what a signature says about one file.
type Claim struct {
	Kind   Kind
	Name   string // for people only: a renamed file still verifies
	SHA256 string // of the file's bytes, in hex
	Head   string // SIZE:ROOT, for a Chain
}

type statement struct {
	Type          string         `json:"_type"`
	Subject       []subject      `json:"subject"`
	PredicateType Kind           `json:"predicateType"`
	Predicate     jsontext.Value `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// predicate is empty but for a chain. A chain's file is not hashed again when it
// is verified, so its predicate names the file that the head was taken from.
type predicate struct {
	Head   string `json:"head,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

func (c Claim) statement() ([]byte, error) {
	var p predicate
	if c.Kind == Chain {
		p = predicate{Head: c.Head, SHA256: c.SHA256}
	}
	body, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	subjects := []subject{{Name: c.Name, Digest: map[string]string{"sha256": c.SHA256}}}
	// File names need not be UTF-8; such bytes come out as U+FFFD.
	return json.Marshal(statement{statementType, subjects, c.Kind, body}, jsontext.AllowInvalidUTF8(true))
}

// hashes are the digest algorithms of in-toto that a subject may use, the one
// that costs nothing more first.
var hashes = []struct {
	name string
	hash crypto.Hash
}{{"sha256", crypto.SHA256}, {"sha512", crypto.SHA512}, {"sha384", crypto.SHA384}}

// digests returns the subjects' digests under the first algorithm that any has.
func (s statement) digests() (crypto.Hash, [][]byte) {
	for _, h := range hashes {
		var sums [][]byte
		for _, subject := range s.Subject {
			if sum, err := hex.DecodeString(subject.Digest[h.name]); err == nil && len(sum) == h.hash.Size() {
				sums = append(sums, sum)
			}
		}
		if sums != nil {
			return h.hash, sums
		}
	}
	return crypto.SHA256, nil
}
