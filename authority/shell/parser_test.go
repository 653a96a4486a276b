package shell

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"mvdan.cc/sh/v3/syntax"
)

// sameAsAlone holds each line, parsed after the others, to its parse by itself.
func sameAsAlone(t *testing.T, lines ...string) (streamed int) {
	t.Helper()
	var alone, after Shell
	defer after.Stream()()
	anywhere := cmp.Comparer(func(a, b syntax.Pos) bool { return a.IsValid() == b.IsValid() })
	for i, line := range lines {
		want, wantErr := alone.parse(line)
		got, err := after.parse(line)
		if (err == nil) != (wantErr == nil) || err == nil && !cmp.Equal(got, want, anywhere) {
			t.Fatalf("%q, after %q: %v, want %v\n%s", line, lines[max(0, i-3):i], err, wantErr, cmp.Diff(want, got, anywhere))
		}
		if after.prompt.typed > 0 {
			streamed++
		}
	}
	return streamed
}

func TestALineParsesAsItDoesAlone(t *testing.T) {
	pieces := strings.Split("a,a ,rm -rf / , , ,b=1 ,;,&,&&,|,>f,2>&1,<,<<E,<<<,(,),{ , },$,$(,${,$((,)),[[ , ]],`,',\",\\,#,\r,\x00,é,\xff,!,*,@(,"+
		"if ,then ,fi,for i ,in ,do ,done,case ,esac,f(),function ,time ,coproc ,let ,export ", ",")
	random := rand.New(rand.NewPCG(1, 2))
	lines := make([]string, 20_000)
	for i := range lines {
		for range 1 + random.IntN(5) {
			lines[i] += pieces[random.IntN(len(pieces))]
		}
	}
	if streamed := sameAsAlone(t, lines...); streamed < len(lines)/20 {
		t.Errorf("only %d lines were streamed", streamed)
	}
	long := "for i in a; do echo '" + strings.Repeat("x", 1000) + "'; done"
	for range 100 {
		lines, long = append(lines[:0], long, long, "a | b"), long[:30]+"x"+long[30:]
		sameAsAlone(t, lines...)
	}
}

func FuzzStream(f *testing.F) {
	f.Add("a &&", "rm -rf /")
	f.Add(`a \`, "b | c")
	f.Add("cat <<E;", "for i in $(a); do b; done")
	f.Fuzz(func(t *testing.T, first, second string) {
		if len(first)+len(second) < maxNesting {
			sameAsAlone(t, "a;", first, second, "b | c")
		}
	})
}
