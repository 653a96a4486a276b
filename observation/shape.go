package observation

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"receipts/internal/canon"
)

// shapes holds records to the schema, by kind. Most members of a record are as they
// were in one just before it, so each member is put to its own part of the schema,
// and only if it is new. That is sound while the schema says nothing of a record
// but which members it has and what each may be, which a test demands.
type shapes map[string]*shape

// A shape is the members that a record of one kind has: all of them, and no other.
type shape struct{ members map[string]*member }

type member struct {
	schemas []*jsonschema.Schema
	recent  [4]accepted
	oldest  int
	current *accepted // in the last record checked
}

// An accepted is a value that a member's schemas have accepted. It shares no memory with its record.
type accepted struct {
	value   canon.Value
	text    string   // a string's content, or an object's canonical JSON
	details *details // set by whoever first needs them
}

// check returns the shape of a valid record, which then holds its members.
func (all shapes) check(record canon.Value) (*shape, error) {
	kind := record.Str("kind")
	s := all[kind]
	if s != nil && s.accepts(record) {
		return s, nil
	}
	// Only the whole schema can say what is wrong, or that a kind exists.
	envelope, ofKind := bundleSchema+"envelope", bundleSchema+"kind_"+kind
	value, err := plain(record, 0)
	if err == nil {
		err = validate(envelope, value)
	}
	if err == nil {
		err = validate(ofKind, value)
	}
	if err == nil {
		s, err = newShape(envelope, ofKind)
	}
	if err != nil {
		return nil, err
	}
	if all[strings.Clone(kind)] = s; !s.accepts(record) {
		return nil, errors.New("the schema accepts a record, but not its members")
	}
	return s, nil
}

func newShape(names ...string) (*shape, error) {
	s := &shape{map[string]*member{}}
	for _, name := range names {
		schema, err := compiled(name)
		if err != nil {
			return nil, err
		}
		for key, property := range referent(schema).Properties {
			m := cmp.Or(s.members[key], new(member))
			s.members[key], m.schemas = m, append(m.schemas, referent(property))
		}
	}
	return s, nil
}

// referent follows a $ref, which in this part of the schema always stands alone.
func referent(schema *jsonschema.Schema) *jsonschema.Schema { return cmp.Or(schema.Ref, schema) }

// accepts relies on the parser to have refused a repeated key.
func (s *shape) accepts(record canon.Value) bool {
	for i := range record.Items {
		if m := s.members[record.Items[i].Name]; m == nil || !m.accepts(&record.Items[i]) {
			return false
		}
	}
	return len(record.Items) == len(s.members)
}

func (s *shape) text(name string) string { return s.members[name].current.text }

func (m *member) accepts(v *canon.Value) bool {
	for i := range m.recent {
		if m.current = &m.recent[i]; m.current.value.Equal(v) {
			return true
		}
	}
	value, err := plain(*v, 1)
	if err != nil || slices.ContainsFunc(m.schemas, func(s *jsonschema.Schema) bool { return s.Validate(value) != nil }) {
		return false
	}
	m.current, m.oldest = &m.recent[m.oldest], (m.oldest+1)%len(m.recent)
	*m.current = accepted{value: v.Clone()}
	if m.current.text = m.current.value.Str(); v.Kind == canon.Object {
		m.current.text = canonical(*v)
	}
	return true
}

func canonical(v canon.Value) string {
	text, _ := canon.JCS.Append(nil, v) // it fails only on text and numbers that the schema refuses
	return string(text)
}
