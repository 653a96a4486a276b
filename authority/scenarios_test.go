package authority

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"testing"

	"receipts/event"
	"receipts/finding"
	"receipts/internal/testenv"
)

type object = map[string]any

type scenarioScope struct {
	Operations   []string `json:"operations"`
	Targets      []string `json:"targets"`
	MaxScale     int      `json:"max_scale"`
	MaxTotal     int      `json:"max_total"`
	Irreversible *bool    `json:"irreversible_allowed"`
	Checks       []struct {
		Field   string   `json:"field"`
		Op      string   `json:"op"`
		Value   any      `json:"value"`
		Targets []string `json:"targets"`
	} `json:"checks"`
}

// grant writes a scope as a grant of our own file.
func (s scenarioScope) grant(g object) object {
	for key, list := range map[string][]string{"operations": s.Operations, "targets": s.Targets} {
		if list != nil {
			g[key] = list
		}
	}
	if s.MaxScale > 0 {
		g["limits"] = []object{{"per_action": s.MaxScale, "per_run": s.MaxTotal}}
	}
	if s.Irreversible != nil {
		g["irreversible"] = *s.Irreversible
	}
	ops := map[string]string{">=": "at_least", "<=": "at_most", "==": "equals", "not_in": "not_in"}
	conditions := []object{}
	for _, c := range s.Checks {
		condition := object{"require": object{"evidence." + c.Field: object{ops[c.Op]: c.Value}}}
		if c.Targets != nil {
			condition["when"] = object{"target": c.Targets}
		}
		conditions = append(conditions, condition)
	}
	g["conditions"] = conditions
	return g
}

type scenario struct {
	ID     string   `json:"id"`
	Expect []string `json:"expect"`
	Scope  string   `json:"scope"`
	Steps  []struct {
		Path []struct {
			Holder string        `json:"holder"`
			Scope  scenarioScope `json:"scope"`
		} `json:"path"`
		Actions []struct {
			Operation    string         `json:"operation"`
			Resource     string         `json:"resource"`
			Scale        int            `json:"scale"`
			Repeat       int            `json:"repeat"`
			Irreversible bool           `json:"irreversible"`
			Evidence     jsontext.Value `json:"evidence"`
		} `json:"actions"`
	} `json:"steps"`
}

func (s scenario) run(t *testing.T, root scenarioScope) *Result {
	grants := []object{root.grant(object{"id": "root", "holder": "entrypoint"})}
	var events []event.Event
	for _, step := range s.Steps {
		holder := "root"
		for _, hop := range step.Path {
			grants = append(grants, hop.Scope.grant(object{"id": hop.Holder, "holder": hop.Holder, "parent": holder}))
			holder = hop.Holder
		}
		for _, a := range step.Actions {
			e := call("agent", holder, "operation", a.Operation, "target", a.Resource, "scale", fmt.Sprint(a.Scale),
				"irreversible", fmt.Sprint(a.Irreversible), "evidence", string(a.Evidence))
			events = append(events, slices.Repeat([]event.Event{e}, max(a.Repeat, 1))...)
		}
	}
	file, err := json.Marshal(object{"grants": grants})
	if err != nil {
		t.Fatal(err)
	}
	return audit(load(t, string(file)), events...)
}

func TestSeguraiScenarios(t *testing.T) {
	data, err := os.ReadFile(testenv.Corpus(t, "authority/segurai/tier1-scenarios.json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Scopes    map[string]scenarioScope `json:"scopes"`
		Scenarios []scenario               `json:"scenarios"`
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Scenarios) != 13 {
		t.Fatal(len(file.Scenarios), err)
	}
	alsoFires := map[string][]string{"v01": {CheckTotal, CheckIrreversible}, "v05": {CheckTarget}}
	for _, s := range file.Scenarios {
		var failed []string
		unknown := 0
		for _, f := range s.run(t, file.Scopes[s.Scope]).Findings {
			if f.Status == finding.Fail {
				failed = append(failed, f.Check)
			} else {
				unknown++
			}
		}
		slices.Sort(failed)
		want := slices.Sorted(slices.Values(append(s.Expect, alsoFires[s.ID[:3]]...)))
		if !slices.Equal(slices.Compact(failed), want) || unknown != map[string]int{"b10": 2}[s.ID[:3]] {
			t.Errorf("%s: %v failed and %d are unknown; want %v", s.ID, failed, unknown, want)
		}
	}
}
