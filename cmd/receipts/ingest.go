package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"receipts/chain"
	"receipts/ingest"
	"receipts/ingest/openshell"
	"receipts/internal/headroom"
)

type ingestFlags struct {
	ingest.Options
	out, policy    string
	append, follow bool
	keys           []string
	foreign        foreignFlags
}

func (a *app) ingestCommand() *cobra.Command {
	var f ingestFlags
	cmd := &cobra.Command{
		Use:     "ingest LOG|FOLDER... --out CHAIN",
		Aliases: []string{"ingest-log"},
		Short:   "Turn logs into a sealed chain of receipts",
		Long: `Turn logs into a sealed chain of receipts, with secrets masked.

A log's format is recognised by its content. It may be gzip or zstd, or "-" for
standard input. The same logs and flags always give the same chain.`,
		Example: `  receipts ingest fixtures/sandbox.log --policy fixtures/policy.yaml --commit 4f2a9c1 --out run.jsonl
  receipts ingest fixtures/sandbox.log --append --out run.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			summary, err := a.ingest(paths, f)
			if refused, ok := errors.AsType[*ingest.RefusedError](err); ok && f.out != "-" {
				return a.finish(refused.Report())
			}
			if err != nil || f.out == "-" {
				return err
			}
			return a.finish(summary.Report(f.out))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "the `CHAIN` to write")
	flags.StringVar(&f.policy, "policy", "", "record the digest of the policy `FILE` that was in force")
	flags.StringVar(&f.Header.Commit, "commit", "", "record the `COMMIT` that the run belongs to")
	flags.StringVar(&f.Header.RunID, "run-id", "", "name the run `ID` (default: derived from the first event)")
	flags.BoolVar(&f.append, "append", false, "add only what is new to the chain, creating it if need be")
	flags.BoolVar(&f.Finished, "finished", false, "with --append: the logs will not grow, so hold nothing back")
	flags.BoolVar(&f.follow, "follow", false, "append as the logs grow and rotate, until interrupted")
	flags.StringArrayVar(&f.keys, "key", nil, "verify another tool's signed receipts with the public `KEY` first (repeatable)")
	f.foreign.addShared(cmd)
	cmd.MarkFlagsMutuallyExclusive("follow", "finished")
	cmd.MarkFlagsMutuallyExclusive("follow", "key")
	cmd.MarkFlagsMutuallyExclusive("follow", "secret")
	fromFlag(cmd, &f.From)
	a.formatFlag(cmd)
	a.forceFlag(cmd)
	a.signKeyFlag(cmd, "out")
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that does not exist
	return cmd
}

func (a *app) ingest(paths []string, f ingestFlags) (summary *ingest.Summary, err error) {
	headroom.Cap()
	f.NoFileDigests = a.format == "text" // which does not show them
	f.Reading = func(format string) {
		if format != openshell.Format.Name { // whose logs are read within 64 MB
			headroom.Widen(64 << 20)
		}
	}
	if f.Header.Policy, err = a.optionalDigest(f.policy); err != nil {
		return nil, err
	}
	sources, err := a.sources(paths)
	if err != nil {
		return nil, err
	}
	trust, err := a.sourceTrust(f.foreign, f.keys)
	if err != nil {
		return nil, err
	}
	for i := range sources {
		sources[i].Trust = trust
	}
	if !f.append && !f.follow {
		return a.newChain(sources, f)
	}
	err = a.withLog(f.out, func(log *chain.Log) (err error) {
		if f.follow {
			summary, err = a.follow(log, paths, f)
		} else {
			defer a.progress("ingesting")()
			summary, err = ingest.Append(log, ingest.Without(a.scope, f.out, sources), f.Options)
		}
		return err
	})
	return summary, err
}

func (a *app) newChain(sources []ingest.Source, f ingestFlags) (*ingest.Summary, error) {
	defer a.progress("ingesting")()
	if f.out == "-" {
		return ingest.Write(os.Stdout, sources, f.Options)
	}
	out, err := a.scope.Create(f.out, 0o644, a.force)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	summary, err := ingest.Write(out, ingest.Without(a.scope, f.out, sources), f.Options)
	if err != nil {
		return nil, err
	}
	if err := out.Commit(); err != nil {
		return nil, err
	}
	return summary, a.signChain(f.out, 0, summary.Head)
}

func (a *app) follow(log *chain.Log, paths []string, f ingestFlags) (*ingest.Summary, error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	a.windDown.Store(&stop)
	return ingest.Follow(ctx, log, ingest.Finder(a.scope, paths, os.Stdin, f.out), f.Options)
}

// withLog runs add on the chain at path, locked for appending.
func (a *app) withLog(path string, add func(*chain.Log) error) error {
	if path == "-" {
		return errors.New("appending needs a file, not standard output")
	}
	target, err := a.scope.Target(path)
	if err != nil {
		return err
	}
	defer target.Dir.Close()
	log, err := chain.OpenLog(target.Dir, target.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer log.Close()
	a.appending.Store(log)
	before := log.Size()
	if err := add(log); err != nil {
		return err
	}
	return a.signChain(path, before, log.Head())
}
