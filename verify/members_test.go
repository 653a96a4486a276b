package verify

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"receipts/attest/pack"
	"receipts/finding"
	"receipts/internal/files"
	gen "receipts/internal/foreigntest"
	"receipts/internal/testenv"
)

// archiveOf makes a pack of copies of a file, as tar would: with no regard for limits.
func archiveOf(t *testing.T, copies int, ext, content string) string {
	var manifest string
	for i := range copies {
		manifest += fmt.Sprintf("%x  %d%s\n", sha256.Sum256([]byte(content)), i, ext)
	}
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	add := func(name, content string) error {
		err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
		_, late := w.Write([]byte(content))
		return errors.Join(err, late)
	}
	err := add(pack.Manifest, manifest)
	for i := range copies {
		err = errors.Join(err, add(fmt.Sprint(i, ext), content))
	}
	path := filepath.Join(t.TempDir(), "pack.tar.gz")
	if err = errors.Join(err, w.Close(), zipped.Close(), os.WriteFile(path, b.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFailedPackIsNotCheckedToItsEnd(t *testing.T) {
	path := archiveOf(t, 3*mostFailed, ".jsonl", "")
	if got := statuses(t, path, "format", Options{}); got[finding.Fail] != mostFailed {
		t.Errorf("format: %v", got)
	}
	if got := statuses(t, path, "contents", Options{}); got[finding.Unknown] != 1 {
		t.Errorf("contents: %v", got)
	}
}

func TestASoundPackIsCheckedToItsEnd(t *testing.T) {
	path := archiveOf(t, 2*mostFailed, ".jsonl", string(testenv.Read(t, "../fixtures/frozen/chain.jsonl")))
	if got := statuses(t, path, "seals", Options{}); got[finding.Pass] != 2*mostFailed {
		t.Errorf("seals: %v", got)
	}
}

func TestTooMuchEvidenceIsRefused(t *testing.T) {
	m := members{files: make([]*File, mostEvidence-1)}
	check := func(name string) error {
		return m.check(&input{path: name, voucher: new(voucher)}, strings.NewReader(""), Options{})
	}
	if err := errors.Join(check("last.jsonl"), check("notes.txt")); err != nil {
		t.Error(err)
	}
	if err := check("more.jsonl"); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Error(err)
	}
}

func TestPaddedSpansAreNeitherPackedNorVerified(t *testing.T) {
	var spans strings.Builder
	gen.Segurai(&spans, 2, func(int, gen.Object) {})
	spans.WriteString(strings.Repeat(`{"spanId":"1","name":"`+strings.Repeat("a", 100_000)+"\"}\n", 160))
	scope := new(files.Scope)
	if _, err := Paths(scope, os.Open, []string{archiveOf(t, 1, ".json", spans.String())}, Options{}); !errors.Is(err, pack.ErrForeign) {
		t.Errorf("verify: %v", err)
	}

	path := filepath.Join(t.TempDir(), "spans.json")
	if err := os.WriteFile(path, []byte(spans.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err := pack.Collect(scope, []string{path})
	if err != nil {
		t.Fatal(err)
	}
	if failures, err := Planned(plan); err != nil || failures != nil {
		t.Fatal(failures, err)
	}
	out, err := pack.Create(scope, path+".tar.gz", false)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	if err := out.Write(plan); !errors.Is(err, pack.ErrForeign) {
		t.Errorf("pack: %v", err)
	}
}
