package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"receipts/attest"
	"receipts/report"
)

func (a *app) keygenCommand() *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:   "keygen --out NAME",
		Short: "Make a key pair for signing",
		Long: `Make NAME.key and NAME.pub: an ECDSA P-256 key pair in cosign's format.

The private key is encrypted. Its password comes from COSIGN_PASSWORD or a prompt.`,
		Example: `  receipts keygen --out ci`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if prefix == "-" || os.IsPathSeparator(prefix[len(prefix)-1]) {
				return errors.New("--out takes the start of the two files' names, such as ci")
			}
			prefix = strings.TrimSuffix(prefix, ".key")
			private, public := prefix+".key", prefix+".pub"
			if err := a.keygen(private, public); err != nil {
				return err
			}
			return a.finish(&report.Report{
				Command:  "keygen",
				Data:     map[string]string{"private_key": private, "public_key": public},
				Sections: []report.Section{{Lines: []string{private + ": the private key; keep it from the agent", public + ": the public key, for whoever verifies"}}},
			})
		},
	}
	cmd.Flags().StringVar(&prefix, "out", "", "write `NAME`.key and NAME.pub")
	a.formatFlag(cmd)
	a.forceFlag(cmd)
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that does not exist
	return cmd
}

func (a *app) keygen(privatePath, publicPath string) error {
	for _, path := range []string{privatePath, publicPath} {
		target, err := a.scope.Target(path)
		if err != nil {
			return err
		}
		_, absent := target.Dir.Lstat(target.Name)
		if target.Dir.Close(); absent == nil && !a.force {
			return fmt.Errorf("%s: already exists; pass --force to replace it", path)
		}
	}
	chosen, err := newPassword()
	if err != nil {
		return err
	}
	private, public, err := attest.GenerateKey(chosen)
	if err != nil {
		return err
	}
	key, err := a.scope.Stage(privatePath, private, 0o600, a.force)
	if err != nil {
		return err
	}
	defer key.Close()
	return a.commitWith(key, publicPath, public)
}

func newPassword() (string, error) {
	chosen, err := password("Password for the new key")
	if err != nil {
		return "", err
	}
	if again, err := password("The same again"); err != nil || again != chosen {
		return "", errors.Join(errors.New("the two passwords differ"), err)
	}
	if chosen == "" {
		fmt.Fprintln(os.Stderr, "receipts: the password is empty, so whoever can read the key can sign with it")
	}
	return chosen, nil
}
