package warrant

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/finding"
)

type span map[string]string

func (s span) get(name string) string { return s[name] }

func key(seed byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32)) }

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

func attributes(signer ed25519.PrivateKey, changes span) span {
	s := span{
		"warrant.id": "root", "warrant.session_id": "s", "warrant.root_principal": "renée", "warrant.holder": "h",
		"warrant.depth": "0", "warrant.scope": `{"max_scale": 2.0}`, "segurai.key_id": KeyID(public(signer)),
		"warrant.issued_at": "2026-03-01T09:00:00+00:00", "warrant.expires_at": "2026-03-01T10:00:00+00:00",
		"warrant.signature": base64.StdEncoding.EncodeToString(make([]byte, 64)),
	}
	maps.Copy(s, changes)
	return s
}

func issue(t *testing.T, signer ed25519.PrivateKey, changes span) Warrant {
	t.Helper()
	w, err := Parse(attributes(signer, changes).get)
	if err != nil {
		t.Fatal(err)
	}
	signed, _ := new(message).of(&w) // the scope is good
	w.signature = ed25519.Sign(signer, signed)
	return w
}

func TestCheck(t *testing.T) {
	org, holder, stranger := key(1), key(2), key(3)
	holds := span{"warrant.holder_key": base64.StdEncoding.EncodeToString(public(holder))}
	child := func(signer ed25519.PrivateKey, name, value string) Warrant {
		return issue(t, signer, span{"warrant.id": "child", "warrant.parent_id": "root", "warrant.depth": "1", name: value})
	}
	root, edited := issue(t, org, holds), child(org, "", "")
	edited.Scope = `{"max_scale": 2}`
	for name, c := range map[string]struct {
		warrants []Warrant
		want     []string
	}{
		"child first":       {[]Warrant{child(org, "", ""), root, root}, nil},
		"holder signs":      {[]Warrant{child(holder, "", ""), root}, nil},
		"stranger signs":    {[]Warrant{child(stranger, "", ""), root}, []string{"untrusted_key"}},
		"self-made parent":  {[]Warrant{child(holder, "", ""), issue(t, stranger, holds)}, []string{"untrusted_key", "untrusted_key"}},
		"edited":            {[]Warrant{edited, root}, []string{"signature_invalid"}},
		"orphan":            {[]Warrant{child(org, "", "")}, []string{"parent_missing"}},
		"own parent":        {[]Warrant{child(org, "warrant.parent_id", "child")}, []string{"depth_mismatch"}},
		"deep root":         {[]Warrant{child(org, "warrant.parent_id", "")}, []string{"depth_mismatch"}},
		"other session":     {[]Warrant{child(org, "warrant.session_id", "t"), root}, []string{"session_mismatch"}},
		"other principal":   {[]Warrant{child(org, "warrant.root_principal", "t"), root}, []string{"principal_mismatch"}},
		"one id, two texts": {[]Warrant{root, issue(t, org, nil)}, []string{"warrant_conflict"}},
	} {
		var got []string
		for _, v := range Check(c.warrants, []ed25519.PublicKey{public(org)}) {
			for _, f := range []*finding.Finding{v.Link, v.Signature} {
				if f != nil {
					got = append(got, f.Reasons...)
				}
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if f := Check([]Warrant{root}, nil)[0].Signature; f == nil || f.Status != finding.Unknown {
		t.Errorf("with no key the signature is %v", f)
	}
}

func TestParseNamesTheAttribute(t *testing.T) {
	for name, value := range (span{
		"warrant.id": "", "warrant.depth": "-1", "warrant.expires_at": "soon", "warrant.signature": "AAAA",
		"warrant.holder_key": "AAAA", "warrant.scope": `{"a":1,"a":2}`,
	}) {
		if _, err := Parse(attributes(key(1), span{name: value}).get); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%q: %v", name, value, err)
		}
	}
}
