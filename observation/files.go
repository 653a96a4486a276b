package observation

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"receipts/internal/files"
	"receipts/report"
)

// Files says where to find bundles and their policy.
type Files struct {
	Scope *files.Scope
	Open  func(path string) (*os.File, error) // as Scope.Open, but it may know "-"

	Bundles string // a file, or a folder whose *.json files are bundles
	Policy  string // optional
}

// folderData is the data of a report on a folder.
type folderData struct {
	Bundles map[string]any `json:"bundles"`
	Skipped []string       `json:"skipped"`
}

// Report checks the bundles, in parallel. It also returns the inputs that were
// rejected. An error means that a file could not be read at all.
func (f Files) Report() (*report.Report, []*Rejection, error) {
	policy, inputs, err := f.readPolicy()
	rejection, isRejection := errors.AsType[*Rejection](err)
	if err != nil && !isRejection {
		return nil, nil, err
	}
	paths, skipped, folder, err := f.find()
	if err != nil {
		return nil, nil, err
	}
	r := &report.Report{Command: "observe", Inputs: inputs}
	if rejection != nil {
		result := rejected(f.Policy, rejection)
		r.Findings, r.Data = result.Findings, result.data()
		return r, []*Rejection{rejection}, nil
	}
	results, read, err := f.checkAll(paths, policy)
	if err != nil {
		return nil, nil, err
	}
	r.Inputs = append(read, r.Inputs...)
	if folder {
		describeFolder(r, paths, skipped, results)
	} else {
		r.Findings, r.Data, r.Sections = results[0].Findings, results[0].data(), results[0].sections()
	}
	var rejections []*Rejection
	for _, result := range results {
		if result.Rejection != nil {
			rejections = append(rejections, result.Rejection)
		}
	}
	return r, rejections, nil
}

func (f Files) readPolicy() (policy *Policy, _ []report.Input, _ error) {
	if f.Policy == "" {
		return nil, nil, nil
	}
	input, err := f.read(f.Policy, func(r io.Reader) (err error) {
		policy, err = ReadPolicy(r)
		return err
	})
	return policy, []report.Input{input}, err
}

// read gives a file to use, and takes the digest of all of it.
func (f Files) read(path string, use func(io.Reader) error) (report.Input, error) {
	file, err := f.Open(path)
	if err != nil {
		return report.Input{}, err
	}
	defer file.Close()
	tooLarge := files.TooLarge(path, MaxBytes)
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return report.Input{}, tooLarge
	}
	sum, limited := sha256.New(), &io.LimitedReader{R: file, N: MaxBytes + 1}
	err = use(io.TeeReader(limited, sum))
	if _, err := io.Copy(sum, limited); err != nil {
		return report.Input{}, err
	}
	if limited.N == 0 {
		return report.Input{}, tooLarge
	}
	return report.Input{Path: path, Digest: fmt.Sprintf("%x", sum.Sum(nil))}, err
}

// find lists the bundles, and the files in a folder that are not taken for one.
func (f Files) find() (bundles, skipped []string, folder bool, err error) {
	if info, _ := f.Scope.Stat(f.Bundles); f.Bundles == "-" || info == nil || !info.IsDir() {
		return []string{f.Bundles}, nil, false, nil // opening it will report any fault
	}
	paths, err := f.Scope.Walk(f.Bundles)
	if err != nil {
		return nil, nil, true, err
	}
	policy, _ := f.Scope.Stat(f.Policy)
	for _, path := range paths {
		switch info, _ := f.Scope.Stat(path); {
		case info != nil && policy != nil && os.SameFile(info, policy):
		case !strings.EqualFold(filepath.Ext(path), ".json"), info != nil && !info.Mode().IsRegular():
			skipped = append(skipped, path)
		default:
			bundles = append(bundles, path)
		}
	}
	if len(bundles) == 0 {
		err = fmt.Errorf("%s: no *.json bundle is in this folder", f.Bundles)
	}
	return bundles, skipped, true, err
}

func (f Files) checkAll(paths []string, policy *Policy) ([]Result, []report.Input, error) {
	results, inputs, faults := make([]Result, len(paths)), make([]report.Input, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			inputs[i], faults[i] = f.read(path, func(r io.Reader) (err error) {
				results[i], err = Check(path, r, policy)
				return err
			})
			return nil
		})
	}
	_ = group.Wait() // faults are kept in order, so that the same one is always reported
	return results, inputs, cmp.Or(faults...)
}

func (r Result) data() any {
	if r.Rejection != nil {
		return map[string]any{"rejected": r.Rejection}
	}
	return r.Observations
}

const caution = "There is no overall verdict, and a PASS grants nothing."

func (r Result) sections() []report.Section {
	o := r.Observations
	if o == nil {
		return nil
	}
	rows := [][]string{
		{"run", fmt.Sprintf("%s, %s evidence", o.Journey.Run, o.EvidenceClass)},
		{"outcome", o.Outcome},
		{"cancellation", o.Cancellation},
		{"cost", fmt.Sprintf("%d charged or reserved in %s, %d at the peak", o.Charged, report.Count(len(o.Attempts), "attempt"), o.Peak)},
		{"wall-clock bound", o.WallClockBound},
	}
	if len(o.Verdicts) > 0 {
		rows = append(rows, []string{"assessed as", strings.Join(o.Verdicts, ", ")})
	}
	if len(o.Cleanup) > 0 {
		rows = append(rows, []string{"cleanup", strings.Join(o.Cleanup, ", ")})
	}
	return []report.Section{{Title: report.Count(o.Records, "record") + ". " + caution, Rows: rows}}
}

func describeFolder(r *report.Report, paths, skipped []string, results []Result) {
	data := folderData{Bundles: map[string]any{}, Skipped: skipped}
	table := report.Section{Title: report.Count(len(paths), "bundle") + ". " + caution, Header: []string{"bundle", "outcome", "cancellation", "cost"}}
	if len(skipped) > 0 {
		table.Lines = []string{"skipped, as not *.json files: " + some(skipped)}
	}
	for i, result := range results {
		for _, f := range result.Findings {
			r.Findings = append(r.Findings, f.At(paths[i], f.Line))
		}
		data.Bundles[paths[i]] = result.data()
		row := []string{paths[i], "rejected"}
		if o := result.Observations; o != nil {
			row = []string{paths[i], o.Outcome, o.Cancellation, strconv.FormatInt(o.Charged, 10)}
		}
		table.Rows = append(table.Rows, row)
	}
	r.Data, r.Sections = data, []report.Section{table}
}
