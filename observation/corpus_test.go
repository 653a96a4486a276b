package observation

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"testing"

	"receipts/finding"
	"receipts/internal/testenv"
	"receipts/schemas"
)

type corpusCase struct {
	Name     string         `json:"name"`
	Bundle   jsontext.Value `json:"bundle"`
	Raw      string         `json:"raw"`
	Policy   jsontext.Value `json:"policy"`
	Expected map[string]struct {
		Status  finding.Status `json:"status"`
		Reasons []string       `json:"reasons"`
	} `json:"expected"`
	Observations *Observations `json:"observations"`
}

func corpus(t *testing.T) (cases []corpusCase) {
	for _, name := range []string{"canonical", "mutated", "stricter"} {
		for line := range bytes.Lines(testenv.Read(t, testenv.Corpus(t, "observation", name+".jsonl"))) {
			var c corpusCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			if c.Raw != "" {
				c.Bundle = []byte(c.Raw)
			}
			cases = append(cases, c)
		}
	}
	return cases
}

func (c corpusCase) check() Result {
	policy, err := ReadPolicy(bytes.NewReader(c.Policy))
	if why, ok := errors.AsType[*Rejection](err); ok {
		return rejected("policy.json", why)
	}
	return check("bundle.json", c.Bundle, policy)
}

func TestCorpus(t *testing.T) {
	for _, c := range corpus(t) {
		result := c.check()
		for check, want := range c.Expected {
			got := result.get(check)
			ownCode := check == "schema" && want.Status == finding.Fail
			if got.Status != want.Status || want.Reasons != nil && !ownCode && !slices.Equal(got.Reasons, want.Reasons) {
				t.Errorf("%s: %s is %s, want %v", c.Name, check, brief(got), want)
			}
		}
		if got, want := result.Observations, c.Observations; want != nil && got != nil &&
			(got.Outcome != want.Outcome || got.Cancellation != want.Cancellation || got.Charged != want.Charged || got.Peak != want.Peak) {
			t.Errorf("%s: observed %s %s %d %d", c.Name, got.Outcome, got.Cancellation, got.Charged, got.Peak)
		}
		explained(t, c.Name, result)
	}
}

// Checking piece by piece must come to the same as the published schema does whole.
func TestCorpusAgainstWholeSchema(t *testing.T) {
	for _, c := range corpus(t) {
		rejection := check("bundle.json", c.Bundle, nil).Rejection
		if rejection != nil && rejection.Code != "shape_invalid" {
			continue
		}
		if err := schemas.Validate("observation-bundle", c.Bundle); (err == nil) != (rejection == nil) {
			t.Errorf("%s: the schema says %v, and the parser %v", c.Name, err, rejection)
		}
	}
}

func TestCorpusDamageNeverPasses(t *testing.T) {
	for _, c := range corpus(t) {
		before := c.check()
		if before.Rejection != nil {
			continue
		}
		policy, _ := ReadPolicy(bytes.NewReader(c.Policy))
		d := parseDraft(t, c.Bundle, policy)
		for i, r := range d.records {
			if !slices.Contains(before.Observations.Conflicting, r["id"].(string)) {
				for _, damage := range []func(object){d.age, unbind} {
					d.records[i] = maps.Clone(r)
					damage(d.records[i])
					if check := newPass(before, d.check()); check != "" {
						t.Errorf("%s: damage to %s makes %s pass", c.Name, r["id"], check)
					}
				}
			}
			d.records[i] = r
		}
	}
}
