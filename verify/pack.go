package verify

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"receipts/attest"
	"receipts/attest/pack"
	"receipts/finding"
	"receipts/report"
)

// PackDetail is File.Detail for a pack.
type PackDetail struct {
	Files []pack.Entry `json:"files"`
}

// Planned returns what would fail in a pack that is about to be written: damaged
// evidence, and signatures that no longer fit their files, whoever made them. It
// sets plan.Foreign.
func Planned(plan *pack.Plan) (failures []finding.Finding, err error) {
	p, err := pack.Open(plan.Source(), true)
	if err != nil {
		return nil, err
	}
	m := members{mostForeign: noLimit}
	_, err = p.Check(func(name string, content io.Reader) error {
		v := new(voucher)
		if bundle, ok := p.File(name + attest.Suffix); ok {
			signature, err := attest.Unverified(bundle)
			v.signature, v.present = signature, true
			v.note(err)
		}
		return m.check(&input{path: name, voucher: v}, content, Options{})
	})
	for _, file := range m.files {
		failures = append(failures, slices.DeleteFunc(file.Findings, func(f finding.Finding) bool { return f.Status != finding.Fail })...)
	}
	plan.Foreign = m.foreign
	return failures, err
}

func checkArchive(in *input, opts Options) ([]*File, error) {
	f, ok := in.Reader.(*os.File)
	if !ok {
		return nil, errors.New("an archive is read twice, so it must be a file and not a pipe")
	}
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	v := in.voucher
	if v.ofFile() {
		v.demand(attest.File)
		if err := v.cover(v.hashing(f)); err != nil {
			return nil, err
		}
	} else if opts.Bundle == "" {
		v = new(voucher)
	}
	checked, err := checkPack(pack.Archive(f, info.Size()), pack.MaxForeign(info.Size()), in.path, v, opts)
	if err == nil {
		checked[0].refuseStandIn()
	}
	return checked, err
}

// checkPack returns a File for the pack, then one for each piece of evidence in
// it. The voucher is a signature from outside the pack, or a zero one.
func checkPack(source pack.Source, mostForeign int64, where string, v *voucher, opts Options) ([]*File, error) {
	p, err := pack.Open(source, opts.Given())
	if err != nil {
		return nil, err
	}
	m := members{mostForeign: mostForeign}
	contents, err := p.Check(func(name string, content io.Reader) error {
		return m.check(opts.member(p, where, name), content, opts)
	})
	if err != nil {
		return nil, err
	}
	if v.place == "" {
		bundle, found := p.File(pack.Signature)
		v = opts.open(filepath.Join(where, pack.Signature), bundle, found || contents.Signed && !opts.Given())
	}
	manifest, _ := p.File(pack.Manifest)
	if v.sha256 == nil { // not already held to the archive's bytes
		v.demand(attest.Pack)
		if err := v.cover(v.hashing(bytes.NewReader(manifest))); err != nil {
			return nil, err
		}
	}
	file := &File{
		Path: where, Kind: packName, Detail: PackDetail{p.Entries},
		Inputs:  []report.Input{{Path: filepath.Join(where, pack.Manifest), Digest: fmt.Sprintf("%x", sha256.Sum256(manifest))}},
		Summary: fmt.Sprintf("a pack of %s, of which %d can be checked beyond a digest", report.Count(len(p.Entries), "file"), len(m.files)),
	}
	for _, f := range contents.Findings {
		file.Findings = append(file.Findings, f.At(filepath.Join(where, f.Path), 0))
	}
	slices.SortFunc(m.files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	for _, member := range m.files {
		member.Pack = file
	}
	file.settlePack(v, m.files, opts)
	file.Findings = append(file.Findings, m.unchecked(where)...)
	checkReportInputs(p.Entries, m.files)
	return append([]*File{file}, m.files...), nil
}

// settlePack extends the signature to the members, if the manifest holds them all.
func (file *File) settlePack(v *voucher, members []*File, opts Options) {
	authentic := v.finding(file.Path)
	switch {
	case authentic.Status == finding.Pass && finding.Overall(file.Findings) != finding.Pass:
		authentic = finding.Failed(authenticity, attest.FileChanged, "the pack is not what %s signed", v.signer()).At(file.Path, 0)
	case authentic.Status == finding.Pass:
		authentic.Message, file.Signer = "every file in the pack is exactly what was signed by "+v.signer(), v.signer()
		for _, m := range members {
			vouch(m.Findings, "packed and signed by "+v.signer())
		}
	case authentic.Advisory && len(opts.Expect) > 0:
		authentic.Advisory = false
		authentic.Details = append(authentic.Details, "a head vouches for a chain, not for the pack that holds it")
	}
	file.Findings = append([]finding.Finding{authentic}, file.Findings...)
}

// member opens the signature of a file in a pack. The pack's covers the file, so
// one of its own is not demanded, and may be someone else's; but one by a trusted
// signer must hold.
func (t Trust) member(p *pack.Pack, where, name string) *input {
	in := &input{path: filepath.Join(where, name), voucher: new(voucher)}
	if bundle, ok := p.File(name + attest.Suffix); ok {
		if v := t.open(in.path+attest.Suffix, bundle, true); v.holds() || v.rejection != nil && v.rejection.Reason != attest.OtherSigner {
			in.voucher = v
		}
	}
	return in
}

// checkReportInputs finds reports that are about another version of a file in the
// pack. A report gives paths as they were typed, so base names are compared.
func checkReportInputs(entries []pack.Entry, members []*File) {
	packed := map[string][]string{}
	for _, e := range entries {
		packed[path.Base(e.Name)] = append(packed[path.Base(e.Name)], e.SHA256)
	}
	for _, m := range members {
		if m.Kind == chainName {
			packed[filepath.Base(m.Path)] = append(packed[filepath.Base(m.Path)], m.Inputs[0].Digest)
		}
	}
	for _, m := range members {
		detail, _ := m.Detail.(ReportDetail)
		same := map[string]bool{}
		for _, in := range detail.Inputs {
			if name := path.Base(strings.ReplaceAll(in.Path, `\`, "/")); packed[name] != nil && name != filepath.Base(m.Path) {
				same[name] = same[name] || slices.Contains(packed[name], in.Digest)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(same)) {
			f := finding.Passed("inputs", "the report is about the %s in this pack", name)
			if !same[name] {
				f = finding.Undecided("inputs", "report_stale", "the report is about another %s than the one in this pack", name)
			}
			m.Findings = append(m.Findings, f.At(m.Path, 0))
		}
	}
}
