package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestARememberedRunChangesNoResult(t *testing.T) {
	members := []string{
		`"metadata":{"version":"1.8.0","product":{"name":"x"}}`, `"metadata":{"version":"1.8.0","product":{"name":"x"},"token":"hunter2"}`,
		`"password":{"version":"1.8.0"}`, `"metadata":{"version":"1.8.0"}`, `"name":"password"`, `"name":"colour"`,
		`"unmapped":{"value":"hunter2"}`, `"message":"Setting changed"`, `"value":"hunter2"`, `"commands":["--password","hunter2"]`,
		`"commands":["-p","hunter2"]`, `"message":"mysql"`, `"unmapped":{"name":"password"}`, `"nested":"{\"a\":{\"value\":\"hunter2\"}}"`,
		`"token":""`, `"count": true`, `"secret":null`, `"pin":-12`, `"headers":[["authorization","hunter2"]]`, `"list":[{"key":"token"},{"value":"x"}]`,
	}
	random, warm, cold, known := rand.New(rand.NewPCG(1, 2)), new(Masker), new(Masker), 0
	for range 20000 {
		var picked []string
		for range 1 + random.IntN(8) {
			picked = append(picked, members[random.IntN(len(members))])
		}
		line := "{" + strings.Join(picked, ",") + "}"
		if at := random.IntN(3 * len(line)); at < len(line) {
			line = line[:at] + line[at+1:]
		}
		cold.runs = [len(cold.runs)]run{}
		if got, want := warm.apply(line, prose), cold.apply(line, prose); got != want {
			t.Fatalf("%s\n gave %s\n want %s", line, got, want)
		}
	}
	for _, r := range warm.runs {
		known += len(r.text)
	}
	if known == 0 {
		t.Error("no run was remembered")
	}
}
