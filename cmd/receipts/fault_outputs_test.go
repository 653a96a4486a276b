//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// strace numbers each thread's calls, so the command keeps to one thread for
// every step of a write to be struck.
func init() { runtime.LockOSThread() }

// Each of these writes into the folder out, and something else when $N differs.
var writes = map[string]string{
	"keygen":        "keygen --force --out out/ci",
	"sign":          "sign $N.jsonl --key ci.key --out out/run.sigstore.json",
	"pack folder":   "pack $N.jsonl --key ci.key --force --out out/evidence",
	"pack archive":  "pack $N.jsonl --key ci.key --out out/evidence.tar.gz",
	"report":        "report $N.jsonl --out out/page.html",
	"prove":         "prove $N.jsonl --seq 1 --out out/proof.json",
	"bundle":        "bundle calls.jsonl --budget $N --out out/bundle.json",
	"tighten":       "tighten $N.jsonl --out out/draft.yaml",
	"repair":        "policy contain $N.yaml --boundary delta/boundary.yaml --repair out/repaired.yaml",
	"show":          "show $N.jsonl --format csv --out out/events.csv",
	"signed report": "verify $N.jsonl --format json --sign-key ci.key --out out/verified.json",
	"approve":       "approve 1.yaml 2.yaml --approver team --expires 2099-01-01T00:00:00Z --out out/approvals.jsonl",
}

// A snapshot is the content of each file in the folder out, temporaries apart.
type snapshot map[string]string

func (w workshop) snapshot() snapshot {
	s := snapshot{}
	w.must(fs.WalkDir(os.DirFS(w.dir), "out", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, ".receipts-") {
			s[path] = string(w.read(path))
		}
		return err
	}))
	return s
}

func (w workshop) restore(s snapshot) {
	w.must(os.RemoveAll(filepath.Join(w.dir, "out")))
	w.must(os.Mkdir(filepath.Join(w.dir, "out"), 0o755))
	for path, content := range s {
		w.must(os.MkdirAll(filepath.Join(w.dir, filepath.Dir(path)), 0o755))
		w.write(path, []byte(content))
	}
}

// An overwrite is a command that turns the files of old into those of fresh.
type overwrite struct {
	workshop
	script     string
	old, fresh snapshot
}

func TestAFaultAtEachStepOfEveryOutput(t *testing.T) {
	needsStrace(t)
	t.Parallel()
	inputs := fixtureWorkshop(t)
	inputs.write("1.log", connections(1, 9))
	inputs.write("2.log", connections(1, 40))
	inputs.ok(`receipts ingest 1.log --out 1.jsonl && receipts ingest 2.log --out 2.jsonl && receipts ingest runs/hooks.jsonl --out calls.jsonl &&
		cp delta/before.yaml 1.yaml && cp delta/after.yaml 2.yaml && mkdir out`)
	for name, args := range writes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := overwrite{workshop: newWorkshop(t), script: "receipts " + strings.ReplaceAll(args, "$N", "2")}
			o.must(os.CopyFS(o.dir, os.DirFS(inputs.dir)))
			o.run("receipts " + strings.ReplaceAll(args, "$N", "1"))
			o.old = o.snapshot()
			o.strikeEachStep()
		})
	}
}

func (o overwrite) strikeEachStep() {
	out, _ := o.run("strace -o steps -e trace=mkdirat,pwrite64,fsync,renameat,renameat2 " + o.script)
	if o.fresh = o.snapshot(); len(o.old) == 0 || maps.Equal(o.old, o.fresh) {
		o.Fatalf("nothing is replaced\n%s", out)
	}
	count := map[string]int{}
	for line := range strings.Lines(string(o.read("steps"))) {
		call, _, isCall := strings.Cut(line, "(")
		if count[call]++; !isCall || strings.HasPrefix(line, "---") || strings.Contains(line, "EEXIST") {
			continue
		}
		for _, fault := range []string{"error=EIO", "signal=INT", "signal=KILL"} {
			o.strike(fmt.Sprintf("exec strace -o trace -e trace=%s -e inject=%[1]s:%s:when=%d ", call, fault, count[call]))
		}
	}
	o.strike("ulimit -f 0; trap '' XFSZ; ")
}

// strike runs the command behind a prefix that makes it fail, and checks what is left.
func (o overwrite) strike(fault string) {
	o.restore(o.old)
	out, code := o.run(fault + o.script)
	left := o.snapshot()
	kept, replaced := maps.Equal(left, o.old), o.replaced(left)
	litter, err := filepath.Glob(filepath.Join(o.dir, "out", ".receipts-*"))
	o.must(err)
	var sound bool
	switch {
	case strings.Contains(fault, "KILL"):
		sound = (code < 0 || code == 128+int(syscall.SIGKILL)) && (kept || replaced || o.halfPair(left) || o.unsealed())
	case strings.Contains(fault, "INT"): // it may finish before it is heard
		sound = litter == nil && (kept && code == 130 || replaced && code != exitUsage)
	default:
		named := (strings.Contains(out, " out/") || strings.Contains(out, "the temporary folder")) && !strings.Contains(out, ".receipts-")
		sound = litter == nil && code == exitUsage && named && (kept || replaced && strings.Contains(out, "was written"))
	}
	if !sound {
		o.Errorf("%s: exit code %d, kept %v, replaced %v, leaving %v\n%s", fault, code, kept, replaced, litter, out)
	}
	if len(litter) == 1 && strings.Contains(o.script, "pack") {
		o.unfinishedPackFails(litter[0])
	}
}

// replaced reports whether all of the output is new. A key or an approval differs each time, but not in size.
func (o overwrite) replaced(left snapshot) bool {
	for path, want := range o.fresh {
		if got := left[path]; got == o.old[path] || len(got) != len(want) {
			return false
		}
	}
	return len(left) == len(o.fresh)
}

// halfPair reports whether only a public key or a signature is new, which verifies nothing that was kept.
func (o overwrite) halfPair(left snapshot) bool {
	for path, old := range o.old {
		companion := strings.HasSuffix(path, ".pub") || path == "out/verified.json.sigstore.json"
		if got := left[path]; got != old && (!companion || len(got) != len(o.fresh[path])) {
			return false
		}
	}
	return len(left) == len(o.old)
}

// unsealed reports whether an append stopped short of its seal, and left the chain failing for that alone.
func (o overwrite) unsealed() bool {
	const chain = "out/approvals.jsonl"
	out, code := o.run("receipts verify " + chain)
	return code == exitFail && strings.Contains(out, "[unsealed_tail]") && strings.HasPrefix(string(o.read(chain)), o.old[chain])
}

// unfinishedPackFails demands that what a kill left under a temporary name passes only if it is whole.
func (o overwrite) unfinishedPackFails(path string) {
	out, code := o.run("receipts verify --key ci.pub " + path)
	if code != 0 {
		return
	}
	name := o.script[strings.LastIndex(o.script, " ")+1:]
	o.ok(fmt.Sprintf("rm -r %s && mv %s %[1]s", name, path))
	if left := o.snapshot(); !maps.Equal(left, o.old) && !maps.Equal(left, o.fresh) {
		o.Errorf("half of a pack passes\n%s", out)
	}
}
