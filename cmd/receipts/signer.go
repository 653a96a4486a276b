package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"receipts/attest"
	"receipts/attest/keyless"
	"receipts/report"
)

// signerFlags say who signs, for sign and pack.
type signerFlags struct {
	key, config, token, root string
	keyless                  bool
}

func (f *signerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.key, "key", "", "sign with the private key in `FILE`")
	flags.BoolVar(&f.keyless, "keyless", false, "sign with a certificate from Fulcio, over the network; the log entry is public")
	flags.StringVar(&f.config, "signing-config", "", "with --keyless: the Sigstore signing config `FILE` that names the servers")
	flags.StringVar(&f.token, "identity-token", "", "with --keyless: the `FILE` with an OIDC token (default: GitHub Actions' token)")
	flags.StringVar(&f.root, "trusted-root", "", "with --keyless: verify the new signature against this trusted root `FILE`")
}

// check refuses flags that contradict each other, and reports whether a signer is named.
func (f *signerFlags) check() (named bool, err error) {
	switch {
	case f.keyless && f.key != "":
		err = errors.New("give --key or --keyless, not both")
	case f.keyless && f.config == "":
		err = errors.New("--keyless needs --signing-config: no server is contacted that you did not name")
	case !f.keyless && f.config+f.token+f.root != "":
		err = errors.New("--signing-config, --identity-token and --trusted-root go with --keyless")
	}
	return f.keyless || f.key != "", err
}

func (a *app) newSigner(f signerFlags) (*attest.Signer, error) {
	if !f.keyless {
		return a.keySigner(f.key)
	}
	services, err := a.parseFile(f.config, attest.MaxBundle, func(b []byte) (*keyless.Services, error) { return keyless.Select(b, time.Now()) })
	if err != nil {
		return nil, err
	}
	trusted, err := a.trustedRoot(f.root)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, "receipts: the entry in %s will be public and permanent: your identity and a digest of what is signed\n",
		report.Plain(strings.Join(services.Logs(), " and ")))
	token, err := a.identityToken(f.token)
	if err != nil {
		return nil, err
	}
	return services.Signer(token, trusted)
}

func (a *app) identityToken(path string) (string, error) {
	switch {
	case path == "":
		return keyless.ActionsToken(os.Getenv)
	case strings.HasPrefix(path, "eyJ"): // an error that named this "file" would print the token
		return "", errors.New("--identity-token takes a file, not the token itself")
	}
	return a.parseFile(path, keyless.MaxToken, keyless.ParseToken)
}

func (a *app) keySigner(path string) (*attest.Signer, error) {
	if strings.Contains(path, "PRIVATE KEY") {
		return nil, errors.New("name the key's file, not the key itself")
	}
	return a.parseFile(path, attest.MaxKey, func(b []byte) (*attest.Signer, error) {
		return attest.LoadSigner(b, func() (string, error) { return password("Password for " + report.Plain(path)) })
	})
}

// password comes from the environment or the terminal. A flag would show it to
// every process on the machine.
func password(prompt string) (string, error) {
	if given, ok := os.LookupEnv("COSIGN_PASSWORD"); ok {
		return given, nil
	}
	if !isTerminal(os.Stdin) {
		return "", errors.New("no password: set COSIGN_PASSWORD, or run on a terminal")
	}
	fmt.Fprintf(os.Stderr, "%s: ", prompt)
	defer fmt.Fprintln(os.Stderr)
	typed, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(typed), err
}
