package observation

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"receipts/internal/strictjson"
	"receipts/schemas"
)

// A Rejection says why a file is not a bundle or not a policy.
type Rejection struct {
	Path    string `json:"path"`
	Pointer string `json:"pointer"`
	Cause   string `json:"cause"`
	Code    string `json:"-"`
	Line    int    `json:"-"`
}

func (r *Rejection) Error() string {
	if r.Pointer == "" {
		return r.Cause
	}
	return fmt.Sprintf("%.200s: %s", r.Pointer, r.Cause)
}

func reject(code, pointer, format string, args ...any) *Rejection {
	return &Rejection{Code: code, Pointer: pointer, Cause: fmt.Sprintf(format, args...)}
}

func (r *Rejection) on(line int) *Rejection {
	r.Line = line
	return r
}

// within places a fault that was found in a member or item of a value.
func within(step string, err error) error {
	if r, ok := errors.AsType[*Rejection](err); ok {
		r.Pointer = string(jsontext.Pointer("").AppendToken(step)) + r.Pointer
	}
	return err
}

// malformed makes a Rejection of an explained fault in JSON. Other errors stay as they are.
func malformed(err error) error {
	e, ok := errors.AsType[*strictjson.Error](err)
	if !ok {
		return err
	}
	r := &Rejection{Code: "json_malformed", Line: e.Line, Pointer: e.Pointer, Cause: e.Cause}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		r.Code = "duplicate_key"
	}
	return r
}

// parts keeps the compiled schemas where workers reach them without a shared lock.
var parts sync.Map

func compiled(name string) (*jsonschema.Schema, error) {
	if schema, ok := parts.Load(name); ok {
		return schema.(*jsonschema.Schema), nil
	}
	schema, err := schemas.Compile(name)
	if err == nil {
		parts.Store(name, schema)
	}
	return schema, err
}

// validate holds a value to a schema. Of several faults it always reports the same one.
func validate(name string, value any) error {
	schema, err := compiled(name)
	if err != nil {
		return err
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value))
	if !ok {
		return nil
	}
	return slices.MinFunc(faults(nil, invalid), func(a, b *Rejection) int {
		return cmp.Or(cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Cause, b.Cause))
	})
}

func faults(list []*Rejection, e *jsonschema.ValidationError) []*Rejection {
	for _, cause := range e.Causes {
		list = faults(list, cause)
	}
	if len(e.Causes) > 0 {
		return list
	}
	var at jsontext.Pointer
	for _, step := range e.InstanceLocation {
		at = at.AppendToken(step)
	}
	cause := ""
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		at, cause = at.AppendToken(k.Missing[0]), "is missing"
	case *kind.AdditionalProperties:
		at, cause = at.AppendToken(slices.Min(k.Properties)), "is not a key of this object"
	default:
		cause = "must be " + wanted(e)
	}
	return append(list, reject("shape_invalid", string(at), "%s", cause))
}

var typeWords = strings.NewReplacer("object", "an object", "array", "a list", "boolean", "true or false")

// wanted says what the schema asks for, in the words of its description if it has one.
func wanted(e *jsonschema.ValidationError) string {
	name := strings.Replace(strings.TrimPrefix(e.SchemaURL, "embed:///"), ".schema.json", "", 1)
	if schema, err := compiled(name); err == nil && schema.Description != "" {
		return schema.Description
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Const:
		return fmt.Sprint(k.Want)
	case *kind.Enum:
		return "one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(k.Want), "[]"), " ", ", ")
	case *kind.Type:
		return typeWords.Replace(strings.Join(k.Want, " or "))
	}
	return "as the schema's " + strings.Join(e.ErrorKind.KeywordPath(), "/") + " says"
}
