package page

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"receipts/finding"
	"receipts/internal/files"
	"receipts/verify"
)

// FuzzSavedReport takes a file through recognition, its checks and the page.
func FuzzSavedReport(f *testing.F) {
	for _, part := range []string{
		`"delta", "data": {"gate": "REVIEW_REQUIRED", "added": [{}]}`,
		`"audit", "data": {"grants": "<script>", "breaches": [{"agents": ["a", "b"]}], "drift": {}}`,
	} {
		f.Add([]byte(`{"schema": "receipts.report/1", "inputs": [], "findings": [{"check": "<script>", "status": "FAIL"}], "command": ` + part + `}`))
	}
	path := filepath.Join(f.TempDir(), "saved.json")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		p, err := Gather(new(files.Scope), os.Open, []string{path}, verify.Options{})
		if err != nil || p.files[0].Saved == nil { // a page takes long to write, and shows nothing of a damaged file
			return
		}
		var page bytes.Buffer
		if err := p.Write(&page, "test"); err != nil || bytes.Contains(page.Bytes(), []byte("<script")) {
			t.Errorf("the page has a script, or is missing: %v", err)
		}
		if p.files[0].Vouched() && finding.Overall(p.Report().Findings) == finding.Pass {
			t.Error("a file that nobody signed is vouched for")
		}
	})
}
