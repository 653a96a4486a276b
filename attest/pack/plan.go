package pack

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"receipts/internal/files"
	"receipts/internal/text"
)

// A Plan is a pack that has not been written yet.
type Plan struct {
	Manifest  []byte
	Signature []byte // the caller sets it, to sign the pack
	Foreign   int64  // and this, to the bytes that MaxForeign limits

	scope   *files.Scope
	members []member
}

type member struct {
	Entry
	path string
	size int64
}

// Collect plans a pack of files and folders, each under its own base name. The
// bundle beside a file comes with it.
func Collect(scope *files.Scope, paths []string) (*Plan, error) {
	p := &Plan{scope: scope}
	for _, given := range paths {
		if err := p.add(given); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(p.members, func(a, b member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.path, b.path)) })
	p.members = slices.Compact(p.members) // the same file, named twice
	if err := p.checkNames(); err != nil {
		return nil, err
	}
	var entries []Entry
	for i := range p.members {
		if err := p.measure(&p.members[i]); err != nil {
			return nil, err
		}
		entries = append(entries, p.members[i].Entry)
	}
	p.Manifest = formatManifest(entries)
	return p, nil
}

func (p *Plan) add(given string) error {
	info, err := p.scope.Stat(given)
	if err != nil {
		return err
	}
	given = filepath.Clean(given)
	base := filepath.Base(given)
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s: is not a regular file", given)
		}
		p.members = append(p.members, member{Name: base, path: given})
		if _, err := p.scope.Stat(given + bundleSuffix); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return p.add(given + bundleSuffix)
	}
	if !portable(base) { // such as "." and "..", whose files go at the top
		base = ""
	}
	return Folder(p.scope, given)(func(name string, content io.Reader) error {
		m := member{Name: path.Join(base, name), path: filepath.Join(given, name)}
		if p.members = append(p.members, m); content == nil {
			return fmt.Errorf("%s: is a link or device, or has a name that a pack cannot hold", m.path)
		}
		return nil
	})
}

// checkNames folds case, since the pack may be unpacked on macOS or Windows.
func (p *Plan) checkNames() error {
	if n := len(p.members); n == 0 || n > MaxFiles {
		return fmt.Errorf("there are %d files to pack, and a pack holds 1 to %d", n, MaxFiles)
	}
	taken := map[string]string{strings.ToLower(Manifest): "the pack's manifest", strings.ToLower(Signature): "the pack's signature"}
	for _, m := range p.members {
		if !portable(m.Name) {
			return fmt.Errorf("%q: a name in a pack is UTF-8, with no backslash or control character", m.path)
		}
		if other, ok := taken[strings.ToLower(m.Name)]; ok {
			return fmt.Errorf("%s and %s would both be %s in the pack; rename one, or pack its folder", other, m.path, m.Name)
		}
		taken[strings.ToLower(m.Name)] = m.path
	}
	for _, m := range p.members {
		top, _, nested := strings.Cut(m.Name, "/")
		if other, ok := taken[strings.ToLower(top)]; ok && nested {
			return fmt.Errorf("%s and the folder of %s would both be %s in the pack; rename one", other, m.path, top)
		}
	}
	return nil
}

func (p *Plan) measure(m *member) error {
	f, err := p.scope.Open(m.path)
	if err != nil {
		return err
	}
	defer f.Close()
	const keyFile = 32 << 10 // room for a key after its certificates
	content, sum := bufio.NewReaderSize(f, keyFile), sha256.New()
	head, _ := content.Peek(keyFile) // a fault shows again in the copy
	if slices.ContainsFunc(text.PEMBlocks(head), func(b *pem.Block) bool { return strings.HasSuffix(b.Type, "PRIVATE KEY") }) {
		return fmt.Errorf("%s: holds a private key, and a pack is made to be published", m.path)
	}
	m.size, err = io.Copy(sum, content)
	m.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	return err
}

// Source lets the pack be checked before it is written.
func (p *Plan) Source() Source {
	return func(visit func(string, io.Reader) error) error {
		return p.each(func(name string, _ int64, content io.Reader) error { return visit(name, content) })
	}
}

// each gives the files in the order that Open likes: bundles before the rest.
func (p *Plan) each(visit func(name string, size int64, content io.Reader) error) error {
	err := visit(Manifest, int64(len(p.Manifest)), bytes.NewReader(p.Manifest))
	if err == nil && p.Signature != nil {
		err = visit(Signature, int64(len(p.Signature)), bytes.NewReader(p.Signature))
	}
	for _, bundles := range []bool{true, false} {
		for _, m := range p.members {
			if err == nil && strings.HasSuffix(m.Name, bundleSuffix) == bundles {
				err = p.visitMember(m, visit)
			}
		}
	}
	return err
}

// visitMember gives the bytes that were measured, even of a chain that has grown since.
func (p *Plan) visitMember(m member, visit func(string, int64, io.Reader) error) error {
	f, err := p.scope.Open(m.path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := sha256.New()
	content := io.TeeReader(io.LimitReader(f, m.size), sum)
	if err := visit(m.Name, m.size, content); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != m.SHA256 {
		return fmt.Errorf("%s: changed while it was being packed", m.path)
	}
	return nil
}
