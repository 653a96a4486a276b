package attest

import (
	"crypto"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"receipts/internal/text"
)

// Trust is whom the caller believes. Nothing in the evidence ever adds to it.
// The zero Trust believes nobody.
type Trust struct {
	// Keys stay as they were read until a bundle needs them, since other formats
	// take other kinds of key.
	Keys     []Key
	Identity *Identity
	Root     *root.TrustedRoot // vouches for certificates, logs and timestamps
}

// A Key is a key file that the caller named.
type Key struct {
	Name string
	Data []byte
}

// Given reports whether the caller named a signer, and so demands a signature.
func (t Trust) Given() bool { return len(t.Keys) > 0 || t.Identity != nil }

// An Identity is the holder of a keyless certificate.
type Identity struct{ match verify.CertificateIdentity }

// NewIdentity takes a subject and an issuer, each exact or as a regular
// expression. As in cosign, an expression is not anchored unless it says so.
func NewIdentity(subject, subjectRegexp, issuer, issuerRegexp string) (*Identity, error) {
	match, err := verify.NewShortCertificateIdentity(issuer, issuerRegexp, subject, subjectRegexp)
	if err != nil {
		return nil, err
	}
	return &Identity{match}, nil
}

// ParseRoot reads a Sigstore trusted root.
func ParseRoot(file []byte) (*root.TrustedRoot, error) {
	decoded, err := Text(file)
	if err != nil {
		return nil, err
	}
	trusted, err := root.NewTrustedRootFromJSON(decoded)
	if err != nil {
		return nil, fmt.Errorf("not a Sigstore trusted root: %s", cause(err))
	}
	return trusted, nil
}

type publicKey struct {
	name, id string
	key      crypto.PublicKey
}

// publicKeys returns the keys that can verify a bundle, and why the others cannot.
func (t Trust) publicKeys() (keys []publicKey, unusable error) {
	for _, file := range t.Keys {
		blocks := text.PEMBlocks(file.Data)
		if blocks == nil {
			unusable = errors.Join(unusable, fmt.Errorf("%s: not a PEM public key, which a Sigstore bundle needs", file.Name))
		}
		for _, block := range blocks {
			key, err := parsePublic(block)
			if err != nil {
				unusable = errors.Join(unusable, fmt.Errorf("%s: %w", file.Name, err))
				continue
			}
			key.name = file.Name
			keys = append(keys, key)
		}
	}
	return keys, unusable
}

func parsePublic(block *pem.Block) (publicKey, error) {
	if strings.HasSuffix(block.Type, "PRIVATE KEY") {
		return publicKey{}, errors.New("holds a private key; verifying needs the public one")
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
	if err != nil {
		return publicKey{}, fmt.Errorf("not a public key: %w", err)
	}
	if _, err := signature.GetDefaultAlgorithmDetails(key); err != nil {
		return publicKey{}, fmt.Errorf("not a key that Sigstore uses: %w", err)
	}
	id, err := keyID(key)
	return publicKey{id: id, key: key}, err
}
