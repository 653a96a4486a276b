// Package segurai turns segurai's warrants and its grants export into Grants.
package segurai

import (
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"strings"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/internal/strictjson"
)

// A scope is whole: segurai fills in what a child inherits before it signs.
type scope struct {
	Operations   []string `json:"operations"`
	Targets      []string `json:"targets"`
	MaxScale     *int64   `json:"max_scale"`
	MaxTotal     *int64   `json:"max_total"`
	Irreversible bool     `json:"irreversible_allowed"`
	Constraints  []string `json:"constraints"` // prose
	Checks       []check  `json:"checks"`
}

type check struct {
	Field     string         `json:"field"`
	Op        string         `json:"op"`
	Value     jsontext.Value `json:"value"`
	Condition string         `json:"condition"`
	Targets   []string       `json:"targets"`
	On        string         `json:"on"`
}

// A compiled scope is the part of a Grant that warrants with the same text share.
type compiled struct {
	grant authority.Grant
	prose []string
}

const maxScope = 128 << 10

func parseScope(text string) (*compiled, error) {
	if len(text) > maxScope {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxScope>>10)
	}
	var s scope
	if err := strictjson.UnmarshalClosed([]byte(text), &s); err != nil { // a bound that is not known cannot be kept
		return nil, err
	}
	grant, err := s.grant()
	return &compiled{grant, s.Constraints}, err
}

// grant returns a Grant with one Limit, whose Pool is for the caller to name.
func (s *scope) grant() (g authority.Grant, err error) {
	g = authority.Grant{Operations: authority.OneOf("operation", s.Operations...), ReversibleOnly: !s.Irreversible, Whole: true}
	g.Limits = []authority.Limit{{PerAction: bound(s.MaxScale), PerRun: bound(s.MaxTotal), Tally: true}}
	if g.Targets, err = targets(s.Targets); err != nil {
		return g, err
	}
	for _, c := range s.Checks {
		condition, err := c.condition()
		if err != nil {
			return g, err
		}
		g.Conditions = append(g.Conditions, condition)
	}
	return g, nil
}

func bound(n *int64) *big.Rat {
	if n == nil {
		return nil
	}
	return big.NewRat(*n, 1)
}

func targets(globs []string) (*authority.Test, error) {
	t := authority.MustTest("target")
	for _, glob := range globs {
		p, err := authority.Fnmatch(glob)
		if err != nil {
			return nil, err
		}
		t.Patterns = append(t.Patterns, p)
	}
	return t, nil
}

var ops = map[string]authority.Op{
	"==": authority.In, "!=": authority.In, "in": authority.In, "not_in": authority.In,
	"<": authority.LessThan, "<=": authority.AtMost, ">": authority.MoreThan, ">=": authority.AtLeast,
}

func (c *check) condition() (authority.Condition, error) {
	field, err := authority.ParseField("evidence." + c.Field)
	t := &authority.Test{Field: field, Op: ops[c.Op], Not: c.Op == "!=" || c.Op == "not_in", Values: action.Values(string(c.Value))}
	condition := authority.Condition{Name: c.Condition, Require: authority.Match{t}, OnReads: c.On == "all"}
	needsList := strings.HasSuffix(c.Op, "in")
	if err != nil || t.Op == "" || len(c.Value) == 0 || needsList != (c.Value.Kind() == '[') || c.On != "" && c.On != "all" && c.On != "mutations" {
		return condition, fmt.Errorf("the check on %.80q is not one that segurai writes", c.Field)
	}
	if len(c.Targets) > 0 {
		when, err := targets(c.Targets)
		condition.When = authority.Match{when}
		return condition, err
	}
	return condition, nil
}

// Load reads a grants export: what each identity holds in other systems.
func Load(name string, data []byte) (*authority.Set, error) {
	var file struct {
		Grants []struct {
			scope
			Identity  string `json:"identity"`
			Source    string `json:"source"`
			Reference string `json:"reference"`
		} `json:"grants"`
	}
	if err := strictjson.UnmarshalClosed(data, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	set := &authority.Set{Name: name}
	for i, exported := range file.Grants {
		g, err := exported.grant()
		if err == nil && exported.Identity == "" {
			err = fmt.Errorf("it needs %q", "identity")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: grant %d: %w", name, i+1, err)
		}
		g.ID, g.Holder = strings.TrimSuffix(exported.Identity+"@"+exported.Source, "@"), exported.Identity
		g.Limits[0].Pool = "segurai/identity/" + exported.Identity
		set.Grants = append(set.Grants, &g)
	}
	return set, nil
}
