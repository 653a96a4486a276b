package reachdelta

import (
	"encoding/json/v2"
	"math/rand/v2"
	"slices"
	"testing"

	"receipts/policy"
)

// sameAdditions holds a comparison with AddedOnly to the full one.
func sameAdditions(t *testing.T, seed int, policies pair[*policy.Policy], texts pair[string], full *Delta) {
	t.Helper()
	grants := func(d *Delta) (all []string) {
		for _, e := range d.Risky() {
			all = append(all, e.Rule+" "+e.Summary)
		}
		for _, doubt := range d.Unknown {
			all = append(all, doubt.Reason)
		}
		return slices.Sorted(slices.Values(all))
	}
	if got := grants(Compare(policies[before], policies[after], Options{AddedOnly: true})); !slices.Equal(got, grants(full)) {
		t.Fatalf("seed %d: AddedOnly finds %q, not %q\n%s\n%s", seed, got, grants(full), texts[before], texts[after])
	}
}

// These pairs differ in their binaries and clauses alone, so the search is narrowed.
func TestAddedOnlyMissesNothing(t *testing.T) {
	adding := 0
	for seed := range rounds(150) {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 5))}
		rules, routed := object{}, g.IntN(3) == 0
		for _, key := range []string{"r", "s", "t"}[g.IntN(3):] {
			e := object{"host": "a.example.com", "port": 443, "protocol": "rest", "enforcement": "enforce"}
			if routed {
				e["path"] = pick(g, "/a/**", "/a/b", "/**")
			}
			e["rules"] = g.some(3, func() any { return object{"allow": g.matcher("rest")} })
			g.maybe(3, e, "deny_rules", []any{g.matcher("rest")})
			rules[key] = object{"binaries": g.binaries(), "endpoints": []any{e}}
		}
		var policies pair[*policy.Policy]
		var texts pair[string]
		for side := range policies {
			data, err := json.Marshal(object{"version": 1, "network_policies": rules}, json.Deterministic(true))
			if err != nil {
				t.Fatal(err)
			}
			texts[side], policies[side] = string(data), load(t, string(data))
			rule := rules[pick(g, sortedKeys(rules)...)].(object)
			e := rule["endpoints"].([]any)[0].(object)
			g.maybe(3, rule, "binaries", g.binaries())
			g.maybe(2, e, "rules", []any{object{"allow": g.matcher("rest")}})
			g.maybe(4, e, "deny_rules", []any{g.matcher("rest")})
		}
		full := Compare(policies[before], policies[after], Options{})
		if sameAdditions(t, seed, policies, texts, full); full.Added != nil {
			adding++
		}
	}
	if adding == 0 || adding == rounds(150) {
		t.Errorf("%d pairs add reach", adding)
	}
}
