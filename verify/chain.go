package verify

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"receipts/chain"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/files"
	"receipts/report"
)

var chainKind = kind{chainName, chain.Recognise, checkChain}

// ChainDetail is File.Detail for a chain.
type ChainDetail struct {
	chain.Header
	chain.Counts
	LastGood chain.Head `json:"last_good_head,omitzero"`
}

func checkChain(in *input, opts Options) (*File, error) {
	demands := chain.Options{Name: in.path, RunID: opts.RunID, Commit: opts.Commit, Policy: opts.Policy, Strict: opts.Strict}
	var err error
	if demands.Expect, err = parseHeads(opts.Expect); err != nil {
		return nil, err
	}
	file := &File{Path: in.path}
	if opts.Watcher != nil {
		demands.Visit = opts.Watcher.Chain(file)
	}
	r, err := in.voucher.scan(in.Reader, demands)
	if err != nil {
		return nil, err
	}
	*file = File{
		Detail:   ChainDetail{r.Header, r.Counts, r.LastGood},
		Inputs:   []report.Input{{Path: in.path, Digest: r.Head.Root.String()}},
		Findings: r.Findings,
		Summary:  r.Summary(),
	}
	if r.Head.Size > 0 {
		file.Head = r.Head.String()
	}
	if len(opts.Sources) > 0 {
		err = file.checkSources(in, r, opts)
	}
	return file, err
}

func parseHeads(texts []string) (heads []chain.Head, err error) {
	for _, s := range texts {
		head, err := chain.ParseHead(s)
		if err != nil {
			return nil, err
		}
		heads = append(heads, head)
	}
	return heads, nil
}

// Chain is chain.Scan for the chain at opts.Name, held to its signature as well
// as to opts.Expect. If t names a signer, the Result is Intact only under a good
// signature, and Pinned only if that, or a head, covers every line.
func (t Trust) Chain(scope *files.Scope, r io.Reader, opts chain.Options) (*chain.Result, error) {
	v, err := t.find(scope, opts.Name)
	if err != nil {
		return nil, err
	}
	return v.scan(r, opts)
}

// SignedHead returns the head that a trusted signer signed for the chain at path,
// or a zero one if there is no such signature. It does not read the chain.
func (t Trust) SignedHead(scope *files.Scope, path string) (chain.Head, error) {
	v, err := t.find(scope, path)
	if err != nil {
		return chain.Head{}, err
	}
	head, _ := v.head()
	return head, v.keyError
}

func (v *voucher) scan(r io.Reader, opts chain.Options) (*chain.Result, error) {
	if v.keyError != nil {
		return nil, v.keyError
	}
	head, byHead := v.head()
	byBytes := v.holds() && !byHead
	if byHead {
		opts.Expect = append(slices.Clip(opts.Expect), head)
	} else if byBytes {
		r = v.hashing(r)
	}
	result, err := chain.Scan(r, opts)
	if err != nil {
		return nil, err
	}
	if byBytes {
		if err := v.cover(r); err != nil {
			return nil, err
		}
	}
	v.settle(result.Findings, opts.Name)
	result.Intact = result.Intact && v.rejection == nil
	result.Pinned = result.Intact && (result.Pinned || byBytes)
	return result, nil
}

func (file *File) checkSources(in *input, r *chain.Result, opts Options) error {
	f, ok := in.Reader.(*os.File)
	if !ok {
		return errors.New("--source reads the chain twice, so it must be a file: not a pipe, and not in a pack")
	}
	result := finding.Undecided("source", "not_checked", "a damaged chain is not compared with its logs")
	if r.Intact {
		var inputs []report.Input
		var err error
		if result, inputs, err = ingest.Rederive(f, r.Head, opts.Sources, opts.From); err != nil {
			return fmt.Errorf("--source: %w", err)
		}
		file.Inputs = append(file.Inputs, inputs...)
	}
	file.Findings = append(file.Findings, result.At(in.path, result.Line))
	return nil
}
