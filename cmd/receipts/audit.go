package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"receipts/authority"
	"receipts/authority/drift"
	"receipts/authority/importer"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/headroom"
	"receipts/report"
	"receipts/verify"
)

type auditFlags struct {
	grants, baseline []string
	from, requests   string
	printRules       bool
	trust            func() (verify.Trust, error)
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit CHAIN|LOG|FOLDER...",
		Short: "Hold an agent's recorded actions to its grants",
		Long: `Hold an agent's recorded actions to its grants, or to the built-in rules.

Everything given is one run. A broken rule is a FAIL, even if the action was
blocked. What needs review, or cannot be told from the record, is UNKNOWN.

--grants also takes a RuntimeVerify policy, a segurai grants export, portcullis
profiles, or agent-authority's missions, leases, revocations and approvals. With
--key, each of those files and each warrant in the run must be signed, and a
chain that has a signature is held to it.`,
		Example: `  receipts audit fixtures/audit/session.jsonl  # exit 1
  receipts audit fixtures/audit/cleanup.jsonl --grants fixtures/audit/grants.yaml  # exit 1
  receipts audit fixtures/delegation/spans.otlp.json --key fixtures/delegation/org.pub
  receipts audit fixtures/delegation/drifted.jsonl --baseline fixtures/delegation/good-runs  # exit 3
  receipts audit --print-rules`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if f.printRules == (len(paths) > 0) || f.printRules && f.grants != nil {
				return usageError(cmd, errors.New("give a run to audit, or --print-rules alone"))
			}
			if f.printRules {
				return a.write(func(w io.Writer) error {
					_, err := io.WriteString(w, authority.BuiltinRules)
					return err
				})
			}
			r, err := a.audit(paths, f)
			if err != nil {
				return err
			}
			return a.finish(r)
		},
	}
	cmd.Flags().StringArrayVar(&f.grants, "grants", nil, "use the grants `FILE` in place of the built-in rules (repeatable for agent-authority's files)")
	cmd.Flags().StringArrayVar(&f.baseline, "baseline", nil, "test for drift from the known-good runs in `FOLDER` (or a file; repeatable)")
	cmd.Flags().StringVar(&f.requests, "requests", "", "agent-authority: the `FILE` of requests that its receipts are for")
	f.trust = a.trustFlags(cmd)
	cmd.Flags().BoolVar(&f.printRules, "print-rules", false, "print the built-in rules, which are a grants file")
	fromFlag(cmd, &f.from)
	a.reportFlags(cmd)
	return cmd
}

func (a *app) audit(paths []string, f auditFlags) (*report.Report, error) {
	opts := importer.Options{From: f.from}
	sources, err := a.sources(paths)
	if err != nil {
		return nil, err
	}
	files, inputs, err := a.signedInputs(f, sources, &opts)
	if err != nil || finding.Overall(opts.Signatures) == finding.Fail { // what is not trusted is not audited
		return &report.Report{Command: "audit", Inputs: append(opts.SignedChains, inputs...), Findings: opts.Signatures}, err
	}
	grants, err := importer.Load(files...)
	if err != nil {
		return nil, err
	}
	if opts.Baseline, err = a.sources(f.baseline); err != nil {
		return nil, err
	} else if f.baseline != nil && opts.Baseline == nil {
		return nil, drift.ErrNothingToLearn
	}
	if f.requests != "" {
		data, input, err := a.read(f.requests, importer.MaxRequests)
		if err != nil {
			return nil, err
		}
		opts.Requests, inputs = &importer.File{Name: f.requests, Data: data}, append(inputs, input)
	}
	headroom.Widen(64 << 20)
	defer a.progress("auditing")()
	r, err := grants.Audit(sources, opts)
	if err != nil {
		return nil, err
	}
	r.Inputs = append(r.Inputs, inputs...)
	return r, nil
}

// signedInputs reads the grants files, and notes in opts whom the caller trusts,
// and who signed those files and the run's chains.
func (a *app) signedInputs(f auditFlags, sources []ingest.Source, opts *importer.Options) (files []importer.File, inputs []report.Input, err error) {
	trust, err := f.trust()
	if err != nil {
		return nil, nil, err
	}
	if err := opts.Trust(trust.Trust); err != nil {
		return nil, nil, err
	}
	for _, path := range f.grants {
		data, input, err := a.read(path, authority.MaxFile)
		if err != nil {
			return nil, nil, err
		}
		files, inputs = append(files, importer.File{Name: path, Data: data}), append(inputs, input)
		if trust.Given() || trust.Bundle != "" {
			signature, err := trust.File(a.scope, path, data)
			if err != nil {
				return nil, nil, err
			}
			opts.Signatures = append(opts.Signatures, signature)
		}
	}
	if opts.SignedGrants = files != nil && trust.Given(); opts.SignedGrants {
		trust.Bundle = "" // it was the grants file's
	}
	chains, signatures, err := trust.SignedChains(a.scope, sources)
	opts.SignedChains, opts.Signatures = chains, append(opts.Signatures, signatures...)
	return files, inputs, err
}

func grantsFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "grants", "", "use the grants `FILE` in place of the built-in rules")
}

// grants loads the file that --grants names, or the built-in rules.
func (a *app) grants(path string) (*authority.Set, []report.Input, error) {
	if path == "" {
		return authority.Builtin(), nil, nil
	}
	data, input, err := a.read(path, authority.MaxFile)
	if err != nil {
		return nil, nil, err
	}
	grants, err := importer.Load(importer.File{Name: path, Data: data})
	if err != nil {
		return nil, nil, err
	}
	set, err := grants.ForCheck()
	return set, []report.Input{input}, err
}
