// Package pack gathers evidence into a folder or a .tar.gz under one manifest,
// and checks such a pack against its manifest without unpacking it.
package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"receipts/event"
	"receipts/internal/text"
)

// The two files of a pack that its manifest does not list.
const (
	Manifest  = "SHA256SUMS"
	Signature = Manifest + bundleSuffix
)

// bundleSuffix is attest.Suffix, which would bring all of Sigstore with it.
const bundleSuffix = ".sigstore.json"

// MaxFiles is the most files that a pack may have.
const MaxFiles = 100_000

// maxIndex bounds what is held in memory: the manifest and the bundles.
const maxIndex = 64 << 20

// An Entry is one line of a manifest.
type Entry struct {
	Name   string `json:"name"` // with forward slashes
	SHA256 string `json:"sha256"`
}

func formatManifest(entries []Entry) []byte {
	var b []byte
	for _, e := range entries {
		b = fmt.Appendf(b, "%s  %s\n", e.SHA256, e.Name)
	}
	return b
}

// parseManifest reads what sha256sum writes, in text or binary mode.
func parseManifest(file []byte) ([]Entry, error) {
	decoded, err := text.DecodeLines(file)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	seen, number := map[string]bool{}, 0
	for line := range strings.Lines(string(decoded)) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		digest, rest, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if digest = strings.ToLower(digest); !event.IsDigest(digest) || len(rest) < 2 || rest[0] != ' ' && rest[0] != '*' {
			return nil, fmt.Errorf("line %d is not a SHA-256 digest, two spaces and a name", number)
		}
		name := strings.TrimPrefix(rest[1:], "./")
		switch {
		case !portable(name):
			return nil, fmt.Errorf("line %d names %.200q, which is not a plain path inside the pack", number, name)
		case seen[name]:
			return nil, fmt.Errorf("line %d names %.200q again", number, name)
		case len(entries) == MaxFiles:
			return nil, fmt.Errorf("it lists more than the limit of %d files", MaxFiles)
		}
		seen[name] = true
		entries = append(entries, Entry{name, digest})
	}
	if entries == nil {
		return nil, errors.New("it lists no files")
	}
	return entries, nil
}

// portable reports whether a name stays inside the pack on every system, and
// needs no escaping in a manifest. To sha256sum, "-" is standard input.
func portable(name string) bool {
	return fs.ValidPath(name) && name != "." && name != "-" && !strings.Contains(name, `\`) && !strings.ContainsFunc(name, unicode.IsControl)
}
