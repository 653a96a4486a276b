package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"receipts/finding"
)

// A Pack is a Source whose manifest and bundles have been read.
type Pack struct {
	Entries []Entry

	source Source
	prefix string            // the folder that tar was run on, if the pack is inside one
	index  map[string][]byte // manifests and bundles, by their name in source
	fault  error             // why there are no Entries
}

// Open reads a pack's manifest, and its bundles if they are wanted. Our archives
// start with those, so the rest is unzipped only once, by Check.
func Open(source Source, withBundles bool) (*Pack, error) {
	p := &Pack{source: source, index: map[string][]byte{}}
	err := p.readIndex(withBundles)
	if _, damaged := errors.AsType[damage](err); err != nil && !damaged { // Check meets the damage again
		return nil, err
	}
	if manifest, ok := p.File(Manifest); ok {
		p.Entries, p.fault = parseManifest(manifest)
	}
	return p, nil
}

func (p *Pack) readIndex(withBundles bool) error {
	left := int64(maxIndex)
	var awaited []string // known once the manifest at the top has been read
	err := p.source(func(name string, content io.Reader) (err error) {
		manifest := path.Base(name) == Manifest && portable(name) && strings.Count(name, "/") < 2
		if _, seen := p.index[name]; seen || content == nil || !manifest && (!withBundles || !strings.HasSuffix(name, bundleSuffix)) {
			return nil
		}
		if p.index[name], err = io.ReadAll(io.LimitReader(content, left)); err != nil {
			return err
		}
		if left -= int64(len(p.index[name])); left == 0 {
			return fmt.Errorf("its manifest and bundles are larger than the limit of %d MiB", maxIndex>>20)
		}
		if _, found := p.File(Manifest); manifest && (!found || name == Manifest) {
			p.prefix = strings.TrimSuffix(name, Manifest)
		}
		if name == Manifest && withBundles {
			awaited = bundleNames(p.index[name])
		}
		for len(awaited) > 0 && p.index[awaited[0]] != nil {
			awaited = awaited[1:]
		}
		if p.index[Manifest] != nil && len(awaited) == 0 {
			return fs.SkipAll
		}
		return nil
	})
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func bundleNames(manifest []byte) []string {
	names := []string{Signature}
	entries, _ := parseManifest(manifest) // Open reports a bad one
	for _, e := range entries {
		if strings.HasSuffix(e.Name, bundleSuffix) {
			names = append(names, e.Name)
		}
	}
	return names
}

// File returns the manifest, or a bundle if those were wanted.
func (p *Pack) File(name string) ([]byte, bool) {
	b, ok := p.index[p.prefix+name]
	return b, ok
}

// Contents is what Check found.
type Contents struct {
	Findings []finding.Finding // their paths are names in the pack
	Signed   bool              // it has a signature, good or not
}

// Check holds every file to the manifest, and passes each that is listed to
// inspect, which need not read it all.
func (p *Pack) Check(inspect func(name string, content io.Reader) error) (Contents, error) {
	c := checker{Pack: p, inspect: inspect, listed: map[string]string{}, seen: map[string]bool{}}
	for _, e := range p.Entries {
		c.listed[e.Name] = e.SHA256
	}
	err := p.source(c.visit)
	contents := Contents{Signed: c.seen[Signature]}
	_, hasManifest := p.File(Manifest)
	switch cause, damaged := errors.AsType[damage](err); {
	case damaged:
		contents.Findings = []finding.Finding{finding.Failed("manifest", "archive_damaged", "the archive is damaged or cut short: %v", cause)}
	case err != nil:
		return contents, err
	case !hasManifest:
		contents.Findings = []finding.Finding{finding.Failed("manifest", "manifest_missing", "the pack has no regular file named %s", Manifest)}
	case p.fault != nil:
		contents.Findings = []finding.Finding{finding.Failed("manifest", "manifest_malformed", "%s cannot be used: %v", Manifest, p.fault).At(Manifest, 0)}
	default:
		contents.Findings = c.findings()
	}
	return contents, nil
}

type checker struct {
	*Pack
	inspect       func(string, io.Reader) error
	listed        map[string]string
	seen          map[string]bool
	digests, list []finding.Finding // failures
}

func (c *checker) visit(name string, content io.Reader) error {
	name, inside := strings.CutPrefix(name, c.prefix)
	want, listed := c.listed[name]
	fail := func(reason, message string) {
		c.list = append(c.list, finding.Failed("files", reason, "%.200q %s", name, message))
	}
	repeated := c.seen[name]
	if inside && (listed || name == Manifest || name == Signature) {
		c.seen[name] = true
	}
	switch {
	case !inside || !c.seen[name]:
		fail("file_extra", "is in the pack but not in its manifest")
	case repeated:
		fail("file_repeated", "is in the archive more than once")
	case content == nil:
		fail("file_irregular", "is a link or device, not a regular file")
	case listed:
		return c.digest(name, want, content)
	}
	return nil
}

func (c *checker) digest(name, want string, content io.Reader) error {
	sum := sha256.New()
	if err := c.inspect(name, io.TeeReader(content, sum)); err != nil {
		return err
	}
	if _, err := io.Copy(sum, content); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != want {
		c.digests = append(c.digests, finding.Failed("digests", "digest_mismatch", "%.200q has changed since it was packed", name).At(name, 0))
	}
	return nil
}

func (c *checker) findings() []finding.Finding {
	for _, e := range c.Entries {
		if !c.seen[e.Name] {
			c.list = append(c.list, finding.Failed("files", "file_missing", "%.200q is in the manifest but not in the pack", e.Name))
		}
	}
	digests := finding.Passed("digests", "every file has the SHA-256 that the manifest gives")
	if len(c.list) > 0 {
		digests = finding.Undecided("digests", "not_checked", "the files that could be compared match, but they are not exactly those listed")
	}
	return slices.Concat(
		[]finding.Finding{finding.Passed("manifest", "%s is well-formed", Manifest)},
		few(c.list, finding.Passed("files", "no file is missing and none is extra")),
		few(c.digests, digests))
}

// few returns the first of the failures, or clean if there are none.
func few(failures []finding.Finding, clean finding.Finding) []finding.Finding {
	const shown = 20
	if len(failures) == 0 {
		return []finding.Finding{clean}
	}
	if len(failures) > shown {
		failures[shown-1].Details = []string{fmt.Sprintf("and %d more", len(failures)-shown)}
		failures = failures[:shown]
	}
	return failures
}
