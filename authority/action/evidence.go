package action

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"receipts/ingest/mask"
	"receipts/ingest/toolcall"
)

// Names in Event.Fields for the money that an action spends. Without them it is
// taken from the evidence of the same names.
const (
	fieldAmount   = "amount"
	fieldCurrency = "currency"
)

// A Quantity is a number that an action reports. Value is nil if there is none,
// or if Text is no plain decimal number.
type Quantity struct {
	Text  string
	Value *big.Rat // shared, so never changed
}

var single = Quantity{"1", big.NewRat(1, 1)}

// Scale returns the number of records that a changes: 1 unless it says otherwise.
func (a *Action) Scale() Quantity {
	text := a.Fields.Get(toolcall.Scale)
	if text == "" || text == single.Text {
		return single
	}
	return Quantity{text, Decimal(text)}
}

// Amount returns the money that a spends.
func (a *Action) Amount() Quantity {
	text := a.reported(fieldAmount)
	if text == "" {
		return Quantity{}
	}
	return Quantity{text, Decimal(text)}
}

// Currency returns the currency of Amount in upper case, if a names one.
func (a *Action) Currency() string { return strings.ToUpper(a.reported(fieldCurrency)) }

func (a *Action) reported(name string) string {
	if text := a.Fields.Get(name); text != "" {
		return text
	}
	var texts []string
	for _, v := range a.Evidence(name) {
		texts = append(texts, v.Text)
	}
	return strings.Join(texts, ", ")
}

// Evidence returns what a reports under a name, in its evidence or else in its
// tool's arguments. A single value is a list of one.
func (a *Action) Evidence(name string) []Value {
	if text := a.Fields.Get(toolcall.Evidence); len(text) > maxJSON {
		return []Value{tooLarge}
	} else if text != "" && a.evidence == nil {
		a.evidence = map[string][]Value{}
		var members map[string]jsontext.Value
		if json.Unmarshal([]byte(text), &members) == nil { // what cannot be read is missing
			for key, raw := range members {
				a.evidence[key] = Values(string(raw))
			}
		}
	}
	if values, ok := a.evidence[name]; ok {
		return values
	}
	if text := a.Fields.Get(toolcall.Arg + name); text != "" {
		return Values(text)
	}
	return nil
}

// identity lists what an action does and who does it, but not when or how it ended.
func (a *Action) identity() []string {
	parts := []string{a.Person, cmp.Or(a.Agent, a.Binary), a.Tool, a.Command, a.File, a.URL, a.Dir, a.Host, fmt.Sprint(a.Port), a.Method, a.Path, a.Query}
	for key, value := range a.Fields.All() {
		switch name, rest, _ := strings.Cut(key, "."); name {
		case toolcall.Operation, toolcall.Target, toolcall.Scale, toolcall.Irreversible, toolcall.Evidence,
			toolcall.Access, fieldAmount, fieldCurrency, "file", "arg", "bytes":
			if name != "bytes" || rest != "result" && rest != "description" {
				parts = append(parts, key, value)
			}
		}
	}
	return parts
}

// Fingerprint identifies one exact action by one agent. An approval names it.
func (a *Action) Fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", a.identity()))
	return hex.EncodeToString(sum[:])
}

// Masked reports whether different actions could share a's Fingerprint because
// part of it is masked.
func (a *Action) Masked() bool {
	return slices.ContainsFunc(a.identity(), func(part string) bool { return strings.Contains(part, mask.Mark) })
}
