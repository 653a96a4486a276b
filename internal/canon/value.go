package canon

import (
	"slices"
	"strconv"
	"strings"
)

// A Kind is a JSON type.
type Kind uint8

// The kinds. Absent is the kind of a member that is not there.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A Value is JSON as it was received: no member is dropped and no digit is
// lost, as they would be in a typed copy. The zero Value is Absent.
type Value struct {
	Kind  Kind
	Name  string  // its name, if it is a member of an object
	Text  string  // a string's content, or the literal of a number, boolean or null
	Items []Value // an array's items or an object's members, in the order received
}

// Get follows member names down from v. The result is Absent if there is no such member.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		v = v.member(name)
	}
	return v
}

func (v Value) member(name string) Value {
	if v.Kind == Object {
		for i := range v.Items {
			if v.Items[i].Name == name {
				return v.Items[i]
			}
		}
	}
	return Value{}
}

// Str returns the string at path, or "" if anything else is there.
func (v Value) Str(path ...string) string {
	if v = v.Get(path...); v.Kind == String {
		return v.Text
	}
	return ""
}

// Int returns the number that v is, if it is written as an integer.
func (v Value) Int() (int, bool) {
	if v.Kind != Number {
		return 0, false
	}
	n, err := strconv.Atoi(v.Text)
	return n, err == nil
}

// Set reports whether v is neither absent nor null.
func (v Value) Set() bool { return v.Kind > Null }

// True reports whether v is the boolean true.
func (v Value) True() bool { return v.Kind == Bool && v.Text == "true" }

// Without returns a copy of the object v that lacks the named members.
func (v Value) Without(names ...string) Value {
	v.Items = slices.DeleteFunc(slices.Clone(v.Items), func(m Value) bool { return slices.Contains(names, m.Name) })
	return v
}

// Equal reports whether v and w hold the same, in the same order and spelling. Their own names may differ.
func (v *Value) Equal(w *Value) bool {
	if v.Kind != w.Kind || v.Text != w.Text || len(v.Items) != len(w.Items) {
		return false
	}
	for i := range v.Items {
		if v.Items[i].Name != w.Items[i].Name || !v.Items[i].Equal(&w.Items[i]) {
			return false
		}
	}
	return true
}

// Clone returns v, less its own name, in memory that is not its parser's or its text's.
func (v Value) Clone() Value {
	clone := Value{Kind: v.Kind, Text: strings.Clone(v.Text), Items: slices.Clone(v.Items)}
	for i, item := range v.Items {
		clone.Items[i] = item.Clone()
		clone.Items[i].Name = strings.Clone(item.Name)
	}
	return clone
}
