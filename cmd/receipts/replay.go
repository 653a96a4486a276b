package main

import (
	"github.com/spf13/cobra"

	"receipts/internal/headroom"
	"receipts/policy"
	"receipts/replay"
)

func (a *app) replayCommand() *cobra.Command {
	var policyFile string
	var enforce bool
	var opts replay.Options
	cmd := &cobra.Command{
		Use:   "replay CHAIN|LOG|FOLDER... --policy POLICY",
		Short: "Put recorded traffic to a policy",
		Long: `Put each recorded connection and request to a policy: a candidate, to see what it
would break, or the one that was in force, to see whether the sandbox kept to it.

Traffic that went through and would be denied is a FAIL. An answer that depends on
something that the log lacks is UNKNOWN. Each file is one run.`,
		Example: `  receipts policy replay fixtures/sandbox.log --policy fixtures/policy.yaml
  receipts policy replay fixtures/tighten/runs --policy fixtures/tighten/candidate.yaml  # exit 1`,
		Args: cobra.MinimumNArgs(1),
	}
	s := a.sandboxFlags(cmd, true)
	cmd.Flags().StringVar(&policyFile, "policy", "", "the `POLICY` to put the traffic to")
	cmd.Flags().BoolVar(&enforce, "enforce", false, "judge as if no endpoint were in audit mode")
	fromFlag(cmd, &opts.From)
	a.reportFlags(cmd)
	_ = cmd.MarkFlagRequired("policy") // fails only for a flag that does not exist
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		policies, err := s.load(policyFile)
		if err != nil {
			return err
		}
		p := policies[0].WithProviders(s.providers...)
		if enforce {
			p = replay.Enforcing(p)
		}
		traffic, err := s.traffic(paths, opts, p)
		if err != nil {
			return err
		}
		return a.finish(replay.Run(traffic, p).Report(s.inputs))
	}
	return cmd
}

// traffic reads the runs that will be put to some policies.
func (s *sandbox) traffic(paths []string, opts replay.Options, policies ...*policy.Policy) (*replay.Traffic, error) {
	sources, err := s.sources(paths)
	if err != nil {
		return nil, err
	}
	defer s.progress("replaying")()
	headroom.Widen(128 << 20) // nearly all that it allocates stays live
	opts.NoIdentity, opts.Policies = s.noIdentity, policies
	return replay.Read(sources, opts)
}
