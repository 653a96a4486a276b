package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"receipts/finding"
	"receipts/internal/files"
	"receipts/report"
)

// reportFormats are the renderings of a report; the first is the default.
var reportFormats = []string{"text", "json", "markdown", "sarif"}

// formatFlag adds --format with every rendering of a report, and any more that are given.
func (a *app) formatFlag(cmd *cobra.Command, more ...string) {
	a.format = reportFormats[0]
	cmd.Flags().Var(choice{&a.format, slices.Concat(reportFormats, more)}, "format", "output format")
}

// forceFlag adds --force, for a command that writes files.
func (a *app) forceFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.force, "force", false, "let an output replace a chain or key")
}

// reportFlags adds the flags of a command whose only output is its report. A
// command that writes something else keeps --out for that, and uses formatFlag.
func (a *app) reportFlags(cmd *cobra.Command, moreFormats ...string) {
	a.formatFlag(cmd, moreFormats...)
	a.forceFlag(cmd)
	cmd.Flags().StringVar(&a.out, "out", "", "write the report to `FILE`")
	a.signKeyFlag(cmd, "out")
	cmd.Flags().StringSliceVar(&a.require, "require", nil, "count an UNKNOWN of these `checks` too")
}

// finish writes a command's report and sets the exit code from its findings.
func (a *app) finish(r *report.Report) error {
	if err := a.judge(r.Findings); err != nil {
		return err
	}
	return a.write(func(w io.Writer) error { return a.render(w, r) })
}

// judge applies --require and sets the exit code.
func (a *app) judge(findings []finding.Finding) error {
	if err := finding.Require(findings, a.require); err != nil {
		return fmt.Errorf("--require: %w", err)
	}
	a.exit = exitCode(findings)
	return nil
}

func exitCode(findings []finding.Finding) int {
	switch finding.Overall(findings) {
	case finding.Fail:
		return exitFail
	case finding.Unknown:
		return exitUnknown
	default:
		return exitOK
	}
}

func (a *app) render(w io.Writer, r *report.Report) error {
	switch a.format {
	case "json":
		return report.JSON(w, r)
	case "markdown":
		return report.Markdown(w, r)
	case "sarif":
		return report.SARIF(w, r, version)
	}
	colour := a.toStdout() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(os.Stdout)
	return report.Text(w, r, colour)
}

// write sends a command's result to the --out of reportFlags, or to standard output.
func (a *app) write(result func(io.Writer) error) error {
	a.stopProgress()
	if a.toStdout() {
		return result(os.Stdout)
	}
	out, err := a.scope.Create(a.out, 0o644, a.force)
	if err != nil {
		return err
	}
	defer out.Close()
	sum := sha256.New()
	if err := result(io.MultiWriter(out, sum)); err != nil {
		return err
	}
	if a.signer == nil {
		return out.Commit()
	}
	return a.commitSigned(out, sum.Sum(nil))
}

// commitWith puts out in place together with a small file that belongs with it.
func (a *app) commitWith(out *files.Output, path string, content []byte) error {
	other, err := a.scope.Stage(path, content, 0o644, a.force)
	if err != nil {
		return err
	}
	defer other.Close()
	return out.CommitWith(other)
}

// checkOutput refuses a path that could not be written, and writes nothing.
func (a *app) checkOutput(path string) error {
	out, err := a.scope.Create(path, 0o644, a.force)
	if err != nil {
		return err
	}
	return out.Close()
}

func (a *app) toStdout() bool { return a.out == "" || a.out == "-" }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
