package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest"
)

// ingested returns a chain of the log at path.
func ingested(b *testing.B, log string) string {
	path := filepath.Join(b.TempDir(), "run.jsonl")
	receipts(b, "ingest", log, "--out", path).once(b)
	return path
}

// logChain returns a chain of n varied OpenShell lines.
func logChain(b *testing.B, n int) string { return ingested(b, generate(b, "sandbox.log", textLog(n))) }

func hashing(b *testing.B, paths ...string) timing {
	return tool(b, "openssl", append([]string{"dgst", "-sha256"}, paths...)...).time(b)
}

const openssl = "`openssl dgst -sha256`"

// scanFile verifies a chain through the library.
func scanFile(b *testing.B, path string, visit func(*chain.Receipt) error) {
	f, err := os.Open(path)
	must(b, err)
	defer f.Close()
	r, err := chain.Scan(f, chain.Options{Visit: visit})
	if must(b, err); !r.Intact {
		b.Fatal(r.Findings)
	}
}

func BenchmarkVerify(b *testing.B) {
	n := scaled(1_000_000)
	path := logChain(b, n)
	ours, floor := sideBySide(b, receipts(b, "verify", path), tool(b, "openssl", "dgst", "-sha256", path))
	record(b, fmt.Sprintf("`verify`, %d receipts", n), ours, openssl, floor, 2.5)
	record(b, "the same through `chain.Scan`", timeFunc(func() { scanFile(b, path, nil) }), openssl, floor, 0)
	record(b, "`show` on them", receipts(b, "show", path).time(b), "`verify`", ours, 0)
	record(b, "`show --decision deny --format csv`", receipts(b, "show", path, "--decision", "deny", "--format", "csv").time(b), "`verify`", ours, 0)

	var bytes, requests int
	scanFile(b, path, func(r *chain.Receipt) error {
		if r.Kind == event.HTTP {
			bytes, requests = bytes+len(r.Bytes)+1, requests+1
		}
		return nil
	})
	b.ReportMetric(float64(bytes)/float64(requests), "bytes/http-receipt")
}

// BenchmarkTessera stores the same lines in a Tessera log and times its fsck.
func BenchmarkTessera(b *testing.B) {
	n := scaled(1_000_000)
	path, peer, dir := logChain(b, n), built(b, "tessera"), b.TempDir()
	tool(b, peer, "add", dir, path).once(b)
	ours, theirs := sideBySide(b, receipts(b, "verify", path), tool(b, peer, "fsck", dir))
	record(b, fmt.Sprintf("`verify`, %d receipts", n), ours, "Tessera's fsck", theirs, 0.5)
}

func BenchmarkIngest(b *testing.B) {
	n := scaled(1_000_000)
	for _, form := range []struct {
		name  string
		write func(*bufio.Writer)
	}{{"text", textLog(n)}, {"OCSF JSON", ocsfLog(n)}} {
		b.Run(form.name, func(b *testing.B) {
			log, out := generate(b, "sandbox.log", form.write), filepath.Join(b.TempDir(), "run.jsonl")
			ours := receipts(b, "ingest", log, "--out", out).after(func() { must(b, os.RemoveAll(out)) }).time(b)
			floor := hashing(b, log, out)
			record(b, fmt.Sprintf("`ingest`, %d %s lines", n, form.name), ours, openssl+" on input and output", floor, 6)
			record(b, "the same through `ingest.Write`, to no file", timeFunc(func() {
				f, err := os.Open(log)
				must(b, err)
				defer f.Close()
				_, err = ingest.Write(io.Discard, []ingest.Source{ingest.Reader(log, f)}, ingest.Options{})
				must(b, err)
			}), "the same", floor, 0)
		})
	}
}

// BenchmarkGrowth holds time, memory and the cost of an append at ten times the size.
func BenchmarkGrowth(b *testing.B) {
	type figures struct{ ingest, verify, floor, append timing }
	measure := func(n int) (f figures) {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			log, out := generate(b, "sandbox.log", textLog(n)), filepath.Join(b.TempDir(), "run.jsonl")
			f.ingest = receipts(b, "ingest", log, "--out", out).once(b)
			f.verify, f.floor = sideBySide(b, receipts(b, "verify", out), tool(b, "openssl", "dgst", "-sha256", out))
			port := 0
			f.append = receipts(b, "ingest", log, "--append", "--out", out).after(func() {
				port++
				must(b, os.WriteFile(log, fmt.Appendf(nil, "2026-08-04T00:00:00.000Z OCSF NET:OPEN [INFO] ALLOWED /usr/bin/curl(1) -> example.com:%d\n", port), 0o644))
			}).time(b)
		})
		return f
	}
	n := scaled(10_000_000)
	ten, tenth, all := measure(10), measure(n/10), measure(n)
	record(b, fmt.Sprintf("`ingest`, %d lines", n), all.ingest, "a tenth of them", tenth.ingest, 0)
	record(b, fmt.Sprintf("`verify`, %d receipts", n), all.verify, "a tenth of them", tenth.verify, 0)
	record(b, "the same", all.verify, openssl, all.floor, 2.5)
	record(b, fmt.Sprintf("`ingest --append`, one line on %d", n), all.append, "one line on ten", ten.append, 1.1)
}
