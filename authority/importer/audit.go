package importer

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"receipts/attest"
	"receipts/authority"
	"receipts/authority/drift"
	"receipts/authority/mission"
	"receipts/authority/portcullis"
	"receipts/authority/runtimeverify"
	"receipts/authority/segurai"
	"receipts/event"
	"receipts/finding"
	"receipts/foreign"
	"receipts/ingest"
	"receipts/ingest/toolcall"
	"receipts/internal/files"
	"receipts/report"
)

// Options are what an audit takes besides the run and its grants.
type Options struct {
	From     string          // the logs' format, or empty
	Baseline []ingest.Source // known-good runs, if drift is to be tested
	Requests *File           // of agent-authority, whose receipts hold only their hashes

	Signatures   []finding.Finding // of the grants files and of SignedChains
	SignedGrants bool
	SignedChains []report.Input

	demands bool // the caller named a signer
	keys    []ed25519.PublicKey
}

// Trust demands that the run's warrants be signed by one of the caller's keys.
func (o *Options) Trust(t attest.Trust) error {
	o.demands = t.Given()
	for _, file := range t.Keys {
		keys, err := foreign.ParseKeys(file.Data)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		for _, key := range keys {
			o.keys = append(o.keys, key.PublicKey)
		}
	}
	return nil
}

// Audit holds a run to the grants, and to the warrants, leases and profiles in the run itself.
func (g *Grants) Audit(sources []ingest.Source, opts Options) (*report.Report, error) {
	sources, err := withRequests(sources, opts.Requests)
	if err != nil {
		return nil, err
	}
	warrants := segurai.NewRun(opts.keys, opts.demands)
	warrants.ReadAhead(sources, opts.From)
	watchers := []authority.Watcher{
		warrants, mission.NewRun(&g.missions), portcullis.NewRun(g.Set), &runtimeverify.Run{Policy: g.system == "runtimeverify"},
		new(authority.Observer), &gaps{system: g.system, opts: &opts, warrants: warrants},
	}
	var learnt []report.Input
	if opts.Baseline != nil {
		model, inputs, damage, err := drift.Learn(opts.Baseline, opts.From)
		if err != nil || len(damage) > 0 {
			return &report.Report{Command: "audit", Inputs: inputs, Findings: damage}, err
		}
		watchers, learnt = append(watchers, drift.NewRun(model)), inputs
	}
	r, err := authority.Run(sources, opts.From, g.Set, watchers...)
	if err != nil {
		return nil, err
	}
	for _, signed := range opts.SignedChains {
		if !slices.Contains(r.Inputs, signed) {
			return nil, fmt.Errorf("%s: it changed after its signature was checked, or was not read as a chain", signed.Path)
		}
	}
	r.Inputs = append(r.Inputs, learnt...)
	return r, nil
}

// gaps reports what could not be checked for want of a policy or a signature.
type gaps struct {
	system   string
	opts     *Options
	warrants *segurai.Run

	verdicts, unwarranted int
}

func (g *gaps) Watch(j *authority.Judgement) {
	system := j.Fields.Get(toolcall.System)
	if (system == "runtimeverify" || system == "agent-authority") && system != g.system && j.Fields.Get(toolcall.Verdict) != "" {
		g.verdicts++
	}
	if j.Steps != nil && system != "segurai" && !slices.ContainsFunc(g.opts.SignedChains, func(c report.Input) bool { return c.Path == j.Input }) {
		g.unwarranted++
	}
}

func (g *gaps) Finish(r *authority.Result) {
	r.Findings = append(r.Findings, g.opts.Signatures...)
	if g.verdicts > 0 {
		r.Findings = append(r.Findings, finding.Finding{Check: authority.CheckVerdict, Status: finding.NotApplicable, Reasons: []string{"no_policy"},
			Message: report.Count(g.verdicts, "recorded verdict") + " not recomputed: give the mission or policy with --grants"})
	}
	switch {
	case !g.opts.demands || g.opts.SignedGrants:
	case !g.warrants.Checked() && g.opts.SignedChains == nil:
		r.Findings = append(r.Findings, finding.Failed(segurai.CheckAuthenticity, "signature_missing",
			"a signer was named, but there is no grants file, no warrant and no signed chain"))
	case g.unwarranted > 0:
		r.Findings = append(r.Findings, finding.Undecided(segurai.CheckWarrant, "no_warrant", "no signed warrant or chain covers %s", report.Count(g.unwarranted, "action")))
	}
}

// withRequests ties agent-authority's receipts to their requests: those given, or
// else a requests.jsonl in a folder of the run. Its daemon saves each receipt under
// a random name, so they are also put in the order in which they were decided.
func withRequests(sources []ingest.Source, requests *File) ([]ingest.Source, error) {
	isReceipt := func(src ingest.Source) bool {
		return strings.HasPrefix(filepath.Base(src.Name), "receipt_") && strings.HasSuffix(src.Name, ".json")
	}
	beside := slices.IndexFunc(sources, func(src ingest.Source) bool { return src.Found && filepath.Base(src.Name) == "requests.jsonl" })
	var err error
	if requests == nil && beside >= 0 && slices.ContainsFunc(sources, isReceipt) {
		if requests, err = read(sources[beside]); err != nil {
			return nil, err
		}
	}
	var known *foreign.Requests
	if requests != nil {
		if known, err = foreign.ReadRequests(bytes.NewReader(requests.Data)); err != nil {
			return nil, fmt.Errorf("%s: %w", requests.Name, err)
		}
	}
	var others, receipts []ingest.Source
	for _, src := range sources {
		if src.Trust.Requests, src.Trust.Unsealed = known, true; isReceipt(src) && src.Stat != nil {
			receipts = append(receipts, src)
		} else {
			others = append(others, src)
		}
	}
	return append(others, inOrder(receipts, requests)...), nil
}

func read(src ingest.Source) (*File, error) {
	f, err := src.Open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := files.ReadAll(f, src.Name, MaxRequests)
	return &File{src.Name, data}, err
}

// MaxRequests is the largest file of agent-authority's requests, in bytes.
const MaxRequests = 32 << 20

// inOrder sorts receipts by time, and within one millisecond as their requests are listed.
func inOrder(receipts []ingest.Source, requests *File) []ingest.Source {
	// What cannot be read here is reported when the audit reads it.
	listed := map[string]int{}
	if requests != nil {
		_, _ = ingest.Events(ingest.Reader(requests.Name, bytes.NewReader(requests.Data)), foreign.RequestLog.Name, func(seq int, e *event.Event) error {
			listed[e.Call] = seq
			return nil
		})
	}
	first := map[string]event.Event{}
	for _, src := range receipts {
		_, _ = ingest.Events(src, "", func(_ int, e *event.Event) error {
			first[src.Name] = event.Event{Time: e.Time, Call: e.Call}
			return io.EOF
		})
	}
	slices.SortStableFunc(receipts, func(a, b ingest.Source) int {
		x, y := first[a.Name], first[b.Name]
		early, _ := x.When()
		late, _ := y.When()
		return cmp.Or(early.Compare(late), cmp.Compare(listed[x.Call], listed[y.Call]))
	})
	return receipts
}
