package event

import (
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestFieldsActAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var fields, appended Fields
		want := map[string]string{}
		word := func() string { return []string{"", "a", "ab", "b"}[random.IntN(4)] + strconv.Itoa(random.IntN(12))[1:] }
		for range random.IntN(60) {
			name, value := word()+word(), word()
			if random.IntN(5) == 0 {
				fields.Delete(name)
				delete(want, name)
				appended = slices.DeleteFunc(appended, func(f Field) bool { return f.Name == name })
				continue
			}
			fields.Set(name, value)
			if appended = append(appended, Field{Name: name, Value: value}); value != "" {
				want[name] = value
			}
			if probe := word() + word(); fields.Get(probe) != want[probe] {
				t.Fatalf("%q is %q in %v, want %q", probe, fields.Get(probe), fields, want[probe])
			}
		}
		var decoded Fields
		text, err := json.Marshal(fields)
		if err != nil || json.Unmarshal(text, &decoded) != nil {
			t.Fatal(err, string(text))
		}
		appended.Settle()
		if !maps.Equal(maps.Collect(fields.All()), want) || !slices.Equal(fields, FieldsOf(want)) || !slices.Equal(fields, appended) || !slices.Equal(fields, decoded) {
			t.Fatalf("set %v, settled %v, decoded %v, want %v", fields, appended, decoded, want)
		}
	}
}
