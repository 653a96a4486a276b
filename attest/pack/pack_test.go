package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"receipts/finding"
)

type entry struct {
	name, content string
	kind          byte
}

func regular(name, content string) entry { return entry{name, content, tar.TypeReg} }

func line(name, content string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
}

func tarOf(t testing.TB, entries ...entry) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range entries {
		if err := w.WriteHeader(&tar.Header{Name: e.name, Typeflag: e.kind, Size: int64(len(e.content))}); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, e.content) // Close reports a fault
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func zip(content []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(content) // a bytes.Buffer takes every write
	_ = w.Close()
	return b.Bytes()
}

// verdict lists the reasons of an archive's failures, or its error.
func verdict(archive []byte) string {
	p, err := Open(Archive(bytes.NewReader(archive), int64(len(archive))), true)
	var contents Contents
	if err == nil {
		contents, err = p.Check(func(string, io.Reader) error { return nil })
	}
	if err != nil {
		return err.Error()
	}
	var reasons []string
	for _, f := range contents.Findings {
		if f.Status == finding.Fail {
			reasons = append(reasons, f.Reasons...)
		}
	}
	return strings.Join(reasons, " ")
}

func TestArchives(t *testing.T) {
	manifest, a := regular(Manifest, line("a.txt", "a")), regular("a.txt", "a")
	inner := func(e entry) entry { return regular("./pack/"+e.name, e.content) }
	for name, c := range map[string]struct {
		entries []entry
		want    string
	}{
		"ours":                 {[]entry{manifest, a}, ""},
		"made by tar":          {[]entry{{"./pack/", "", tar.TypeDir}, inner(a), inner(manifest)}, ""},
		"a pack inside a pack": {[]entry{regular("x/"+Manifest, "x"), regular(Manifest, line("x/"+Manifest, "x"))}, ""},
		"saved on Windows":     {[]entry{regular(Manifest, "\ufeff\r\n"+strings.ToUpper(manifest.content[:64])+" *./a.txt\r\n"), a}, ""},
		"beside the folder":    {[]entry{inner(manifest), inner(a), a}, "file_extra"},
		"changed":              {[]entry{manifest, regular("a.txt", "b")}, "digest_mismatch"},
		"missing":              {[]entry{manifest}, "file_missing"},
		"twice":                {[]entry{manifest, a, regular("./a.txt", "b")}, "file_repeated"},
		"two manifests":        {[]entry{manifest, a, regular(Manifest, "")}, "file_repeated"},
		"a link":               {[]entry{manifest, {"a.txt", "", tar.TypeSymlink}}, "file_irregular"},
		"outside":              {[]entry{manifest, a, regular("../b.txt", "b"), {"../c/", "", tar.TypeDir}}, "file_extra file_extra"},
		"listed outside":       {[]entry{regular(Manifest, line("../a.txt", "a")), regular("../a.txt", "a")}, "manifest_malformed"},
		"listed twice":         {[]entry{regular(Manifest, manifest.content+line("a.txt", "b")), a}, "manifest_malformed"},
		"nothing listed":       {[]entry{regular(Manifest, "")}, "manifest_malformed"},
		"no manifest":          {[]entry{a}, "manifest_missing"},
	} {
		if got := verdict(zip(tarOf(t, c.entries...))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDamagedArchives(t *testing.T) {
	content := tarOf(t, regular(Manifest, line("a.txt", "a")), regular("a.txt", "a"))
	whole := zip(content)
	for size := range len(whole) {
		if got := verdict(whole[:size]); got != "archive_damaged" {
			t.Fatalf("cut to %d bytes: got %q", size, got)
		}
	}
	if got := verdict(slices.Concat(whole, zip(tarOf(t, regular("b.txt", "b"))))); got != "archive_damaged" {
		t.Errorf("a second archive after the first: got %q", got)
	}
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "zeros", Size: 4 << 30}); err != nil {
		t.Fatal(err)
	}
	if got := verdict(zip(huge.Bytes())); got != errUnpacked.Error() {
		t.Errorf("a file past the limit: got %q", got)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(line("a.txt", "a") + line("dir/b c.txt", "b")))
	f.Fuzz(func(t *testing.T, file []byte) {
		entries, err := parseManifest(file)
		if err != nil {
			return
		}
		if again, err := parseManifest(formatManifest(entries)); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%q reads back as %q, %v", entries, again, err)
		}
	})
}

// The fuzzer edits the tar, since almost no edit of a gzip stream gets past its checksum.
func FuzzArchive(f *testing.F) {
	f.Add(tarOf(f, regular(Manifest, line("a", "evidence")), regular("a", "evidence")))
	zipper, _ := gzip.NewWriterLevel(nil, gzip.NoCompression) // the level is good
	f.Fuzz(func(t *testing.T, archive []byte) {
		var zipped bytes.Buffer
		zipper.Reset(&zipped)
		_, _ = zipper.Write(archive) // a bytes.Buffer takes every write
		_ = zipper.Close()
		p, err := Open(Archive(bytes.NewReader(zipped.Bytes()), int64(zipped.Len())), true)
		if err != nil {
			return
		}
		var found []Entry
		contents, err := p.Check(func(name string, content io.Reader) error {
			sum := sha256.New()
			_, err := io.Copy(sum, content)
			found = append(found, Entry{name, fmt.Sprintf("%x", sum.Sum(nil))})
			return err
		})
		unlisted := func(e Entry) bool { return !slices.Contains(p.Entries, e) }
		if err == nil && finding.Overall(contents.Findings) == finding.Pass && (len(found) != len(p.Entries) || slices.ContainsFunc(found, unlisted)) {
			t.Errorf("%v passes for %v", found, p.Entries)
		}
	})
}
