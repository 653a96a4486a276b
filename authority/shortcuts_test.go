package authority

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
)

func TestShortcutsChangeNoAnswer(t *testing.T) {
	const file = `grants:
  - {id: a, extends: builtin, not_before: 2027-03-01, targets: ["*"], limits: [{per_run: 900}]}
  - {id: b, parent: a, expires: 2027-03-03, operations: [execute, read, write, list, get], targets: ["~/**", git, "c?t", "https://*"]}
  - {id: c, parent: b, operations: [execute, read, list], limits: [{per_run: 1000}]}`
	quick, full := load(t, file), load(t, file)
	for _, g := range full.Grants {
		g.shortcuts = shortcuts{}
		tests := Match{g.Operations, g.Targets}
		for i := range g.Rules {
			g.Rules[i].gate = gate{}
			tests = slices.Concat(tests, g.Rules[i].When, slices.Concat(g.Rules[i].Unless...))
		}
		for _, test := range tests {
			if test != nil {
				test.anything, test.words, test.needs = false, nil, nil
			}
		}
	}
	for line := range strings.Lines(commands) {
		var events []event.Event
		for _, day := range []string{"03-02", "03-02", "03-02", "02-28", "03-03"} {
			events = append(events, call("command", strings.TrimSpace(line), "cwd", "/home/dev/shop", "time", "2027-"+day+"T00:00:00Z"))
		}
		if diff := cmp.Diff(audit(full, events...).Data, audit(quick, events...).Data); diff != "" {
			t.Error(line, diff)
		}
	}
}
