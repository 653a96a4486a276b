package bench

import (
	"bufio"
	"crypto/ed25519"
	"runtime"
	"sync"
	"testing"

	gen "receipts/internal/foreigntest"
)

// BenchmarkForeignSigned holds each signed format to 70% of the bare Ed25519 rate on all cores.
func BenchmarkForeignSigned(b *testing.B) {
	n := scaled(100_000)
	key := generate(b, "signer.pub", func(w *bufio.Writer) { _, _ = w.Write(gen.PEM(1)) }) // generate sees any error
	for _, format := range []struct {
		name  string
		write func(*bufio.Writer)
	}{
		{"Acta receipts", func(w *bufio.Writer) { gen.Acta(w, n, false, nil) }},
		{"flat Acta receipts", func(w *bufio.Writer) { gen.Acta(w, n, true, nil) }},
		{"Agent Receipts", func(w *bufio.Writer) { gen.AgentReceipts(w, n, n/2, nil) }},
		{"segurai warrants", func(w *bufio.Writer) { gen.Segurai(w, n/2, nil) }},
	} {
		ours := receipts(b, "verify", generate(b, "signed.jsonl", format.write), "--key", key).time(b)
		record(b, "`verify`, "+format.name, ours, "bare Ed25519, all cores", bareEd25519(b, n), 1/0.7)
	}
}

// bareEd25519 times n verifications of a message about as long as a receipt.
func bareEd25519(b *testing.B, n int) timing {
	message, public, cores := make([]byte, 512), gen.Public(1), runtime.GOMAXPROCS(0)
	// The time of a verification depends on the signature, so one alone would flatter it.
	signatures := make([][]byte, 256)
	for i := range signatures {
		message[0] = byte(i)
		signatures[i] = ed25519.Sign(gen.Key(1), message)
	}
	return timeFunc(func() {
		var wg sync.WaitGroup
		for core := range cores {
			wg.Go(func() {
				message := make([]byte, len(message))
				for i := core; i < n; i += cores {
					if message[0] = byte(i); !ed25519.Verify(public, message, signatures[byte(i)]) {
						b.Error("a good signature was refused")
					}
				}
			})
		}
		wg.Wait()
	})
}

// BenchmarkForeignHashed holds each hash-only format to a third of jq's time.
func BenchmarkForeignHashed(b *testing.B) {
	n := scaled(100_000)
	for _, format := range []struct {
		name  string
		write func(*bufio.Writer)
	}{
		{"szl receipts", func(w *bufio.Writer) { gen.SZL(w, n, nil) }},
		{"agent-authority receipts", func(w *bufio.Writer) { gen.Authority(w, n, nil) }},
		{"a RuntimeVerify audit log", func(w *bufio.Writer) { gen.AuditLog(w, n, nil) }},
	} {
		file := generate(b, "hashed.jsonl", format.write)
		record(b, "`verify`, "+format.name, receipts(b, "verify", file).time(b), "`jq -cS .`", tool(b, "jq", "-cS", ".", file).time(b), 1.0/3)
	}
}
