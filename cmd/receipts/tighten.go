package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"receipts/authority"
	"receipts/finding"
	"receipts/internal/headroom"
	"receipts/replay"
	"receipts/report"
	"receipts/tighten"
)

type tightenFlags struct {
	*sandbox
	policy, grants, proposal string
	grantDenied              bool
	opts                     replay.Options
}

func (a *app) tightenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tighten CHAIN|LOG|FOLDER...",
		Short: "List what was granted and never used, and propose less",
		Long: `List what a policy or a grants file grants and some runs never used, and propose
a tighter file. With neither, draft an enforcing policy from the allowed traffic.

A tighter policy is proven to add no reach, and to let the recorded traffic
through, before it is written. Each file is one run. Rare jobs may need more than
the runs show.`,
		Example: `  receipts tighten fixtures/tighten/runs --policy fixtures/tighten/policy.yaml --out tighter.yaml
  receipts tighten fixtures/tighten/runs --out draft.yaml
  receipts tighten fixtures/tighten/sessions --grants fixtures/tighten/grants.yaml --format csv`,
		Args: cobra.MinimumNArgs(1),
	}
	f := &tightenFlags{sandbox: a.sandboxFlags(cmd, true)}
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "", "the `POLICY` that was in force")
	flags.StringVar(&f.grants, "grants", "", "the grants `FILE` that the agents held")
	flags.StringVar(&f.proposal, "out", "", "write the proposed policy or grants to `FILE`")
	flags.BoolVar(&f.grantDenied, "grant-denied", false, "let a draft grant the traffic that a policy denied, too")
	flags.Var(timeFlag{&f.opts.Window.Since}, "since", "count only what happened at or after this time")
	flags.Var(timeFlag{&f.opts.Window.Until}, "until", "count only what happened before this time")
	fromFlag(cmd, &f.opts.From)
	a.formatFlag(cmd, "csv")
	a.forceFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("policy", "grants", "grant-denied")
	cmd.MarkFlagsMutuallyExclusive("grants", "no-binary-identity")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := f.check(); err != nil {
			return usageError(cmd, err)
		}
		p, err := f.propose(paths)
		if err != nil {
			return err
		}
		if f.proposal != "" && p.YAML != nil {
			if err := a.scope.WriteFile(f.proposal, p.YAML, 0o644, a.force); err != nil {
				return err
			}
			p.Out = f.proposal
		}
		if a.format == "csv" {
			return f.finishCSV(p)
		}
		return a.finish(p.Report(f.inputs))
	}
	return cmd
}

func (f *tightenFlags) check() error {
	switch w := f.opts.Window; {
	case f.proposal == "-":
		return errors.New("--out needs a file: the report goes to standard output")
	case f.providerFiles != nil && f.policy == "":
		return errors.New("--provider goes with --policy")
	case !w.Until.IsZero() && w.Until.Before(w.Since):
		return errors.New("--until is before --since")
	case f.proposal != "":
		return f.checkOutput(f.proposal)
	}
	return nil
}

func (f *tightenFlags) propose(paths []string) (*tighten.Proposal, error) {
	switch {
	case f.grants != "":
		return f.tightenGrants(paths)
	case f.policy != "":
		return f.tightenPolicy(paths)
	}
	traffic, err := f.traffic(paths, f.opts)
	if err != nil {
		return nil, err
	}
	return tighten.Draft(traffic, f.opts.Window, f.grantDenied)
}

func (f *tightenFlags) tightenPolicy(paths []string) (*tighten.Proposal, error) {
	policies, err := f.load(f.policy)
	if err != nil {
		return nil, err
	}
	subject := tighten.Subject{Data: f.texts[0], Written: policies[0], Providers: f.providers}
	traffic, err := f.traffic(paths, f.opts, subject.Enforced())
	if err != nil {
		return nil, err
	}
	return tighten.Policy(subject, traffic, f.opts.Window)
}

func (f *tightenFlags) tightenGrants(paths []string) (*tighten.Proposal, error) {
	data, input, err := f.read(f.grants, authority.MaxFile)
	if err != nil {
		return nil, err
	}
	sources, err := f.sources(paths)
	if err != nil {
		return nil, err
	}
	f.inputs = append(f.inputs, input)
	headroom.Widen(64 << 20)
	defer f.progress("auditing")()
	return tighten.Grants(f.grants, data, sources, f.opts.From, f.opts.Window)
}

// finishCSV writes the rows, and on standard error what a table has no place for.
func (f *tightenFlags) finishCSV(p *tighten.Proposal) error {
	findings := p.Findings()
	f.exit = exitCode(findings)
	for _, found := range findings {
		if found.Status != finding.Pass {
			fmt.Fprintln(os.Stderr, "receipts:", found.Status, report.Plain(report.Place(found)+found.Message))
		}
	}
	if p.Damage != nil {
		return nil
	}
	if p.Unused == nil {
		fmt.Fprintln(os.Stderr, "receipts:", report.Plain(p.Activity()), tighten.Caution)
	}
	return f.write(p.CSV)
}
