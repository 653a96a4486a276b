//go:build unix

package main

import (
	"bytes"
	"crypto/elliptic"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"receipts/chain"
	"receipts/internal/testenv"
)

// A workshop is a folder in which real commands are run and made to fail.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop { return workshop{t, t.TempDir()} }

// fixtureWorkshop has the fixtures, and the pair ci.key and ci.pub.
func fixtureWorkshop(t *testing.T) workshop {
	w := newWorkshop(t)
	w.must(os.CopyFS(w.dir, os.DirFS("../../fixtures")))
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil) // not encrypted, which is slow
	w.must(err)
	w.write("ci.key", private)
	w.write("ci.pub", public)
	return w
}

func (w workshop) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// connections is a log whose events are told apart by their ports, first to last.
func connections(first, last int) []byte {
	var b []byte
	for port := first; port <= last; port++ {
		b = fmt.Appendf(b, "2026-08-03T09:15:02.417Z OCSF NET:OPEN [INFO] ALLOWED /usr/bin/curl(7) -> example.com:%d\n", port)
	}
	return b
}

func (w workshop) write(name string, content []byte) {
	w.must(os.WriteFile(filepath.Join(w.dir, name), content, 0o644))
}

func (w workshop) read(name string) []byte { return testenv.Read(w, filepath.Join(w.dir, name)) }

func (w workshop) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "TMPDIR="+w.dir, "COSIGN_PASSWORD=example", "RECEIPTS_REVIEW_TOKEN=example")
	return cmd
}

// run returns a script's output and exit code.
func (w workshop) run(script string) (string, int) {
	cmd := w.command(script)
	out, _ := cmd.CombinedOutput() // the exit code says it all
	return string(out), cmd.ProcessState.ExitCode()
}

func (w workshop) ok(script string) {
	w.Helper()
	if out, code := w.run(script); code != 0 {
		w.Fatalf("%s: exit code %d\n%s", script, code, out)
	}
}

// holds fails unless run.jsonl is intact and has each port from 1 to last, once.
func (w workshop) holds(last int) {
	w.Helper()
	seen := map[int]int{}
	r, err := chain.Scan(bytes.NewReader(w.read("run.jsonl")), chain.Options{Visit: func(r *chain.Receipt) error {
		seen[r.Port]++
		return nil
	}})
	if w.must(err); !r.Intact || r.Counts.Events != last || len(seen) != last+1 {
		w.Fatalf("want %d events, once each: %+v", last, r)
	}
}

func (w workshop) temporaries() []string {
	names, err := filepath.Glob(filepath.Join(w.dir, "*.tmp"))
	w.must(err)
	return names
}

func (w workshop) await(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("gave up waiting for", what)
		}
	}
}

const appendLog = "receipts ingest grown.log --append --out run.jsonl"

// sealedAndGrown returns a folder with a chain of ten events and a log of 1,500.
func sealedAndGrown(t *testing.T) (w workshop, sealed []byte) {
	w = newWorkshop(t)
	w.write("grown.log", connections(1, 10))
	w.ok(appendLog)
	w.write("grown.log", connections(1, 1500))
	return w, w.read("run.jsonl")
}

func needsStrace(t *testing.T) {
	if exec.Command("strace", "-o", os.DevNull, "true").Run() != nil {
		t.Skip("needs a working strace")
	}
}

// strace fails or kills each call that changes a file, in turn. It counts calls by
// thread, so which of them a number strikes can vary; what must hold does not.
func TestAFaultAtEachStepOfAWrite(t *testing.T) {
	needsStrace(t)
	t.Parallel()
	for name, c := range map[string]struct{ script, tail, calls string }{
		"append":   {appendLog, "", "pwrite64 fsync flock"},
		"recovery": {appendLog, `{"seq":12,"prev":"` + strings.Repeat("9", 3000), "pwrite64 fsync renameat ftruncate"},
		"replace":  {"receipts ingest grown.log --force --out run.jsonl", "", "fsync renameat"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, sealed := sealedAndGrown(t)
			for call := range strings.FieldsSeq(c.calls) {
				for _, fault := range []string{"error=EIO", "signal=KILL"} {
					n := 1
					for ; w.survives(sealed, c.tail, fmt.Sprintf("%s:%s:when=%d", call, fault, n), c.script); n++ {
						continue
					}
					if n == 1 {
						t.Errorf("%s was never called", call)
					}
				}
			}
		})
	}
}

// survives runs a write with one fault, checks what is left, and reports whether the fault struck.
func (w workshop) survives(sealed []byte, tail, fault, script string) bool {
	w.write("run.jsonl", append(bytes.Clone(sealed), tail...))
	w.ok("rm -f .receipts-*.tmp")
	call, _, _ := strings.Cut(fault, ":")
	out, code := w.run(fmt.Sprintf("exec strace -f -o trace -e trace=%s -e inject=%s %s", call, fault, script))
	killed := code < 0 || code == 128+int(syscall.SIGKILL)
	if !killed && !bytes.Contains(w.read("trace"), []byte("INJECTED")) {
		return false
	}
	if left := w.temporaries(); !killed && (code != exitUsage || len(left) > 0) {
		w.Fatalf("%s: exit code %d, leaving %v\n%s", fault, code, left, out)
	}
	if !bytes.HasPrefix(w.read("run.jsonl"), sealed) {
		w.holds(1500) // it may have been replaced, but only whole
	}
	if out, code := w.run("receipts verify run.jsonl"); code != 0 && !strings.Contains(out, "the last good head is") {
		w.Fatalf("%s: %s", fault, out)
	}
	w.ok(appendLog)
	w.holds(1500)
	return true
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	w, sealed := sealedAndGrown(t)
	for _, blocks := range []int{1, 20, 300, 600} {
		for _, script := range []string{appendLog, "receipts ingest grown.log --force --out run.jsonl"} {
			out, code := w.run(fmt.Sprintf("ulimit -f %d; trap '' XFSZ; %s", blocks, script))
			if code != exitUsage || !strings.Contains(out, "run.jsonl") || !bytes.Equal(w.read("run.jsonl"), sealed) || w.temporaries() != nil {
				t.Fatalf("%s with room for %d blocks: exit code %d, or files changed\n%s", script, blocks, code, out)
			}
		}
	}
	w.ok(appendLog)
	w.holds(1500)
}

func TestTwentyWritersAndTheirReaders(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	var writers sync.WaitGroup
	for i := range 20 {
		w.write(fmt.Sprint(i, ".log"), connections(i*900+1, i*900+900))
		writers.Go(func() {
			if out, code := w.run(fmt.Sprintf("receipts ingest %d.log --append --out run.jsonl && receipts verify run.jsonl", i)); code != 0 {
				t.Errorf("exit code %d\n%s", code, out)
			}
		})
	}
	writers.Wait()
	w.holds(20 * 900)
}

func TestAnInterrupt(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	interrupt := func(script string, ready func() bool) int {
		cmd := w.command("exec " + script)
		in, err := cmd.StdinPipe()
		w.must(err)
		defer in.Close()
		w.must(cmd.Start())
		_, err = in.Write(connections(1, 30))
		w.must(err)
		w.await("the command to start", ready)
		w.must(cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait() // the exit code says it all
		return cmd.ProcessState.ExitCode()
	}
	code := interrupt("receipts ingest - --out run.jsonl", func() bool { return w.temporaries() != nil })
	if left, _ := os.ReadDir(w.dir); code != 130 || len(left) > 0 {
		t.Errorf("exit code %d, leaving %v", code, left)
	}
	code = interrupt("receipts ingest - --follow --out run.jsonl", func() bool {
		_, code := w.run("receipts verify run.jsonl")
		return code == 0
	})
	if w.holds(30); code != 0 {
		t.Errorf("following ended with exit code %d", code)
	}
}

func TestAClosedPipe(t *testing.T) {
	t.Parallel()
	w, _ := sealedAndGrown(t)
	w.ok(appendLog)
	out, _ := w.run("{ receipts show run.jsonl --format jsonl; echo exit $? >&2; } | head -n 1 >/dev/null")
	if out != "exit 141\n" || w.temporaries() != nil {
		t.Errorf("%q, leaving %v", out, w.temporaries())
	}
}
