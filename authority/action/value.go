package action

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/big"
	"strings"

	"receipts/authority/shell"
	"receipts/ingest/mask"
)

// A Type is the JSON type of a Value.
type Type uint8

// The types. Opaque is null, an object or a nested list: it compares with nothing.
const (
	Text Type = iota
	Number
	Bool
	Opaque
)

// A Value is one thing that a rule can test. Its text may hold mask.Mark and the
// marks of package shell.
type Value struct {
	Text string
	Type Type

	// Also holds other spellings of the same thing, such as a path relative to
	// the project. Near holds what it may well be, such as rm for ./rm: enough
	// for a rule that objects, never for one that allows.
	Also, Near []string

	Loose bool // a path whose unresolved part may climb out of the rest
	Tree  bool // a folder, with all that is below it
	Every bool // Text is a glob, and the action is on everything that it matches
}

func (v *Value) String() string { return shell.Display(v.Text) }

// Masked reports whether part of the value was taken out as a secret.
func (v *Value) Masked() bool { return strings.Contains(v.Text, mask.Mark) }

// Open reports whether part of the value could be anything.
func (v *Value) Open() bool { return open(v.Text) }

func open(s string) bool { return strings.Contains(s, shell.Hole) || strings.Contains(s, mask.Mark) }

// maxDigits bounds the work that one number can cause.
const maxDigits = 64

// Decimal reads a number such as 19.99 or 1e3 exactly. It returns nil for
// anything else, such as "$500", "1,000" or "1/3".
func Decimal(s string) *big.Rat { return decimal(s, maxDigits) }

// Sum reads what FormatDecimal wrote, which may be longer than any one Decimal.
func Sum(s string) *big.Rat { return decimal(s, 40*maxDigits) }

func decimal(s string, maxDigits int) *big.Rat {
	digits, exponent, _ := strings.Cut(strings.ToLower(s), "e")
	if len(digits) > maxDigits || len(exponent) > 3 || strings.Trim(digits+exponent, "+-.0123456789") != "" {
		return nil
	}
	n, _ := new(big.Rat).SetString(s)
	return n
}

// FormatDecimal writes a sum of Decimals exactly.
func FormatDecimal(n *big.Rat) string {
	places, _ := n.FloatPrec()
	return n.FloatString(places)
}

// maxJSON is the most text that is read as JSON, in bytes.
const maxJSON = 1 << 20

var tooLarge = Value{Text: "more than the limit of 1 MiB", Type: Opaque}

// Values reads JSON text as evidence. What is not JSON is one piece of text.
func Values(text string) []Value {
	if len(text) > maxJSON {
		return []Value{tooLarge}
	}
	raw := jsontext.Value(text)
	if !raw.IsValid() {
		return []Value{{Text: text}}
	}
	var items []jsontext.Value
	if raw.Kind() != '[' || json.Unmarshal(raw, &items) != nil {
		items = []jsontext.Value{raw}
	}
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = scalar(item)
	}
	return values
}

func scalar(raw jsontext.Value) Value {
	v := Value{Text: strings.TrimSpace(string(raw)), Type: Opaque}
	switch raw.Kind() {
	case '"':
		unquoted, _ := jsontext.AppendUnquote(nil, v.Text) // raw is valid
		return Value{Text: string(unquoted)}
	case '0':
		v.Type = Number
	case 't', 'f':
		v.Type = Bool
	}
	return v
}
