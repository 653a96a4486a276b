package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"receipts/attest"
	"receipts/chain"
	"receipts/internal/files"
	"receipts/report"
	"receipts/verify"
)

// signedFlag annotates a command with the flags that name what --sign-key signs.
const signedFlag = "signed-flag"

// signKeyFlag adds --sign-key to a command that writes, through write or withLog,
// the file that its flag output names.
func (a *app) signKeyFlag(cmd *cobra.Command, output string) {
	cmd.Flags().StringVar(&a.signKey, "sign-key", "", "sign the --"+output+" file with the private key in `FILE`")
	_ = cmd.Flags().SetAnnotation("sign-key", signedFlag, []string{output}) // fails only for a flag that does not exist
}

// signsChainToo makes the --sign-key of reportFlags cover the command's --chain.
func signsChainToo(cmd *cobra.Command) {
	flag := cmd.Flag("sign-key")
	flag.Usage = "sign the --chain and --out files with the private key in `FILE`"
	flag.Annotations[signedFlag] = append(flag.Annotations[signedFlag], "chain")
}

// prepareSigning opens the --sign-key before the command writes anything.
func (a *app) prepareSigning(cmd *cobra.Command) (err error) {
	if a.signKey == "" {
		return nil
	}
	outputs := cmd.Flag("sign-key").Annotations[signedFlag]
	var bundles []string
	for _, output := range outputs {
		if path := cmd.Flag(output).Value.String(); path != "" && path != "-" {
			bundles = append(bundles, path+attest.Suffix)
		}
	}
	if bundles == nil {
		return fmt.Errorf("--sign-key needs --%s to name a file, beside which the signature goes", strings.Join(outputs, " or --"))
	}
	a.signer, err = a.keySigner(a.signKey)
	for _, bundle := range bundles {
		err = cmp.Or(err, a.checkOutput(bundle))
	}
	return err
}

// commitSigned puts the --out file in place together with its signature.
func (a *app) commitSigned(out *files.Output, sha256 []byte) error {
	claim := attest.Claim{Kind: attest.File, Name: filepath.Base(a.out), SHA256: fmt.Sprintf("%x", sha256)}
	return a.signBeside(a.out, claim, func(path string, bundle []byte) error { return a.commitWith(out, path, bundle) })
}

// signChain signs, if --sign-key asks for it, a chain that had a number of lines before this write.
// All of it is verified first, since an append reads only its end.
func (a *app) signChain(path string, before int, head chain.Head) error {
	if a.signer == nil {
		return nil
	}
	expect, err := a.signedBefore(path, before)
	if err != nil {
		return err
	}
	f, err := a.scope.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	claim, damage, err := verify.Claim(f, path, append(expect, head)...)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case len(damage) > 0:
		return fmt.Errorf("%s was written but not signed: %s", path, damage[0].Message)
	case claim.Head != head.String():
		return fmt.Errorf("%s was written but not signed: something else has added to it", path)
	}
	err = a.signBeside(path, claim, func(path string, bundle []byte) error { return a.scope.WriteFile(path, bundle, 0o644, a.force) })
	if err != nil {
		return fmt.Errorf("%s was written, but signing it failed: %w", path, err)
	}
	return nil
}

// signedBefore returns the head that this key last signed, if any, so that an
// append does not sign a rewritten past. It warns of lines that are newly vouched for.
func (a *app) signedBefore(path string, before int) (heads []chain.Head, err error) {
	if before == 0 {
		return nil, nil
	}
	own, err := a.signer.Trust()
	if err != nil {
		return nil, err
	}
	beside, err := a.scope.Under(filepath.Dir(path)) // in a.scope the bundle would become an input, never to be replaced
	if err != nil {
		return nil, err
	}
	defer beside.Close()
	signed, err := verify.Trust{Trust: own}.SignedHead(beside, filepath.Base(path))
	if signed.Size > 0 {
		heads = []chain.Head{signed}
	}
	if a.stopProgress(); err == nil && signed.Size < before {
		fmt.Fprintf(os.Stderr, "receipts: signing also vouches for %s that this key had not signed\n", report.Count(before-signed.Size, "earlier line"))
	}
	return heads, err
}

func (a *app) signBeside(path string, claim attest.Claim, write func(path string, bundle []byte) error) error {
	bundle, err := a.signer.Sign(claim)
	if err != nil {
		return err
	}
	if err := write(path+attest.Suffix, bundle); err != nil {
		return err
	}
	a.stopProgress()
	fmt.Fprintln(os.Stderr, "receipts: signed in", report.Plain(path+attest.Suffix))
	return nil
}
