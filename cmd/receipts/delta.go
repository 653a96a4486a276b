package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"receipts/chain"
	"receipts/policy"
	"receipts/reachdelta"
	"receipts/replay"
	"receipts/report"
	"receipts/verify"
)

type deltaFlags struct {
	*sandbox
	gate                            reachdelta.Gate
	proverFindings, runs            []string
	proverReport, accept, approvals string
	expect                          []chain.Head
	trust                           func() (verify.Trust, error)
}

func (a *app) deltaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delta BEFORE AFTER",
		Short: "List what a policy change adds and removes, and gate it",
		Long: `List everything that a policy change adds and removes, each with a request that
proves it, and decide whether the change needs review.

The gate is ALLOW_ELIGIBLE only if neither receipts nor OpenShell's prover finds a
risk. Exit 1 means that one of them did; exit 3, that something is undecided.`,
		Example: `  receipts delta fixtures/delta/before.yaml fixtures/delta/after.yaml --credentials fixtures/delta/credentials.yaml --prover-findings ''  # exit 1
  receipts delta fixtures/delta/after.yaml fixtures/delta/before.yaml --single-witness`,
		Args: cobra.ExactArgs(2),
	}
	f := &deltaFlags{sandbox: a.sandboxFlags(cmd, true), trust: a.trustFlags(cmd)}
	f.credentialsFlag(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.proverFindings, "prover-findings", nil, "the `CATEGORIES` that the prover found; '' for none")
	flags.StringVar(&f.proverReport, "prover-report", "", "the `FILE` that holds the prover's text or boundary JSON")
	flags.BoolVar(&f.gate.SingleWitness, "single-witness", false, "there is no prover; let a clean result pass without one")
	flags.BoolVar(&f.gate.NoNewReach, "no-new-reach", false, "make any added reach a finding")
	flags.StringVar(&f.accept, "accept", "", "the `FILE` of accepted risks")
	flags.StringVar(&f.approvals, "approvals", "", "honour an approval in this `CHAIN`, pinned by --expect or --key")
	flags.StringArrayVar(&f.runs, "runs", nil, "mark each removed reach that this `CHAIN`, log or folder used (repeatable)")
	flags.Var(headsFlag{&f.expect}, "expect", "the head of the chain of approvals")
	flags.Var(timeFlag{&f.gate.At}, "at", "when expiry is judged (default: now)")
	a.reportFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("prover-findings", "prover-report", "single-witness")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if flags.Changed("prover-findings") {
			f.gate.Prover = reachdelta.ProverFindings(f.proverFindings)
		}
		policies, err := f.load(paths...)
		if err != nil {
			return err
		}
		if err := errors.Join(f.readGate(), f.readApprovals()); err != nil {
			return err
		}
		f.gate.CredentialsKnown = f.credentialsFile != "" || f.providers != nil || policies[1].Kind == policy.Simplified
		before, after := f.enforced(policies[0]), f.enforced(policies[1])
		delta := reachdelta.Compare(before, after, reachdelta.Options{Credentialed: f.credentialed})
		verdict := f.gate.Judge(delta)
		if f.runs != nil {
			traffic, err := f.traffic(f.runs, replay.Options{}, before, after)
			if err != nil {
				return err
			}
			replay.MarkUsed(verdict, traffic, before, after)
			f.inputs = append(f.inputs, traffic.Inputs...)
		}
		return a.finish(verdict.Report(f.inputs))
	}
	return cmd
}

func (f *deltaFlags) readGate() (err error) {
	if f.gate.At.IsZero() && f.accept+f.approvals != "" {
		f.gate.At = time.Now().UTC().Truncate(time.Second)
	}
	if f.proverReport != "" {
		data, _, err := f.input(f.proverReport)
		if err != nil {
			return err
		}
		f.gate.Prover = reachdelta.ReadProver(data)
	}
	if f.accept != "" {
		f.gate.Accepted, _, err = f.loadFile(f.accept, reachdelta.LoadAccepted)
	}
	return err
}

func (f *deltaFlags) readApprovals() error {
	trust, err := f.trust()
	switch {
	case err != nil:
		return err
	case f.approvals == "" && (f.expect != nil || trust.Keys != nil || trust.Identity != nil || trust.Bundle != ""):
		return errors.New("a head or a signer pins the chain of --approvals, which was not given")
	case f.approvals == "":
		return nil
	}
	in, err := f.open(f.approvals)
	if err != nil {
		return err
	}
	defer in.Close()
	approvals := &reachdelta.Approvals{Binding: f.binding, Path: f.approvals, Heads: f.expect}
	if approvals.Chain, err = trust.Chain(f.scope, in, chain.Options{Name: f.approvals, Expect: f.expect, Visit: approvals.Visit}); err != nil {
		return err
	}
	f.gate.Approvals, f.inputs = approvals, append(f.inputs, report.Input{Path: f.approvals, Digest: approvals.Chain.Head.Root.String()})
	return nil
}
