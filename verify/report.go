package verify

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"receipts/attest"
	"receipts/event"
	"receipts/finding"
	"receipts/internal/strictjson"
	"receipts/report"
)

var reportKind = kind{reportName, hasSchema("receipts.report/"), checkReport}

const maxReport = 32 << 20

// ReportDetail is File.Detail for a saved report. What the report found is no
// finding here: a true record of a failure is good evidence.
type ReportDetail struct {
	Command string                 `json:"command"`
	Verdict finding.Status         `json:"verdict"` // as its own exit code had it
	Counts  map[finding.Status]int `json:"status_counts"`
	Inputs  []report.Input         `json:"inputs"`
}

func checkReport(in *input, opts Options) (*File, error) {
	v := in.voucher
	v.demand(attest.File)
	v.refuseDisguise(in.path)
	r := v.hashing(in)
	content, err := io.ReadAll(io.LimitReader(r, maxReport+1))
	if err == nil {
		err = v.cover(r)
	}
	if err != nil {
		return nil, err
	}
	file := &File{Inputs: []report.Input{{Path: in.path, Digest: v.digest()}}, Summary: "a damaged report"}
	format := finding.Passed("format", "a well-formed report")
	if len(content) > maxReport {
		format = finding.Undecided("format", "report_too_large", "the report is larger than the limit of %d MiB, so its form was not checked", maxReport>>20)
		file.Summary = "a report too large to read"
	} else if detail, err := parseReport(content); err != nil {
		format = finding.Failed("format", "report_malformed", "not a well-formed report: %v", err)
	} else {
		if opts.Watcher != nil {
			opts.Watcher.Report(file, content)
		}
		file.Detail, file.Summary = detail, fmt.Sprintf("a report of %.80s, which records %s", detail.Command, detail.tally())
		if detail.Verdict != finding.Pass {
			format.Details = []string{fmt.Sprintf("its own verdict is %s, which this check leaves out: only the record is checked", detail.Verdict)}
		}
	}
	authentic := v.finding(in.path)
	authentic.Advisory = authentic.Advisory && len(opts.Expect) == 0 // a head says nothing of a report
	file.Findings = []finding.Finding{format.At(in.path, 0), authentic}
	return file, nil
}

func (d ReportDetail) tally() string {
	var counts []string
	for _, status := range report.Statuses {
		if n := d.Counts[status]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", status))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no findings")
}

// parseReport checks each input and finding as it is decoded, and keeps only the
// status, so that a long list of empty ones cannot fill memory.
func parseReport(content []byte) (ReportDetail, error) {
	var saved struct {
		Schema   string         `json:"schema"`
		Command  string         `json:"command"`
		Inputs   []savedInput   `json:"inputs"`
		Findings []savedFinding `json:"findings"`
		Data     jsontext.Value `json:"data"`
	}
	switch err := strictjson.UnmarshalClosed(content, &saved); {
	case err != nil:
		return ReportDetail{}, err
	case saved.Schema != report.Schema:
		return ReportDetail{}, fmt.Errorf("its schema is %.40q, not %s", saved.Schema, report.Schema)
	case saved.Command == "" || saved.Inputs == nil || saved.Findings == nil || saved.Data.Kind() != '{':
		return ReportDetail{}, errors.New("it needs a command, inputs, findings and data")
	}
	detail := ReportDetail{Command: saved.Command, Verdict: finding.Pass, Counts: map[finding.Status]int{}}
	for _, in := range saved.Inputs {
		detail.Inputs = append(detail.Inputs, report.Input(in))
	}
	for _, f := range saved.Findings {
		detail.Counts[f.Status]++
		detail.Verdict = finding.Overall([]finding.Finding{{Status: detail.Verdict}, {Status: f.Status, Advisory: f.Advisory}})
	}
	return detail, nil
}

type savedInput report.Input

func (s *savedInput) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(d, (*report.Input)(s), json.RejectUnknownMembers(false)); err != nil || event.IsDigest(s.Digest) {
		return err
	}
	return errors.New("an input has no SHA-256 digest")
}

type savedFinding struct {
	Check    string         `json:"check"`
	Status   finding.Status `json:"status"`
	Advisory bool           `json:"advisory"`
}

func (s *savedFinding) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields savedFinding // without this method
	if err := json.UnmarshalDecode(d, (*fields)(s), json.RejectUnknownMembers(false)); err != nil || s.Check != "" && slices.Contains(report.Statuses, s.Status) {
		return err
	}
	return errors.New("a finding has no check, or no known status")
}

// adverseReports lists the reports whose own verdict is not PASS.
func (r *Result) adverseReports() (lines []string) {
	for _, f := range r.Files {
		if detail, ok := f.Detail.(ReportDetail); ok && detail.Verdict != finding.Pass {
			lines = append(lines, fmt.Sprintf("%s: %s", f.Path, detail.Verdict))
		}
	}
	return lines
}
