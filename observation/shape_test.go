package observation

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"testing"

	"receipts/internal/testenv"
	"receipts/schemas"
)

// What shapes and referent take for granted.
func TestTheSchemaOfARecordSpeaksOfEachMemberAlone(t *testing.T) {
	var schema struct {
		Defs map[string]object `json:"$defs"`
	}
	if err := json.Unmarshal(testenv.Read(t, "../schemas/observation-bundle.schema.json"), &schema); err != nil {
		t.Fatal(err)
	}
	keys := func(v any) string { return strings.Join(slices.Sorted(maps.Keys(v.(object))), " ") }
	envelope := schema.Defs["envelope"]
	members := envelope["properties"].(object)
	if keys(envelope) != "additionalProperties properties required type" || len(envelope["required"].([]any)) != len(members) {
		t.Errorf("the envelope has %s, or an optional member", keys(envelope))
	}
	for name, def := range schema.Defs {
		if name != "envelope" && !strings.HasPrefix(name, "kind_") || keys(def) == "$ref" && def["$ref"] == "#/$defs/kind_dispatch" {
			continue
		}
		if name != "envelope" && keys(def) != "properties" {
			t.Fatalf("%s has %s", name, keys(def))
		}
		for member, rule := range def["properties"].(object) {
			if members[member] == nil || strings.Contains(keys(rule), "$ref ") {
				t.Errorf("%s: %s is not the envelope's, or has more beside a $ref", name, member)
			}
		}
	}
}

// Each member of each record gets each value that any has, after a record that had the right one.
func TestMemberByMemberIsTheWholeSchema(t *testing.T) {
	d := example(t)
	records, values := d.records, map[string]any{}
	for _, r := range records {
		for _, value := range r {
			text, _ := json.Marshal(value, json.Deterministic(true))
			values[string(text[:min(len(text), 3)])] = value
		}
	}
	for _, good := range records[3:7] {
		for name := range good {
			lacking := maps.Clone(good)
			delete(lacking, name)
			edits := []object{lacking}
			for _, value := range values {
				edits = append(edits, maps.Clone(good))
				edits[len(edits)-1][name] = value
			}
			for _, edited := range edits {
				d.records = []object{good, edited}
				text, _ := json.Marshal(edited)
				got, want := d.check().Rejection, schemas.Validate("observation-bundle#/$defs/record", text)
				if (got == nil) != (want == nil) {
					t.Errorf("%s as %v: got %v, and the schema says %v", name, edited[name], got, want)
				}
			}
		}
	}
}
