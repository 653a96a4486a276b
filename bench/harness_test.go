package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	binDir string   // holds what has been built
	table  []string // printed at the end
)

func TestMain(m *testing.M) {
	m.Run()
	if len(table) > 0 {
		fmt.Println("\n| Job | Time | Peak memory | Baseline | Its time | Ratio | Target |\n|---|--:|--:|---|--:|--:|---|")
		fmt.Println(strings.Join(table, "\n"))
	}
	if len(growth) > 0 {
		fmt.Println("\n| Command | Tiny | 1x | 10x | Growth | Over the floor | Memory at 1x | At 10x |\n|---|--:|--:|--:|--:|--:|--:|--:|")
		fmt.Println(strings.Join(growth, "\n"))
	}
	_ = os.RemoveAll(binDir) // it is in the temporary folder anyway
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// built compiles the main package in dir, once, as a release is.
func built(b *testing.B, dir string) string {
	b.Helper()
	if binDir == "" {
		var err error
		binDir, err = os.MkdirTemp("", "receipts-bench-")
		must(b, err)
	}
	path := filepath.Join(binDir, filepath.Base(dir))
	if _, err := os.Stat(path); err != nil {
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, ".")
		build.Dir, build.Stderr = dir, os.Stderr
		must(b, build.Run())
	}
	return path
}

// scaled returns n times RECEIPTS_BENCH_SCALE.
func scaled(n int) int {
	scale, err := strconv.ParseFloat(os.Getenv("RECEIPTS_BENCH_SCALE"), 64)
	if err != nil {
		return n
	}
	return max(1, int(float64(n)*scale))
}

// generate writes a file in a folder that goes when the benchmark ends.
func generate(b *testing.B, name string, write func(*bufio.Writer)) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), name)
	f, err := os.Create(path)
	must(b, err)
	w := bufio.NewWriterSize(f, 1<<20)
	write(w)
	must(b, w.Flush())
	must(b, f.Sync()) // or its write-back would be timed as part of the next job
	must(b, f.Close())
	return path
}

// A job is a command to time. Its standard output is thrown away.
type job struct {
	args   []string
	stdin  string // a file, if any
	exit   int    // the code that it must give
	before func() // untimed, before each run
}

// anyVerdict, as a job's exit code, takes any result that is not an error.
const anyVerdict = -1

// receipts is a job for our command.
func receipts(b *testing.B, args ...string) job {
	return job{args: append([]string{built(b, "../cmd/receipts")}, args...)}
}

// tool is a job for another program. Without it the benchmark is skipped.
func tool(b *testing.B, name string, args ...string) job {
	path, err := exec.LookPath(name)
	if err != nil {
		b.Skip(err)
	}
	return job{args: append([]string{path}, args...)}
}

func (j job) exits(code int) job       { j.exit = code; return j }
func (j job) reads(path string) job    { j.stdin = path; return j }
func (j job) after(prepare func()) job { j.before = prepare; return j }

// A timing is of one run, or the median of several.
type timing struct {
	wall, cpu time.Duration
	peak      int64 // bytes; 0 if not measured
}

func (t timing) memory() string {
	if t.peak == 0 {
		return ""
	}
	return fmt.Sprintf("%d MB", t.peak/1e6)
}

// once runs the job one time.
func (j job) once(b *testing.B) timing {
	b.Helper()
	if j.before != nil {
		j.before()
	}
	cmd := exec.Command(built(b, "meter"), j.args...)
	if j.stdin != "" {
		f, err := os.Open(j.stdin)
		must(b, err)
		defer f.Close()
		cmd.Stdin = f
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var t timing
	var exit int
	if err == nil {
		_, err = fmt.Sscan(string(out), &t.wall, &t.cpu, &t.peak, &exit)
	}
	if err != nil || exit != j.exit && (j.exit != anyVerdict || exit != 0 && exit != 1 && exit != 3) {
		b.Fatalf("%v: exit code %d, want %d (%v)\n%s", j.args, exit, j.exit, err, &stderr)
	}
	return t
}

// time returns the job's median run.
func (j job) time(b *testing.B) timing {
	b.Helper()
	return median(1, func() timing { return j.once(b) })
}

// sideBySide times two jobs in turn, so that a change in the machine's load falls on both.
func sideBySide(b *testing.B, first, second job) (timing, timing) {
	var others []timing
	var ratios []float64
	ours := median(3, func() timing {
		theirs, ours := second.once(b), first.once(b)
		others, ratios = append(others, theirs), append(ratios, ours.wall.Seconds()/theirs.wall.Seconds())
		return ours
	})
	b.Logf("each turn's ratio: %.3f", ratios)
	slices.SortFunc(others, func(x, y timing) int { return cmp.Compare(x.wall, y.wall) })
	return ours, others[(len(others)-1)/2]
}

// timeFunc returns the median run of a library call.
func timeFunc(f func()) timing {
	return median(1, func() timing {
		start := time.Now()
		f()
		return timing{wall: time.Since(start)}
	})
}

// median takes from least to 41 runs: as many as fit in three seconds, or three if those fit in ten.
func median(least int, run func() timing) timing {
	var runs []timing
	for total := time.Duration(0); len(runs) < least || len(runs) < 41 && (total < 3*time.Second || len(runs) < 3 && total < 7*time.Second); {
		runs = append(runs, run())
		total += runs[len(runs)-1].wall
	}
	slices.SortFunc(runs, func(x, y timing) int { return cmp.Compare(x.wall, y.wall) })
	return runs[(len(runs)-1)/2]
}

// record adds a row to the table. The target is the most that ours may take, as a
// multiple of the baseline's time; 0 sets none.
func record(b *testing.B, name string, ours timing, baselineName string, baseline timing, target float64) {
	b.Helper()
	ratio := ours.wall.Seconds() / baseline.wall.Seconds()
	verdict := ""
	switch {
	case target > 0 && ratio <= target:
		verdict = fmt.Sprintf("%.3g, met", target)
	case target > 0:
		verdict = fmt.Sprintf("%.3g, **missed**", target)
	}
	table = append(table, fmt.Sprintf("| %s | %s | %s | %s | %s | %.2f | %s |", name, brief(ours.wall), ours.memory(), baselineName, brief(baseline.wall), ratio, verdict))
	b.Logf("%s: %s (CPU %s), %s: %s (CPU %s)", name, brief(ours.wall), brief(ours.cpu), baselineName, brief(baseline.wall), brief(baseline.cpu))
	b.ReportMetric(0, "ns/op")
}

func brief(d time.Duration) string {
	if d.Round(time.Millisecond) >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", float64(d)/1e6)
}
