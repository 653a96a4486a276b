package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"receipts/observation"
)

func (a *app) observeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "observe BUNDLE|FOLDER [POLICY]",
		Short: "Check that a saved agent run agrees with itself and its claims",
		Long: `Check that the saved evidence of an agent run agrees with itself and its claims.

There are eleven findings and no overall verdict; a PASS grants nothing. A FAIL is
exit 1 and a malformed input exit 2. An UNKNOWN is exit 3 only for the findings
named in --require. In a folder, every *.json file but the policy is a bundle.`,
		Example: `  receipts observe fixtures/observation/bundle.json fixtures/observation/policy.json --require lifecycle,budget`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, paths []string) error {
			if slices.Contains(paths, "") {
				return errors.New("a path is empty")
			}
			in := observation.Files{Scope: a.scope, Open: a.open, Bundles: paths[0]}
			if len(paths) > 1 {
				in.Policy = paths[1]
			}
			defer a.progress("checking")()
			r, rejected, err := in.Report()
			if err == nil {
				err = a.finish(r)
			}
			for _, why := range rejected {
				err = errors.Join(err, fmt.Errorf("%s:%d: rejected: %w", why.Path, why.Line, why))
			}
			return err
		},
	}
	a.reportFlags(cmd)
	return cmd
}
