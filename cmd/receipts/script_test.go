package main

import (
	"encoding/json/v2"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"receipts/schemas"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"receipts": main})
}

// TestScripts runs testdata/script through the real command. A script finds the
// project's samples in $FIXTURES and, under [corpus], the outside ones in $CORPUS.
func TestScripts(t *testing.T) {
	fixtures, err := filepath.Abs("../../fixtures")
	if err != nil {
		t.Fatal(err)
	}
	corpus := os.Getenv("RECEIPTS_CORPUS")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("FIXTURES", fixtures)
			env.Setenv("CORPUS", corpus)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "corpus" {
				return false, errors.New("unknown condition " + name)
			}
			return corpus != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":  scriptStatus,
			"schema":  scriptSchema,
			"json":    scriptJSON,
			"capture": scriptCapture,
			"replace": scriptReplace,

			"newkey":   scriptNewKey,
			"payload":  scriptPayload,
			"sigstore": scriptSigstore,
			"unwrap":   scriptUnwrap,
		},
	})
}

// status CODE COMMAND ARG... runs a command and demands that exact exit code.
func scriptStatus(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) >= 2, "status CODE COMMAND ARG...")
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// schema NAME FILE holds a document, or each line of JSON Lines, to a schema.
func scriptSchema(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 2, "schema NAME FILE")
	content := strings.TrimSpace(ts.ReadFile(args[1]))
	documents := []string{content}
	if first, _, _ := strings.Cut(content, "\n"); strings.HasSuffix(first, "}") {
		documents = strings.Split(content, "\n")
	}
	for _, document := range documents {
		ts.Check(schemas.Validate(args[0], []byte(document)))
	}
}

// json FILE PATH WANT compares a value in a JSON document, written compactly and
// with a string's quotes left off. In the dotted PATH a list takes an index, "#"
// for its length, or KEY=VALUE for its first such member: findings.check=links.status.
func scriptJSON(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, len(args) == 3, "json FILE PATH WANT")
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for step := range strings.SplitSeq(args[1], ".") {
		value = member(value, step)
	}
	got, ok := value.(string)
	if !ok {
		b, err := json.Marshal(value, json.Deterministic(true))
		ts.Check(err)
		got = string(b)
	}
	if (got == args[2]) == neg {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

func member(value any, step string) any {
	list, ok := value.([]any)
	if !ok {
		object, _ := value.(map[string]any)
		return object[step]
	}
	if step == "#" {
		return len(list)
	}
	key, want, byKey := strings.Cut(step, "=")
	for i, item := range list {
		if strconv.Itoa(i) == step || byKey && member(item, key) == want {
			return item
		}
	}
	return nil
}

// capture VAR FILE REGEXP sets VAR to the pattern's first group.
func scriptCapture(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 3, "capture VAR FILE REGEXP")
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if len(match) < 2 {
		ts.Fatalf("no match for %s", args[2])
	}
	ts.Setenv(args[0], match[1])
}

// replace FILE REGEXP NEW edits a file, and fails if nothing changes.
func scriptReplace(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 3, "replace FILE REGEXP NEW")
	before := ts.ReadFile(args[0])
	after := regexp.MustCompile("(?m)"+args[1]).ReplaceAllString(before, strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(args[2]))
	if after == before {
		ts.Fatalf("%s changes nothing", args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(after), 0o644))
}

func needs(ts *testscript.TestScript, ok bool, usage string) {
	if !ok {
		ts.Fatalf("usage: %s", usage)
	}
}
