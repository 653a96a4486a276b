package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"receipts/internal/files"
	"receipts/reachdelta"
)

func (a *app) containCommand() *cobra.Command {
	var boundaryFile, repairFile string
	var resolve bool
	cmd := &cobra.Command{
		Use:   "contain CANDIDATE --boundary POLICY",
		Short: "Check that a policy stays inside a boundary",
		Long: `List everything that a policy allows and a boundary does not.

Providers are added to the candidate only. --repair writes a policy that is proven
to be inside; the exit code is still that of the candidate.`,
		Example: `  receipts policy contain fixtures/delta/after.yaml --boundary fixtures/delta/boundary.yaml --repair fixed.yaml  # exit 1
  receipts policy contain fixed.yaml --boundary fixtures/delta/boundary.yaml`,
		Args: cobra.ExactArgs(1),
	}
	s := a.sandboxFlags(cmd, true)
	cmd.Flags().StringVar(&boundaryFile, "boundary", "", "the `POLICY` that allows the most that may be allowed")
	cmd.Flags().StringVar(&repairFile, "repair", "", "write a policy that is inside the boundary to `FILE`")
	cmd.Flags().BoolVar(&resolve, "resolve-symlinks", false, "also compare file paths as they resolve on this machine")
	a.reportFlags(cmd)
	_ = cmd.MarkFlagRequired("boundary") // fails only for a flag that does not exist
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if repairFile == "-" || repairFile != "" && filepath.Clean(repairFile) == filepath.Clean(a.out) {
			return errors.New("--repair needs a file of its own")
		}
		policies, err := s.load(args[0], boundaryFile)
		if err != nil {
			return err
		}
		candidate := s.enforced(policies[0])
		r := reachdelta.Repairer{Boundary: s.identified(policies[1]), Credentialed: s.credentialed, Prepare: s.enforced}
		if resolve {
			r.Resolve = files.Resolve
		}
		result := reachdelta.Contain(candidate, r.Boundary, r.Options)
		if repairFile != "" {
			result.Repair = r.Repair(candidate, repairFile)
			if err := a.writeRepair(result); err != nil {
				return err
			}
		}
		return a.finish(result.Report(s.inputs))
	}
	return cmd
}

// writeRepair writes a proven repair, once nothing else can stop the command.
func (a *app) writeRepair(result *reachdelta.Containment) error {
	err := errors.Join(a.checkOutput(result.Repair.Path), a.judge(result.Report(nil).Findings))
	if err == nil && !a.toStdout() {
		err = a.checkOutput(a.out)
	}
	if err != nil || result.Repair.YAML == nil {
		return err
	}
	return a.scope.WriteFile(result.Repair.Path, result.Repair.YAML, 0o644, a.force)
}
