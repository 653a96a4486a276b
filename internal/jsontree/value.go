package jsontree

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"receipts/internal/flat"
)

// A Kind is a type of JSON value.
type Kind byte

// The kinds. A value that is missing is Null.
const (
	Null   Kind = 0
	Bool   Kind = 't'
	Number Kind = '0'
	String Kind = '"'
	List   Kind = '['
	Object Kind = '{'
)

type node struct {
	key     string
	text    string // of a scalar, as written
	keys    keySet // of an object
	size    int32  // this node and all below it
	kind    Kind
	escaped bool // text has a backslash
}

// A keySet has a bit for each key, picked by its length and last byte, so that a
// search for a key that is missing mostly ends at once.
type keySet uint64

// crowded is set once two keys have had the same bit. Until then none is there twice.
const crowded keySet = 1 << 63

func keyBit(key string) keySet {
	return 1 << ((uint(len(key))*5 + uint(at(key, len(key)-1))) % 64)
}

func (k *keySet) add(key string) {
	bit := keyBit(key)
	if *k&bit != 0 {
		bit |= crowded
	}
	*k |= bit
}

// A Value is a node followed by those below it. Nil is a missing value, on
// which every method works. Its strings share memory with the line that they
// came from: clone one to keep it for long.
type Value []node

// Kind returns v's type.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	return v[0].kind
}

// Get returns a member of an object.
func (v Value) Get(key string) Value {
	i := v.index(key)
	if i == 0 {
		return nil
	}
	return v[i : i+int(v[i].size)]
}

// index returns the node of a member, or 0.
func (v Value) index(key string) (found int) {
	if len(v) == 0 || v[0].keys&keyBit(key) == 0 {
		return 0
	}
	for i := 1; uint(i) < uint(len(v)); i += int(v[i].size) {
		if v[i].key == key {
			if found = i; v[0].keys&crowded == 0 {
				break
			}
		}
	}
	return found
}

// First returns the first of the named members that is there and not null.
func (v Value) First(keys ...string) Value {
	for _, key := range keys {
		if found := v.Get(key); found.Kind() != Null {
			return found
		}
	}
	return nil
}

// Has reports whether an object has a member, even a null one.
func (v Value) Has(key string) bool { return v.index(key) != 0 }

// Str returns the text of a member.
func (v Value) Str(key string) string {
	if i := v.index(key); i != 0 {
		return v[i:].Text()
	}
	return ""
}

// All yields the members of an object, or the items of a list with no key.
func (v Value) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := 1; i < len(v) && yield(v[i].key, v[i:i+int(v[i].size)]); {
			i += int(v[i].size)
		}
	}
}

// RepeatsKey reports whether any object in v has a key twice.
func (v Value) RepeatsKey() bool {
	for at := range v {
		if v[at].keys&crowded != 0 && v[at:at+int(v[at].size)].repeatsOwnKey() {
			return true
		}
	}
	return false
}

func (v Value) repeatsOwnKey() bool {
	const few = 64     // past this many members, comparing pairs would be slow
	var seen [8]keySet // also by the first byte, so that few keys need a search
	for i, n := 1, 0; i < len(v); i, n = i+int(v[i].size), n+1 {
		if n == few {
			var keys []string
			for key := range v.All() {
				keys = append(keys, key)
			}
			slices.Sort(keys)
			return len(slices.Compact(keys)) < len(keys)
		}
		key := v[i].key
		word, bit := &seen[(len(key)+int(at(key, 0)))%len(seen)], keyBit(key)
		if *word&bit != 0 && v[:i].Has(key) {
			return true
		}
		*word |= bit
	}
	return false
}

// Text returns a string's value, or a number or Boolean as written. It is empty
// for anything else.
func (v Value) Text() string {
	switch v.Kind() {
	case String:
		if v[0].escaped {
			return unquote(v[0].text)
		}
		return v[0].text[1 : len(v[0].text)-1]
	case Number, Bool:
		return v[0].text
	}
	return ""
}

// Texts returns the Text of each item of a list.
func (v Value) Texts() []string {
	var all []string
	for _, item := range v.All() {
		all = append(all, item.Text())
	}
	return all
}

// Start returns Text, or about its first n bytes, at the cost of those alone.
func (v Value) Start(n int) string {
	if v.Kind() != String || len(v[0].text) <= n+2 {
		return v.Text()
	}
	return unquote(strings.TrimRight(v[0].text[:n+1], `\`) + `"`)
}

// Strings yields each string in v or below it as written, with its escapes.
func (v Value) Strings() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range v {
			if v[i].kind == String && !yield(v[i].text) {
				return
			}
		}
	}
}

// Len returns the bytes of text in all the scalars in v.
func (v Value) Len() int {
	total := 0
	for i := range v {
		switch text := v[i].text; {
		case v[i].kind == Null:
		case v[i].kind != String:
			total += len(text)
		case v[i].escaped:
			total += decodedLen(text[1 : len(text)-1])
		default:
			total += len(text) - len(`""`)
		}
	}
	return total
}

var seed = maphash.MakeSeed()

// Hash tells values apart within one run of the program.
func (v Value) Hash() uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for i := range v {
		if i > 0 {
			_, _ = h.WriteString(v[i].key) // it never fails
		}
		_ = h.WriteByte(byte(v[i].kind))
		_, _ = h.WriteString(v[i].text)
	}
	return h.Sum64()
}

// JSON returns v as compact text.
func (v Value) JSON() string { return string(v.AppendJSON(nil)) }

// Redact is JSON, but with mark in place of each string that hide picks. hide
// is given the key of the string, or that of its list.
func (v Value) Redact(hide func(key string, text Value) bool, mark string) string {
	v = slices.Clone(v)
	var walk func(key string, v Value)
	walk = func(key string, v Value) {
		if v.Kind() == String && hide(key, v) {
			v[0].text = `"` + mark + `"`
		}
		for name, child := range v.All() {
			walk(cmp.Or(name, key), child)
		}
	}
	walk("", v)
	return v.JSON()
}

// AppendJSON appends v as compact text.
func (v Value) AppendJSON(b []byte) []byte {
	kind := v.Kind()
	if kind == Null {
		return append(b, "null"...)
	}
	if kind != List && kind != Object {
		return append(b, v[0].text...)
	}
	b = append(b, byte(kind))
	for i := 1; i < len(v); i += int(v[i].size) {
		key, child := v[i].key, v[i:i+int(v[i].size)]
		if i > 1 {
			b = append(b, ',')
		}
		if kind == Object {
			b = append(flat.AppendString(b, key), ':')
		}
		b = child.AppendJSON(b)
	}
	return append(b, byte(kind)+2)
}
