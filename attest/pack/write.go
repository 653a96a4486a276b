package pack

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"receipts/finding"
	"receipts/internal/files"
	"receipts/report"
)

// An Output is a checked place for a pack.
type Output interface {
	// Write puts the whole pack in place, or nothing.
	Write(*Plan) error
	io.Closer
}

// Create prepares to write an archive if out ends in .tar.gz or .tgz, and a
// folder otherwise. Only with force does a folder replace an earlier pack.
func Create(scope *files.Scope, out string, force bool) (Output, error) {
	if name := strings.ToLower(out); strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz") {
		file, err := scope.Create(out, 0o644, force)
		return archiveOutput{file}, err
	}
	folder, err := scope.CreateFolder(out)
	if err != nil {
		return nil, err
	}
	if folder.Occupied {
		if err := replaceable(scope, out, force); err != nil {
			return nil, errors.Join(err, folder.Close())
		}
	}
	return folderOutput{folder}, nil
}

// replaceable lets go of a folder only if all in it is a copy that pack made.
func replaceable(scope *files.Scope, out string, force bool) error {
	p, err := Open(Folder(scope, out), false)
	var contents Contents
	if err == nil {
		contents, err = p.Check(func(string, io.Reader) error { return nil })
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", out, err)
	case p.prefix != "" || finding.Overall(contents.Findings) != finding.Pass:
		return fmt.Errorf("%s: is neither empty nor an unchanged pack, and is never replaced", out)
	case !force:
		return fmt.Errorf("%s: holds an earlier pack; pass --force to replace it", out)
	}
	return nil
}

type folderOutput struct{ *files.Folder }

func (o folderOutput) Write(p *Plan) error {
	if err := p.Source()(o.Add); err != nil {
		return err
	}
	return o.Commit()
}

type archiveOutput struct{ *files.Output }

func (o archiveOutput) Write(p *Plan) error {
	unpacked, err := writeArchive(o.Output, p)
	var info fs.FileInfo
	if err == nil {
		info, err = o.Stat()
	}
	if err != nil {
		return err
	}
	switch {
	case unpacked > maxUnpacked(info.Size()):
		err = errUnpacked
	case p.Foreign > MaxForeign(info.Size()):
		err = ErrForeign
	default:
		return o.Commit()
	}
	return fmt.Errorf("the archive could not be verified, since %w; pack into a folder", err)
}

// writeArchive records no time, owner or mode of the files, so that the same
// bytes give the same archive. It returns about how much the archive unpacks to.
func writeArchive(w io.Writer, p *Plan) (unpacked int64, err error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	zipped := gzip.NewWriter(buffered)
	zipped.ModTime = time.Unix(0, 0)
	archive := tar.NewWriter(zipped)
	err = p.each(func(name string, size int64, content io.Reader) error {
		const headers = 4 << 10
		unpacked += size + headers
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	})
	if err != nil {
		return 0, err
	}
	return unpacked, cmp.Or(archive.Close(), zipped.Close(), buffered.Flush())
}

// Report describes the plan as written to out.
func (p *Plan) Report(out string) *report.Report {
	data := struct {
		Pack   string  `json:"pack"`
		Signed bool    `json:"signed"`
		Files  []Entry `json:"files"`
	}{Pack: out, Signed: p.Signature != nil}
	r := &report.Report{Command: "pack", Data: &data}
	state := "signed"
	if !data.Signed {
		state = "not signed, so whoever holds it can change it"
	}
	lines := []string{fmt.Sprintf("%s: a pack of %s, %s", out, report.Count(len(p.members), "file"), state)}
	for _, m := range p.members {
		data.Files, lines = append(data.Files, m.Entry), append(lines, "  "+m.Name)
		r.Inputs = append(r.Inputs, report.Input{Path: m.path, Digest: m.SHA256})
	}
	r.Sections = []report.Section{{Lines: lines}}
	return r
}
