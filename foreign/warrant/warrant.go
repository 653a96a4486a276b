// Package warrant reads the signed warrants in segurai's spans, and checks their
// signatures and parent links. What a scope allows is for package authority.
package warrant

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"sync"
	"time"

	"receipts/internal/canon"
)

// A Warrant is one hop of delegated authority, as its span states it.
type Warrant struct {
	ID        string
	Parent    string // empty at a root
	Depth     int
	Session   string
	Principal string
	Holder    string
	Scope     string // JSON text
	IssuedAt  time.Time
	ExpiresAt time.Time
	KeyID     string
	HolderKey ed25519.PublicKey // if set, it may sign this warrant's children
	Line      int               // where it was read, if the caller says

	issued, expires string // as written, which is what is signed
	signature       []byte
}

// Attributes gives a span's attribute as text, or "" if it has none of that name.
type Attributes func(name string) string

// In reports whether a span states a warrant. An action's span only names one.
func In(attr Attributes) bool {
	return attr("warrant.scope") != "" || attr("warrant.signature") != "" || attr("warrant.holder") != ""
}

// Parse reads the warrant that a span states.
func Parse(attr Attributes) (Warrant, error) {
	var errs []error
	need := func(name string) string {
		value := attr(name)
		if value == "" {
			errs = append(errs, fmt.Errorf("%s is missing", name))
		}
		return value
	}
	valid := func(ok bool, name, want string) {
		if !ok {
			errs = append(errs, fmt.Errorf("%s is not %s", name, want))
		}
	}
	w := Warrant{
		ID: need("warrant.id"), Parent: attr("warrant.parent_id"), Session: need("warrant.session_id"),
		Principal: need("warrant.root_principal"), Holder: need("warrant.holder"), Scope: need("warrant.scope"),
		KeyID: attr("segurai.key_id"), issued: need("warrant.issued_at"), expires: need("warrant.expires_at"),
	}
	if w.KeyID == "" { // the name in later releases
		w.KeyID = need("warrant.key_id")
	}
	var err error
	w.Depth, err = strconv.Atoi(need("warrant.depth"))
	valid(err == nil && w.Depth >= 0, "warrant.depth", "a whole number")
	w.IssuedAt, err = time.Parse(time.RFC3339Nano, w.issued)
	valid(err == nil, "warrant.issued_at", "a time")
	w.ExpiresAt, err = time.Parse(time.RFC3339Nano, w.expires)
	valid(err == nil, "warrant.expires_at", "a time")
	w.signature, err = base64.StdEncoding.Strict().DecodeString(need("warrant.signature"))
	valid(err == nil && len(w.signature) == ed25519.SignatureSize, "warrant.signature", "64 bytes in base64")
	if key := attr("warrant.holder_key"); key != "" {
		w.HolderKey, err = base64.StdEncoding.Strict().DecodeString(key)
		valid(err == nil && len(w.HolderKey) == ed25519.PublicKeySize, "warrant.holder_key", "32 bytes in base64")
	}
	scope, err := parseScope(w.Scope)
	valid(err == nil && scope.Kind == canon.Object, "warrant.scope", "a JSON object with no key twice")
	return w, cmp.Or(errs...)
}

// scopes remembers a few parsed scopes, since the sessions of one system repeat them.
type scopes map[string]canon.Value

var scopePool = sync.Pool{New: func() any { return scopes{} }}

func parseScope(text string) (scope canon.Value, err error) {
	const most, longest = 64, 4096
	known := scopePool.Get().(scopes)
	defer scopePool.Put(known)
	if scope, ok := known[text]; ok {
		return scope, nil
	}
	if scope, err = canon.Parse([]byte(text)); err == nil && len(known) < most && len(text) <= longest {
		known[text] = scope
	}
	return scope, err
}

// A message is memory in which to spell out one warrant after another.
type message struct {
	members []canon.Value
	text    []byte
}

// of returns the bytes that a warrant's signature covers, which are good until the next call.
func (m *message) of(w *Warrant) ([]byte, error) {
	scope, err := parseScope(w.Scope)
	if err != nil {
		return nil, fmt.Errorf("warrant.scope: %w", err)
	}
	scope.Name = "scope"
	text := func(name, value string) canon.Value {
		if value == "" {
			return canon.Value{Kind: canon.Null, Name: name}
		}
		return canon.Value{Kind: canon.String, Name: name, Text: value}
	}
	// They are in the order in which they are written, which leaves nothing to sort.
	members := append(m.members[:0],
		canon.Value{Kind: canon.Number, Name: "depth", Text: strconv.Itoa(w.Depth)}, text("expires_at", w.expires), text("holder", w.Holder))
	if w.HolderKey != nil {
		members = append(members, text("holder_key", base64.StdEncoding.EncodeToString(w.HolderKey)))
	}
	m.members = append(members, text("issued_at", w.issued), text("key_id", w.KeyID), text("parent_id", w.Parent),
		text("root_principal", w.Principal), scope, text("session_id", w.Session), text("warrant_id", w.ID))
	m.text, err = canon.PythonASCII.Append(m.text[:0], canon.Value{Kind: canon.Object, Items: m.members})
	return m.text, err
}

// KeyID returns the name by which warrants refer to a key.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "key_" + hex.EncodeToString(sum[:8])
}
