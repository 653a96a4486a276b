package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"receipts/chain"
	"receipts/internal/text"
	"receipts/reachdelta"
)

const (
	tokenVariable = "RECEIPTS_REVIEW_TOKEN"
	maxToken      = 1 << 20
)

func (a *app) approveCommand() *cobra.Command {
	var review reachdelta.Review
	var out, tokenFile string
	cmd := &cobra.Command{
		Use:   "approve BEFORE AFTER --approver NAME --expires TIME --out CHAIN",
		Short: "Record the approval or rejection of one policy change",
		Long: `Append an approval or rejection to a chain, which is created if need be.

It is bound to the exact bytes of both policies and of the provider and credential
files. The review token comes from --token-file or ` + tokenVariable + `, and
only its digest is stored. Keep the head that is printed, or sign the chain.`,
		Example: `  export RECEIPTS_REVIEW_TOKEN=example
  receipts approve fixtures/delta/before.yaml fixtures/delta/after.yaml --approver security-team --expires 7d --out approvals.jsonl`,
		Args: cobra.ExactArgs(2),
	}
	s := a.sandboxFlags(cmd, false)
	s.credentialsFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "", "the `CHAIN` to append to")
	flags.StringVar(&review.Approver, "approver", "", "the `NAME` of whoever decided")
	flags.Var(expiryFlag{timeFlag{&review.Expires}}, "expires", "when the approval lapses: a time, or a span from now such as 12h or 7d")
	flags.BoolVar(&review.Reject, "reject", false, "record a rejection, which cancels earlier approvals")
	flags.StringVar(&review.Reason, "reason", "", "why, in `WORDS` that are stored")
	flags.StringVar(&tokenFile, "token-file", "", "read the review token from `FILE`")
	a.formatFlag(cmd)
	a.signKeyFlag(cmd, "out")
	_ = errors.Join(cmd.MarkFlagRequired("out"), cmd.MarkFlagRequired("approver")) // fails only for a flag that does not exist
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if _, err = s.load(paths...); err != nil {
			return err
		}
		if review.Token, err = a.reviewToken(tokenFile); err != nil {
			return err
		}
		receipt, err := review.Receipt(s.binding)
		if err != nil {
			return err
		}
		return a.withLog(out, func(log *chain.Log) error {
			r, err := reachdelta.Record(log, out, receipt)
			if err != nil {
				return err
			}
			r.Inputs = s.inputs
			return a.finish(r)
		})
	}
	return cmd
}

func (a *app) reviewToken(path string) (string, error) {
	if path == "" {
		if token := os.Getenv(tokenVariable); token != "" {
			return token, nil
		}
		return "", errors.New("give the review token in --token-file or " + tokenVariable)
	}
	token, err := a.parseFile(path, maxToken, text.Decode)
	return string(token), err
}

// An expiryFlag is a timeFlag that also takes a span from now.
type expiryFlag struct{ timeFlag }

func (e expiryFlag) Set(s string) error {
	span, err := time.ParseDuration(s)
	if days, daysErr := strconv.ParseUint(strings.TrimSuffix(s, "d"), 10, 16); daysErr == nil && strings.HasSuffix(s, "d") {
		span, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil {
		return e.timeFlag.Set(s)
	}
	*e.value = time.Now().UTC().Add(span).Truncate(time.Second)
	return nil
}
