// Command receipts is an offline evidence toolkit for AI-agent sandboxes.
//
// Results go to standard output. Errors go to standard error, after the
// program's name, in lower case and without a full stop.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"receipts/attest"
	"receipts/chain"
	"receipts/internal/files"
	_ "receipts/internal/headroom" // fewer garbage collections
	"receipts/report"
)

// version is set when a release is built.
var version = "0.1.0-dev"

const (
	exitOK      = 0
	exitFail    = 1
	exitUsage   = 2
	exitUnknown = 3

	exitClosedPipe = 141 // what a shell reports for SIGPIPE
)

// app is what the commands share: the flags that many have, and the exit code.
type app struct {
	scope *files.Scope
	exit  int

	root      string
	format    string
	out       string
	force     bool
	require   []string
	stdinUsed bool

	signKey string
	signer  *attest.Signer // set if --sign-key was given

	stopProgress func()
	windDown     atomic.Pointer[context.CancelFunc]
	appending    atomic.Pointer[chain.Log]
}

func main() {
	a := &app{scope: new(files.Scope), stopProgress: func() {}}
	a.handleInterrupts()
	err := a.command().Execute()
	if errors.Is(err, syscall.EPIPE) {
		os.Exit(exitClosedPipe) // the reader has what it wanted, as with "| head"
	}
	if err != nil {
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(os.Stderr, "receipts:", report.Plain(strings.TrimSpace(line)))
		}
		a.exit = exitUsage
	}
	os.Exit(a.exit)
}

func (a *app) command() *cobra.Command {
	cmd := group("receipts", "Offline evidence for AI-agent sandboxes", a.commands()...)
	cmd.Long = `Offline evidence for AI-agent sandboxes.

Exit codes: 0 nothing failed; 1 a check failed; 2 wrong usage or unreadable input;
3 nothing failed, but something is unknown or needs review.`
	cmd.Example = `  receipts ingest fixtures/sandbox.log --out run.jsonl
  receipts verify run.jsonl`
	cmd.Version = version
	cmd.SetVersionTemplate("receipts {{.Version}}\n")
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetFlagErrorFunc(usageError)
	cmd.PersistentFlags().StringVar(&a.root, "root", "", "confine every path to `DIR`")
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err = refuseEmpty(cmd); err == nil && a.root != "" {
			a.scope, err = files.Confined(a.root)
		}
		if err != nil {
			return err
		}
		return a.prepareSigning(cmd)
	}
	return cmd
}

// refuseEmpty keeps an unset variable in a CI script from switching a check off.
// Only --prover-findings gives an empty value a meaning.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if (len(values) == 0 || slices.Contains(values, "")) && f.Name != "prover-findings" {
			err = fmt.Errorf("--%s is empty; leave it out if that is what you mean", f.Name)
		}
	})
	return err
}

// group makes a command that only holds others. Run alone, or with a name that
// it does not hold, it is a usage error: a typo in a CI script must not exit 0.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			fmt.Fprint(os.Stderr, cmd.UsageString())
			return usageError(cmd, fmt.Errorf("%s needs a command", name))
		}
		hint := ""
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			hint = "; did you mean " + strings.Join(near, " or ") + "?"
		}
		return usageError(cmd, fmt.Errorf("unknown command %q%s", args[0], hint))
	}
	cmd.AddCommand(commands...)
	return cmd
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nsee '%s --help'", err, cmd.CommandPath())
}
