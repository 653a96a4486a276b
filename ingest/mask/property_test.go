package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// No rule can tell every random string from a word. These are the most that may
// slip through in ten thousand, as docs/masking.md states them.
func TestRandomTokensAreFound(t *testing.T) {
	const digits, small, capital = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	r := rand.New(rand.NewPCG(3, 3))
	for _, c := range []struct {
		name, alphabet string
		length, missed int
	}{
		{"base62", digits + small + capital, 16, 1000},
		{"base62", digits + small + capital, 20, 10},
		{"base62", digits + small + capital, 32, 2},
		{"base64url", digits + small + capital + "-_", 32, 10},
		{"base64", digits + small + capital + "+/", 40, 100},
		{"base36", digits + small, 24, 10},
		{"letters", small, 32, 100},
		{"hex", digits + "abcdef", 32, 0},
	} {
		missed := 0
		for range 10000 {
			token := make([]byte, c.length)
			for i := range token {
				token[i] = c.alphabet[r.IntN(len(c.alphabet))]
			}
			if left := strings.ReplaceAll(Line(string(token)), Mark, ""); len(left) > c.length/2 {
				missed++
			}
		}
		if missed > c.missed {
			t.Errorf("%s of %d: %d missed", c.name, c.length, missed)
		}
	}
}

// structure lists a script's commands, operators, redirections and expansions.
func structure(script string) ([]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	var parts []string
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.Stmt:
			parts = append(parts, "statement")
		case *syntax.BinaryCmd:
			parts = append(parts, n.Op.String())
		case *syntax.Redirect:
			parts = append(parts, n.Op.String())
		case *syntax.CmdSubst, *syntax.ProcSubst:
			parts = append(parts, "substitution")
		case *syntax.ParamExp:
			parts = append(parts, "variable")
		}
	}
	return parts, nil
}

// However quotes and secrets are mixed, masking hides no command from an audit.
func TestShellStructureSurvives(t *testing.T) {
	pieces := []string{
		" ", " ", " ", "'", `"`, "'", `"`, `\"`, `\'`, ";", "|", "&&", "&", "\n", ">", "$(", ")", "`", "$X", "${Y}", "$y", " #", "a", "rm", ",", "{", "}",
		"token=", " --password ", "mysql -p", "curl -H ", "Authorization: ", "http://a/?b=", "https://a:", "@b/", "echo ", "sh -c ", `'\''`,
		"-----BEGIN PRIVATE KEY-----", " Bearer ", "$'", "<<E\n", "\nE\n",
	}
	r := rand.New(rand.NewPCG(4, 4))
	failures := 0
	for range 100000 {
		script := ""
		for range 2 + r.IntN(10) {
			script += pieces[r.IntN(len(pieces))]
		}
		masked := apply(script, shell)
		if masked == script {
			continue
		}
		want, err := structure(script)
		if err != nil {
			continue
		}
		// Text that no longer parses is reviewed, so it hides nothing.
		if got, err := structure(masked); err == nil && !slices.Equal(got, want) {
			t.Errorf("%q became %q", script, masked)
			if failures++; failures == 25 {
				return
			}
		}
	}
}

// Each of these would take minutes if a rule reread the rest of the text at every repeat.
func TestRepetitiveTextTakesLinearTime(t *testing.T) {
	for _, unit := range []string{
		"token=", "token=$(", "a://", "/?", "a?b&", `{"`, `["-p",`, " -p", "-----BEGIN ", "-----BEGIN PRIVATE KEY-----$", "Zx81kQpV0mT7rLw2/",
		"echo 'token=a' ", `{"value":1}`, " set a", "a:b@", `\\\"`, "a-", "Cookie: a; ", "hf_", `token="`, "Setting a [key:", " ", "token= ${",
	} {
		text := strings.Repeat(unit, 1<<18/len(unit))
		for _, how := range []mode{prose, shell} {
			m := scanner{s: text, mode: how, memos: new(Masker)}
			if m.scan(); m.work > 70*len(text)+1<<20 {
				t.Errorf("%q: %d bytes were reread", unit, m.work)
			}
		}
	}
}

func TestATextOfCountlessSecretsIsHiddenWhole(t *testing.T) {
	if got := Line("/?" + strings.Repeat("a=b&", mostSpans+1)); got != Mark {
		t.Errorf("got %.80q", got)
	}
}
