// Package flat writes and reads the compact JSON of a flat struct several times
// faster than a general library, because receipts come by the million.
//
// It reads only the exact form that it writes: members in the struct's order,
// and no white space. Callers give everything else, every error included, to the
// JSON library. Tests hold the two to the same results.
package flat

import (
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"receipts/internal/words"
)

// A Codec serves a struct of up to 64 fields, which are string, int, []string or
// a list of Member, or embedded structs of those. Its zero value is ready.
type Codec[T any] struct {
	once   sync.Once
	fields []field
	sizes  []uintptr // where in a value each field has a number that is zero if it is empty
	always uint64    // a bit for each field that is written even then
	keys   []key     // of each field, side by side so that passing over one is quick
}

// A Member is one of an object's. A list of them is in the order of their
// names. Read leaves an object with an empty value to the library.
type Member struct{ Name, Value string }

// Before reports whether a < b, mostly without a call.
func Before(a, b string) bool {
	if a != "" && b != "" && a[0] != b[0] {
		return a[0] < b[0]
	}
	return a < b
}

// A key is a field's prefix as two words, and which of their bytes it has.
type key struct{ text, mask [2]uint64 }

func keyOf(prefix string) key {
	if len(prefix) > 16 {
		return key{text: [2]uint64{1}} // it matches nothing, so the library reads this field
	}
	padding := strings.Repeat("\x00", 16)
	text, mask := prefix+padding, strings.Repeat("\xff", len(prefix))+padding
	return key{[2]uint64{words.At(text, 0), words.At(text, 8)}, [2]uint64{words.At(mask, 0), words.At(mask, 8)}}
}

type field struct {
	name   string
	prefix string   // `"name":`
	padded [16]byte // its start
	kind   reflect.Kind
	offset uintptr
	always bool // written even when empty
}

func (c *Codec[T]) layout() []field {
	c.once.Do(func() {
		c.fields = fieldsOf(reflect.TypeFor[T](), 0)
		for i, f := range c.fields {
			size := f.offset
			if f.kind != reflect.Int {
				size += unsafe.Sizeof(size) // the length of a string or a slice follows its pointer
			}
			if c.keys, c.sizes = append(c.keys, keyOf(f.prefix)), append(c.sizes, size); f.always {
				c.always |= 1 << i
			}
		}
	})
	return c.fields
}

func fieldsOf(t reflect.Type, base uintptr) []field {
	var fields []field
	for f := range t.Fields() {
		if f.Tag.Get("json") == "-" {
			continue
		}
		if f.Anonymous {
			fields = append(fields, fieldsOf(f.Type, base+f.Offset)...)
			continue
		}
		kind := f.Type.Kind()
		switch {
		case f.Type.ConvertibleTo(reflect.TypeFor[[]Member]()):
			kind = reflect.Map // as it is in JSON
		case kind != reflect.String && kind != reflect.Int && f.Type != reflect.TypeFor[[]string]():
			panic("flat: field " + f.Name + " has an unsupported type")
		}
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		member := field{name: name, prefix: `"` + name + `":`, kind: kind, offset: base + f.Offset, always: options == ""}
		copy(member.padded[:], member.prefix)
		fields = append(fields, member)
	}
	return fields
}

// filled returns a bit for each field of v that is not empty. Inlined, its loop
// would have to share the registers.
//
//go:noinline
func filled(v unsafe.Pointer, sizes []uintptr) (set uint64) {
	for i, size := range sizes {
		if *(*int)(unsafe.Add(v, size)) != 0 {
			set |= 1 << (i & 63)
		}
	}
	return set
}

// in points at f within v. F must be the type that f.kind stands for.
func in[F, T any](v *T, f *field) *F { return (*F)(unsafe.Add(unsafe.Pointer(v), f.offset)) }

// EditText replaces each non-empty string in v with what edit returns for it.
// A list is copied before it is changed, since it may be shared.
func (c *Codec[T]) EditText(v *T, edit func(name, value string) string) {
	fields := c.layout()
	for set := filled(unsafe.Pointer(v), c.sizes); set != 0; set &= set - 1 {
		switch f := &fields[bits.TrailingZeros64(set)]; f.kind {
		case reflect.String:
			s := in[string](v, f)
			*s = edit(f.name, *s)
		case reflect.Slice:
			list, own := in[[]string](v, f), false
			for i, s := range *list {
				if edited := edit(f.name, s); edited != s {
					if !own {
						*list, own = slices.Clone(*list), true
					}
					(*list)[i] = edited
				}
			}
		case reflect.Map:
			members := slices.Clone(*in[[]Member](v, f))
			for i, m := range members {
				members[i].Value = edit(m.Name, m.Value)
			}
			*in[[]Member](v, f) = members
		}
	}
}
