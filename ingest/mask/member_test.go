package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAPlainMemberIsOneThatScanningLeavesAlone(t *testing.T) {
	random, m, plain := rand.New(rand.NewPCG(7, 8)), new(Masker), 0
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 50_000 {
		var text strings.Builder
		for range random.IntN(4) {
			text.WriteString(pick("src/a.go", " ", "ls -la", "--password", "token=", "?q=", "...", `\n`, `\"`, `"`, "{", ":", "Bearer",
				"hunter2", "-p", "ghp_"+strings.Repeat("aB3", 12), "2026-08-03T09:00:00Z", "https://u:p@h/", "Setting "))
		}
		line := strings.Repeat(" ", random.IntN(20)) + pick(`"`, `"`, `"`, "") +
			pick("path", "command", "password", "query", "id", "name", "value", "", `pass\u0077ord`, "token=abc") +
			pick(`": "`, `": "`, `":"`, `": `) + text.String() + pick(`",`, `"`, `", `, `", "token": "x"`, "")
		if m.plainMember(line) {
			plain++
		}
		if got, want := m.Line(line), m.apply(line, prose); got != want {
			t.Fatalf("%s\n got %s\nwant %s", line, got, want)
		}
	}
	if plain < 500 {
		t.Errorf("only %d lines were plain members", plain)
	}
}
