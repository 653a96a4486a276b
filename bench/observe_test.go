package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

const exampleBundle, examplePolicy = "../fixtures/observation/bundle.json", "../fixtures/observation/policy.json"

func BenchmarkObserveExample(b *testing.B) {
	record(b, "`observe`, the example bundle", receipts(b, "observe", exampleBundle, examplePolicy).time(b),
		"`receipts --version`", receipts(b, "--version").time(b), 2)
}

// attemptBundle returns the example with its records replaced by n attempts of one record each.
func attemptBundle(b *testing.B, n int) string {
	example, err := os.ReadFile(exampleBundle)
	must(b, err)
	frame, records, _ := bytes.Cut(example, []byte(`"records": [`))
	_, binding, _ := bytes.Cut(records, []byte(`"binding": `))
	binding = binding[:bytes.IndexByte(binding, '}')+1]
	return generate(b, "bundle.json", func(w *bufio.Writer) {
		separator := string(frame) + `"records": [`
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
			_, _ = fmt.Fprintf(w, `%s{"id":"charge-%d","seq":%[2]d,"kind":"attempt","attempt_id":"try-%[2]d","data":{"state":"SETTLED","cost":1},`+
				`"at":"2026-03-12T14:20:00Z","component":"recorder","method":"HTTP","evidence_class":"SYNTHETIC","artifact_digest":"%064[2]x","binding":%[3]s}`,
				separator, i, binding)
			separator = ",\n"
		}
		_, _ = w.WriteString("]}\n")
	})
}

func BenchmarkObserveLarge(b *testing.B) {
	n := scaled(200_000)
	path := attemptBundle(b, n)
	observe := func(path string) job { return receipts(b, "observe", path, "--format", "json").exits(1) } // it is over the example's budget
	ours, tenth := sideBySide(b, observe(path), observe(attemptBundle(b, n/10)))
	info, err := os.Stat(path)
	must(b, err)
	name := fmt.Sprintf("`observe`, %d records and attempts (%d MB)", n, info.Size()/1e6)
	record(b, name, ours, "a tenth as many", tenth, 12)
	record(b, "the same", ours, "`jq -c .`", tool(b, "jq", "-c", ".", path).time(b), 0)
	b.ReportMetric(float64(ours.peak)/float64(info.Size()), "memory/file")
}

func BenchmarkObserveFolder(b *testing.B) {
	example, err := os.ReadFile(exampleBundle)
	must(b, err)
	n, dir := scaled(5000), b.TempDir()
	for i := range n {
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), example, 0o644))
	}
	all := receipts(b, "observe", dir, examplePolicy)
	one := tool(b, "env", append([]string{"GOMAXPROCS=1"}, all.args...)...)
	record(b, fmt.Sprintf("`observe`, a folder of %d bundles", n), all.time(b), "on one core", one.time(b), 0)
}

func BenchmarkDigest(b *testing.B) {
	size := scaled(1000)
	path := generate(b, "frame.bin", func(w *bufio.Writer) {
		block := make([]byte, 1e6)
		for range size {
			_, _ = w.Write(block)
		}
	})
	record(b, fmt.Sprintf("`digest`, %d MB", size), receipts(b, "digest", "video="+path).time(b), openssl, hashing(b, path), 1.2)
}
