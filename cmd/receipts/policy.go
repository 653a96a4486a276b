package main

import (
	"cmp"
	"sync"

	"github.com/spf13/cobra"

	"receipts/policy"
	"receipts/reachdelta"
	"receipts/report"
)

func (a *app) policyCommand() *cobra.Command {
	return group("policy", "Evaluate, check and bound an OpenShell policy",
		a.evalCommand(),
		a.lintCommand(),
		a.containCommand(),
		a.replayCommand(),
	)
}

// A sandbox is what the flags say about the place where policies are enforced,
// and the files that were read for them.
type sandbox struct {
	*app
	providerFiles   []string
	credentialsFile string
	noIdentity      bool

	providers    []*policy.Provider
	credentialed []policy.Glob
	inputs       []report.Input
	texts        [][]byte // of the inputs
	binding      reachdelta.Binding
}

// sandboxFlags adds --provider, and --no-binary-identity if the command decides requests.
func (a *app) sandboxFlags(cmd *cobra.Command, decides bool) *sandbox {
	s := &sandbox{app: a}
	cmd.Flags().StringArrayVar(&s.providerFiles, "provider", nil, "add the rules and credentials of the provider profile in `FILE` (repeatable)")
	if decides {
		cmd.Flags().BoolVar(&s.noIdentity, "no-binary-identity", false, "apply every rule to every process, as the runtime does with identity off")
	}
	return s
}

func (s *sandbox) credentialsFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.credentialsFile, "credentials", "", "the prover's credentials `FILE`, which says which hosts hold credentials")
}

// load reads policies side by side, and then the providers and credentials. The
// policies are as written: see enforced.
func (s *sandbox) load(paths ...string) ([]*policy.Policy, error) {
	policies, errs := make([]*policy.Policy, len(paths)), make([]error, len(paths))
	var loading sync.WaitGroup
	for i, path := range paths {
		var data []byte
		if data, _, errs[i] = s.input(path); errs[i] == nil {
			loading.Go(func() { policies[i], errs[i] = policy.Load(path, data) })
		}
	}
	if loading.Wait(); cmp.Or(errs...) != nil {
		return nil, cmp.Or(errs...)
	}
	s.binding.Before, s.binding.After = s.inputs[0].Digest, s.inputs[len(paths)-1].Digest
	for _, path := range s.providerFiles {
		provider, digest, err := s.loadFile(path, policy.LoadProvider)
		if err != nil {
			return nil, err
		}
		s.providers, s.binding.Providers = append(s.providers, provider), append(s.binding.Providers, digest)
		s.credentialed = append(s.credentialed, provider.CredentialedHosts()...)
	}
	if s.credentialsFile == "" {
		return policies, nil
	}
	hosts, digest, err := s.loadFile(s.credentialsFile, policy.LoadCredentials)
	s.credentialed, s.binding.Credentials = append(s.credentialed, hosts...), digest
	return policies, err
}

// input reads a file, and records it for the report.
func (s *sandbox) input(path string) (data []byte, digest string, err error) {
	data, in, err := s.read(path, policy.MaxSize)
	s.inputs, s.texts = append(s.inputs, in), append(s.texts, data)
	return data, in.Digest, err
}

func (s *sandbox) loadFile[T any](path string, load func(string, []byte) (T, error)) (value T, digest string, err error) {
	data, digest, err := s.input(path)
	if err == nil {
		value, err = load(path, data)
	}
	return value, digest, err
}

// enforced returns what the sandbox would make of a policy.
func (s *sandbox) enforced(p *policy.Policy) *policy.Policy {
	return s.identified(p.WithProviders(s.providers...))
}

func (s *sandbox) identified(p *policy.Policy) *policy.Policy {
	if s.noIdentity {
		return p.WithoutBinaryIdentity()
	}
	return p
}
