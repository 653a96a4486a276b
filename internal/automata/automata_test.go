package automata

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type dialect func(string) (*Pattern, error)

func must(t *testing.T, compile dialect, glob string) *Pattern {
	t.Helper()
	p, err := compile(glob)
	if err != nil {
		t.Fatalf("%s: %v", glob, err)
	}
	return p
}

func TestDialects(t *testing.T) {
	for _, c := range []struct {
		compile       dialect
		glob, yes, no string
	}{
		{Globset, "/a/**", "/a/ /a/b/c", "/a /ab"},
		{Globset, "**", "/ a/b", ""},
		{Globset, "**/curl", "curl /curl /usr/bin/curl", "/xcurl"},
		{Globset, "/a/*", "/a/ /a/b", "/a /a/b/"},
		{Globset, "/a/**/z", "/a/z /a/b/c/z", "/az /a/bz"},
		{Globset, "/a/**/**", "/a/ /a/b/c", "/a"},
		{Globset, "/a**", "/a /abc", "/a/b"},
		{Globset, "/**.git", "/x.git", "/o/x.git"},
		{Globset, "/{a,b/**,}", "/a /b/c/d", "/ /b"},
		{Globset, `/v[1-3][!a]\*?`, "/v2/*x", "/v4b*x /v2a*x /v2b*/"},
		{Globset, "[]a-],b", "],b -,b", "b,b"},
		{GlobsetDots, "*", "a a/b", "a.b"},
		{GlobsetDots, "org/**", "org/a/b", "org/a.b"},
		{GlobsetDots, "v.**", "v. v.1.2", "v"},
		{GlobsetDots, "**.example.com", "a.example.com a.b.example.com", "example.com"},
		{GlobsetDots, "api.*.com", "api.eu.com", "api.com api.a.b.com"},
		{RustGlob, "/admin/*", "/admin/a/b", "/admin"},
		{RustGlob, "/a/**/{z}", "/a/{z} /a/b/c/{z}", "/a/z /a/b{z}"},
		{Fnmatch, "*.p?", "a/b.py .pé", "a.p a.pyc"},
		{Fnmatch, "[!a-cé-ü]x[", "dx[ èx[ 😀x[", "bx[ ñx["},
	} {
		p := must(t, c.compile, c.glob)
		for s := range strings.FieldsSeq(c.yes + " " + c.no) {
			for i := 0; p.Match(s) && i <= len(s); i++ {
				if !p.MayStart(s[:i]) {
					t.Errorf("%q cannot start the match %q", s[:i], s)
				}
			}
			if want := slices.Contains(strings.Fields(c.yes), s); p.Match(s) != want {
				t.Errorf("%s on %s: want %v", c.glob, s, want)
			}
		}
	}
	for _, glob := range []string{"[a", "[z-a]", "{a", "a}", "{a,{b}}", `a\`, strings.Repeat("*a", 300)} {
		if _, err := Globset(glob); err == nil {
			t.Errorf("%s was accepted", glob)
		}
	}
}

func TestSplitAgreesWithMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []string{"a", "b", "/", ".", "*", "**", "?", "[!a]", "{a,b/}"}
	values := []string{""}
	for i := 0; len(values[i]) < 4; i++ {
		for _, c := range "ab/.c" {
			values = append(values, values[i]+string(c))
		}
	}
	for range 200 {
		var patterns []*Pattern
		for range 4 {
			glob := ""
			for range 1 + random.IntN(4) {
				glob += tokens[random.IntN(len(tokens))]
			}
			patterns = append(patterns, must(t, []dialect{Globset, GlobsetDots, Fnmatch}[random.IntN(3)], glob))
		}
		signature := func(s string) (in []int) {
			for i, p := range patterns[1:] {
				if p.Match(s) {
					in = append(in, i)
				}
			}
			return in
		}
		classes, err := Split(patterns[:1], patterns[1:], nil, new(Budget(1e8)))
		if err != nil {
			t.Fatal(err)
		}
		found := map[string]bool{}
		for _, class := range classes {
			if found[fmt.Sprint(class.In)] = true; !patterns[0].Match(class.Member) || !slices.Equal(signature(class.Member), class.In) {
				t.Fatalf("%q is not in its class", class.Member)
			}
		}
		for _, s := range values {
			if patterns[0].Match(s) && !found[fmt.Sprint(signature(s))] {
				t.Fatalf("%q is in no class", s)
			}
		}
		if _, outside, _ := Outside(patterns[0], patterns[1:], new(Budget(1e8))); outside != found["[]"] {
			t.Fatalf("Outside says %v, and Split the opposite", outside)
		}
	}
}

func TestWitnessesAreReadable(t *testing.T) {
	got, _, _ := Outside(must(t, Globset, "/repos/*/issues/**"), []*Pattern{must(t, Globset, "/repos/acme/**")}, new(Budget(1e6)))
	if got != "/repos/example/issues/example" {
		t.Errorf("got %q", got)
	}
}

func TestBlowUpStopsAtTheLimit(t *testing.T) {
	p := must(t, Globset, "*a"+strings.Repeat("?", 40))
	if _, err := Split(nil, []*Pattern{p}, nil, new(Budget(1e6))); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

// The shortcuts in Match must agree with the automaton, which a Union always runs.
func FuzzGlobs(f *testing.F) {
	f.Add("/a/**/{b,c}[!d].*", "/a/bx.y")
	f.Fuzz(func(t *testing.T, glob, value string) {
		for _, compile := range []dialect{Globset, GlobsetDots, RustGlob, Fnmatch} {
			if p, err := compile(glob); err == nil && !strings.Contains(glob+value, "\x00") && p.Match(value) != Union(p).Match(value) {
				t.Errorf("%q on %q", glob, value)
			}
		}
	})
}
