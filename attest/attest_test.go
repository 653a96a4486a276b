package attest

import (
	"bytes"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"receipts/schemas"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSigner makes a key with no password, which is quick to open.
func newSigner(name string) (*Signer, Key) {
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must(LoadSigner(must(private, err), nil)), Key{name, public}
}

func reason(err error) string {
	if r, ok := errors.AsType[*Rejection](err); ok {
		return r.Reason
	}
	return fmt.Sprint(err)
}

var (
	fileSum    = sha256.Sum256([]byte("evidence"))
	fileHex    = fmt.Sprintf("%x", fileSum)
	chainClaim = Claim{Kind: Chain, Name: "run.jsonl", SHA256: fileHex, Head: "3:" + strings.Repeat("0", 64)}
)

func TestKeysAreEncryptedEvenUnderAnEmptyPassword(t *testing.T) {
	private, public, err := GenerateKey("")
	if !bytes.HasPrefix(must(private, err), []byte("-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----")) {
		t.Fatal("not in cosign's format")
	}
	signer := must(LoadSigner(private, func() (string, error) { return "", nil }))
	must(Trust{Keys: []Key{{"ci.pub", public}}}.Open(must(signer.Sign(chainClaim))))
}

func TestSigningIsRepeatable(t *testing.T) {
	signer, _ := newSigner("ci.pub")
	if !bytes.Equal(must(signer.Sign(chainClaim)), must(signer.Sign(chainClaim))) {
		t.Error("the same claim gave two bundles")
	}
}

func TestOpen(t *testing.T) {
	signer, key := newSigner("ci.pub")
	_, other := newSigner("other.pub")
	signed := must(signer.Sign(chainClaim))
	encode := func(c Claim) []byte { return base64.StdEncoding.AppendEncode(nil, must(c.statement())) }
	forged := chainClaim
	forged.Head = "2" + forged.Head[1:]
	secret := Key{"secret.txt", []byte("shared")}
	pasted := Key{"pasted.pub", append([]byte("\ufeff  "), bytes.ReplaceAll(key.Data, []byte("\n"), []byte("\r\n  "))...)}
	for name, c := range map[string]struct {
		keys   []Key
		bundle []byte
		want   string
	}{
		"right key":          {[]Key{key}, signed, "<nil>"},
		"rotation":           {[]Key{other, secret, key}, signed, "<nil>"},
		"two keys in a file": {[]Key{{"both.pub", append(bytes.Clone(other.Data), key.Data...)}}, signed, "<nil>"},
		"pasted key":         {[]Key{pasted}, signed, "<nil>"},
		"other key":          {[]Key{other}, signed, OtherSigner},
		"no trust":           {nil, signed, OtherSigner},
		"hint of a trusted key": {[]Key{other}, bytes.Replace(signed, signer.Keypair.GetHint(),
			[]byte(must(keyID(must(cryptoutils.UnmarshalPEMToPublicKey(other.Data))))), 1), SignatureInvalid},
		"altered head": {[]Key{key}, bytes.Replace(signed, encode(chainClaim), encode(forged), 1), SignatureInvalid},
		"cut short":    {[]Key{key}, signed[:len(signed)/2], BundleMalformed},
		"blown up":     {[]Key{key}, bytes.Replace(signed, []byte(`"signatures":[`), []byte(`"signatures":[`+strings.Repeat("{},", 20_000)), 1), BundleMalformed},
		"empty":        {[]Key{key}, nil, BundleMalformed},
		"unusable key": {[]Key{secret}, signed, "secret.txt: not a PEM public key, which a Sigstore bundle needs"},
	} {
		if _, err := (Trust{Keys: c.keys}).Open(c.bundle); reason(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestOneStatementCannotStandForAnother(t *testing.T) {
	signer, key := newSigner("ci.pub")
	good := string(must(chainClaim.statement()))
	judge := func(payloadType, payload string) (string, error) {
		signed := must(sign.Bundle(&sign.DSSEData{Data: []byte(payload), PayloadType: payloadType}, signer.Keypair, signer.Options))
		s, err := Trust{Keys: []Key{key}}.Open(must((&bundle.Bundle{Bundle: signed}).MarshalJSON()))
		if err != nil {
			return "", err
		}
		return s.As(Chain)
	}
	if head := must(judge(payloadType, good)); head != chainClaim.Head {
		t.Fatalf("head %q", head)
	}
	if _, err := judge("application/json", good); reason(err) != WrongStatement {
		t.Errorf("another payload type: got %v", err)
	}
	for _, edit := range [][2]string{
		{"Statement/v1", "Statement/v0.1"},
		{string(Chain), string(Pack)},
		{string(Chain), "https://slsa.dev/provenance/v1"},
		{string(Chain), ""},
		{`"subject":[`, `"subject":[{"name":"x","digest":{"sha256":"` + strings.Repeat("1", 64) + `"}},`},
		{fileHex, strings.Repeat("1", 64)},
		{`"sha256"`, `"md5"`},
		{`"head"`, `"tail"`},
		{`"head":`, `"head":"1:0","head":`},
	} {
		if _, err := judge(payloadType, strings.Replace(good, edit[0], edit[1], 1)); reason(err) != WrongStatement {
			t.Errorf("%s to %s: got %v", edit[0], edit[1], err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	signer, key := newSigner("ci.pub")
	f.Add(must(signer.Sign(chainClaim)))
	f.Fuzz(func(t *testing.T, file []byte) {
		s, err := Trust{Keys: []Key{key}}.Open(file)
		if err != nil {
			return
		}
		if head, err := s.As(Chain); err != nil || head != chainClaim.Head || s.Covers(fileSum[:]) != nil {
			t.Errorf("accepted something that was never signed: %+v", s)
		}
	})
}

func TestStatementsFitTheirSchema(t *testing.T) {
	for _, c := range []Claim{chainClaim, {Kind: Pack, Name: "SHA256SUMS", SHA256: fileHex}, {Kind: File, Name: "caf\xe9", SHA256: fileHex}} {
		if err := schemas.Validate("statement", must(c.statement())); err != nil {
			t.Error(err)
		}
	}
}

func TestATrustedRootOfEndlessValues(t *testing.T) {
	_, err := ParseRoot([]byte(`{"tlogs": [` + strings.Repeat("{},", 20_000) + "{}]}"))
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
