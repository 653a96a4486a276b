package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestARememberedObjectChangesNoResult(t *testing.T) {
	members := []string{
		`"metadata":{"version":"1.8.0","product":{"name":"x"}}`, `"metadata":{"version":"1.8.0","product":{"name":"x"},"token":"hunter2"}`,
		`"password":{"version":"1.8.0"}`, `"metadata":{"version":"1.8.0"}`, `"name":"password"`, `"name":"colour"`,
		`"unmapped":{"value":"hunter2"}`, `"message":"Setting changed"`, `"value":"hunter2"`, `"commands":["--password","hunter2"]`,
		`"commands":["-p","hunter2"]`, `"message":"mysql"`, `"unmapped":{"name":"password"}`, `"nested":"{\"a\":{\"value\":\"hunter2\"}}"`,
	}
	random, warm, known := rand.New(rand.NewPCG(1, 2)), new(memos), 0
	for range 3000 {
		var picked []string
		for range 1 + random.IntN(5) {
			picked = append(picked, members[random.IntN(len(members))])
		}
		line := "{" + strings.Join(picked, ",") + "}"
		if at := random.IntN(3 * len(line)); at < len(line) {
			line = line[:at] + line[at+1:]
		}
		if got, want := warm.apply(line, prose), new(memos).apply(line, prose); got != want {
			t.Fatalf("%s\n gave %s\n want %s", line, got, want)
		}
	}
	for _, object := range warm.objects {
		known += len(object)
	}
	if known == 0 {
		t.Error("no object was remembered")
	}
}
