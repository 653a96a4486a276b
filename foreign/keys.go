package foreign

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"receipts/internal/canon"
	"receipts/internal/strictjson"
	"receipts/internal/text"
)

// A Key is an Ed25519 public key that the caller trusts.
type Key struct {
	ed25519.PublicKey
	ID string // a JWK's kid; a key without one may stand for any

	from, until time.Time // zero if open
	badWindow   bool
}

// ParseKeys returns the Ed25519 keys in a file that holds PEM public keys, a JWK,
// a JWK set, a did:key or 64 hex digits. Keys of other types are passed over.
func ParseKeys(file []byte) ([]Key, error) {
	file, err := text.Decode(file)
	if err != nil {
		return nil, err
	}
	switch file = bytes.TrimSpace(file); {
	case bytes.HasPrefix(file, []byte("{")):
		return parseJWKs(file)
	case bytes.Contains(file, []byte("-----BEGIN ")):
		return parsePEM(file)
	}
	if key := rawKey(string(file)); key != nil {
		return []Key{{PublicKey: key}}, nil
	}
	return nil, ErrNoKey
}

// ErrNoKey marks a file that does not even look like a key.
var ErrNoKey = errors.New("not a public key: want PEM, a JWK, a JWK set, a did:key or 64 hex digits")

func parsePEM(file []byte) ([]Key, error) {
	blocks := text.PEMBlocks(file)
	if blocks == nil {
		return nil, errors.New("not a public key: the PEM is damaged")
	}
	var keys []Key
	for _, block := range blocks {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return nil, errPrivate
		}
		if block.Type != "PUBLIC KEY" {
			continue
		}
		key, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("not a public key: %w", err)
		}
		if key, ok := key.(ed25519.PublicKey); ok {
			keys = append(keys, Key{PublicKey: key})
		}
	}
	return keys, nil
}

var errPrivate = errors.New("holds a private key; verifying needs the public one")

func parseJWKs(file []byte) ([]Key, error) {
	v, err := canon.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("not a JWK set: %w", strictjson.Explain(file, err))
	}
	all := v.Get("keys").Items
	if v.Get("kty").Set() {
		all = []canon.Value{v}
	}
	if len(all) == 0 {
		return nil, errors.New("not a JWK set, or one with no keys")
	}
	var keys []Key
	for _, jwk := range all {
		if jwk.Str("kty") != "OKP" || jwk.Str("crv") != "Ed25519" || jwk.Get("use").Set() && jwk.Str("use") != "sig" {
			continue
		}
		key := Key{PublicKey: base64Key(jwk.Str("x")), ID: jwk.Str("kid")}
		if jwk.Get("d").Set() {
			return nil, errPrivate
		}
		if key.PublicKey == nil {
			return nil, fmt.Errorf(`the key %.80q: "x" is not 32 bytes in base64url`, key.ID)
		}
		key.from, key.until = key.bound(jwk.Get("valid_from")), key.bound(jwk.Get("valid_until"))
		key.badWindow = key.badWindow || !key.until.IsZero() && !key.until.After(key.from)
		keys = append(keys, key)
	}
	return keys, nil
}

func (k *Key) bound(v canon.Value) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, v.Str()) // zero on an error
	k.badWindow = k.badWindow || v.Set() && t.IsZero()
	return t
}

func sized(key []byte, err error) ed25519.PublicKey {
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil
	}
	return key
}

func base64Key(s string) ed25519.PublicKey {
	s = strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(s)
	return sized(base64.RawURLEncoding.DecodeString(s))
}

// rawKey reads hex or a did:key, or returns nil.
func rawKey(s string) ed25519.PublicKey {
	const base58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	digits, isDID := strings.CutPrefix(s, "did:key:z")
	if !isDID {
		return sized(hex.DecodeString(s))
	}
	digits, _, _ = strings.Cut(digits, "#")
	if len(digits) > 64 || strings.Trim(digits, base58) != "" {
		return nil
	}
	n := new(big.Int)
	for _, c := range digits {
		n.Mul(n, big.NewInt(58)).Add(n, big.NewInt(int64(strings.IndexRune(base58, c))))
	}
	if key, ok := bytes.CutPrefix(n.Bytes(), []byte{0xed, 0x01}); ok { // the code for Ed25519
		return sized(key, nil)
	}
	return nil
}

// embeddedKey reads a key that a receipt offers, only to compare it with the trusted one.
func embeddedKey(v canon.Value) ed25519.PublicKey {
	if keys, _ := ParseKeys([]byte(v.Str())); len(keys) == 1 {
		return keys[0].PublicKey
	}
	return base64Key(v.Str() + v.Str("x"))
}

// signedBy returns the key that signed r.body, or records that none did.
func (r *record) signedBy(keys []Key, signature []byte, issued time.Time) (signer *Key) {
	for i := range keys {
		if ed25519.Verify(keys[i].PublicKey, r.body, signature) {
			if signer = &keys[i]; signer.covers(issued) { // a key may be listed once for each window
				break
			}
		}
	}
	if signer == nil {
		r.fail(checkSignature, "signature_invalid", "the receipt does not match its signature: it was changed, or another key signed it")
		return nil
	}
	r.within(signer, issued)
	return signer
}

func (k *Key) covers(t time.Time) bool {
	return !k.badWindow && !t.Before(k.from) && (k.until.IsZero() || t.Before(k.until))
}

// within holds the time at which r says it was issued to its key's window.
func (r *record) within(k *Key, issued time.Time) {
	switch {
	case k.badWindow:
		r.doubt(checkSignature, "key_window_unreadable", "the validity window of the key %.80q cannot be read, or is empty", k.ID)
	case k.from.IsZero() && k.until.IsZero():
		r.remark("not checked: whether a key was valid at the time, where it has no validity window")
	case issued.IsZero():
		r.doubt(checkSignature, "no_time", "the key %.80q has a validity window, but the receipt has no time", k.ID)
	case !k.covers(issued):
		r.fail(checkSignature, "key_outside_validity_window", "the receipt was issued at %s, outside the validity window of the key %.80q", issued.Format(time.RFC3339Nano), k.ID)
	}
}

// AddSecret trusts the shared secret that a file holds, less its last line end.
func (o *Options) AddSecret(file []byte) error {
	secret, err := text.Decode(file)
	if err != nil {
		return err
	}
	if line, ok := bytes.CutSuffix(secret, newline); ok {
		secret = bytes.TrimSuffix(line, []byte{'\r'})
	}
	if len(bytes.TrimSpace(secret)) == 0 {
		return errors.New("the secret is empty")
	}
	o.Secrets = append(o.Secrets, secret)
	return nil
}
