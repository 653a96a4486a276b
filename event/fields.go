package event

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"maps"
	"slices"
	"strings"

	"receipts/internal/flat"
)

// A Field is one named value.
type Field = flat.Member

// Fields are an event's other named values, in the order of their names, with no
// name twice, and no value empty unless it was decoded so. In JSON they are an object.
// An event has few, so a list is much cheaper to make and to write than a map.
//
// Set and Delete work in place: clone Fields that another event shares first.
type Fields []Field

// Settle puts in order Fields that were appended to, as if each had been Set in
// turn. That is quicker for a great many.
func (f *Fields) Settle() {
	list := slices.DeleteFunc(*f, func(field Field) bool { return field.Value == "" })
	slices.Reverse(list)
	slices.SortStableFunc(list, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	*f = slices.CompactFunc(list, func(a, b Field) bool { return a.Name == b.Name })
}

// FieldsOf returns the Fields that a map holds.
func FieldsOf(m map[string]string) (f Fields) {
	for name, value := range m {
		f = append(f, Field{Name: name, Value: value})
	}
	f.Settle()
	return f
}

// usualFields is as many as most events have. So few are quicker to go through than to bisect.
const usualFields = 6

// find returns where a name is, or belongs.
func (f Fields) find(name string) (at int, found bool) {
	for end := len(f); at < end; {
		if middle := (at + end) / 2; flat.Before(f[middle].Name, name) {
			at = middle + 1
		} else {
			end = middle
		}
	}
	return at, at < len(f) && f[at].Name == name
}

// Get returns the value with a name, or "".
func (f Fields) Get(name string) string {
	if len(f) > usualFields {
		at, _ := f.find(name)
		f = f[at:min(at+1, len(f))]
	}
	for i := range f {
		if f[i].Name == name {
			return f[i].Value
		}
	}
	return ""
}

// Set records a value. An empty one is left out.
func (f *Fields) Set(name, value string) {
	if value != "" {
		f.put(Field{Name: name, Value: value})
	}
}

func (f *Fields) put(field Field) {
	list := *f
	if list == nil {
		*f = append(make(Fields, 0, usualFields), field)
		return
	}
	at, found := list.find(field.Name)
	if found {
		list[at] = field
		return
	}
	for i := at; i < len(list); i++ {
		list[i], field = field, list[i]
	}
	*f = append(list, field)
}

// Delete removes the value with a name.
func (f *Fields) Delete(name string) {
	if at, found := f.find(name); found {
		*f = slices.Delete(*f, at, at+1)
	}
}

// All yields each name and its value, in order.
func (f Fields) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := 0; i < len(f) && yield(f[i].Name, f[i].Value); i++ {
			continue
		}
	}
}

// MarshalJSONTo implements json.MarshalerTo.
func (f Fields) MarshalJSONTo(enc *jsontext.Encoder) error {
	return json.MarshalEncode(enc, maps.Collect(f.All()), json.Deterministic(true))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom. It keeps an empty value, or a
// receipt could carry a name that nothing shows or compares with its log.
func (f *Fields) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var m map[string]string
	err := json.UnmarshalDecode(dec, &m)
	*f = nil
	for _, name := range slices.Sorted(maps.Keys(m)) {
		*f = append(*f, Field{Name: name, Value: m[name]})
	}
	return err
}
