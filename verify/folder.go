package verify

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"receipts/attest"
	"receipts/attest/pack"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/files"
	"receipts/report"
)

func (r *Result) addFolder(scope *files.Scope, dir string, opts Options) error {
	if pack.IsFolder(scope, dir) {
		return r.addPackFolder(scope, dir, opts)
	}
	if opts.Bundle != "" {
		return fmt.Errorf("%s: --bundle is the signature of one file or pack, and this folder is no pack", dir)
	}
	found, err := ingest.Find(scope, dir)
	if err != nil {
		return err
	}
	before, ignored := len(r.Files), len(r.Ignored)
	packs, rest := splitPacks(found)
	for _, dir := range packs {
		if err := r.addPackFolder(scope, dir, opts); err != nil {
			return err
		}
	}
	for _, path := range rest {
		if err := r.addFile(scope, scope.Open, path, opts, false); errors.Is(err, errUnrecognised) {
			r.Ignored = append(r.Ignored, path)
		} else if err != nil {
			return err
		}
	}
	if len(r.Files) == before {
		return fmt.Errorf("%s: nothing to check: no file in it is a receipt chain or other evidence", dir)
	}
	if len(rest) > 0 && opts.Given() {
		r.notes = append(r.notes, dir+": is no pack, so a file taken out of it would go unseen")
	}
	// It may be a pack that has lost its manifest, so the signatures that hold
	// must not seem to speak for the whole folder.
	if loose := r.Ignored[ignored:]; len(loose) > 0 && slices.ContainsFunc(r.Files[before:], func(f *File) bool { return f.Signer != "" }) {
		f := finding.Undecided("files", "file_unsigned", "no signature covers %s", report.Count(len(loose), "file")).At(dir, 0)
		f.Details = loose[:min(len(loose), 20)]
		r.findings = append(r.findings, f)
	}
	return nil
}

// splitPacks picks out the signed packs among a folder's files, which come
// nearest the top first. It drops each bundle that is checked with its file.
func splitPacks(found []ingest.Source) (packs, rest []string) {
	inPack := func(path string) bool {
		return slices.ContainsFunc(packs, func(dir string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) })
	}
	exists := map[string]bool{}
	for _, f := range found {
		if exists[f.Name] = true; filepath.Base(f.Name) == pack.Signature && !inPack(f.Name) {
			packs = append(packs, filepath.Dir(f.Name))
		}
	}
	for _, f := range found {
		if signed, isBundle := strings.CutSuffix(f.Name, attest.Suffix); !inPack(f.Name) && (!isBundle || !exists[signed]) {
			rest = append(rest, f.Name)
		}
	}
	return packs, rest
}

func (r *Result) addPackFolder(scope *files.Scope, dir string, opts Options) error {
	v := new(voucher)
	if opts.Bundle != "" {
		var err error
		if v, err = opts.find(scope, dir); err != nil {
			return err
		}
	}
	checked, err := checkPack(pack.Folder(scope, dir), noLimit, dir, v, opts)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	r.Files = append(r.Files, checked...)
	return nil
}
