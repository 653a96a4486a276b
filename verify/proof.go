package verify

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"receipts/attest"
	"receipts/chain"
	"receipts/finding"
	"receipts/internal/files"
	"receipts/report"
)

var proofKind = kind{proofName, hasSchema("receipts.proof/"), checkProof}

// ProofDetail is File.Detail for a proof that holds.
type ProofDetail struct {
	Receipt jsontext.Value `json:"receipt,omitempty"`
	Since   chain.Head     `json:"since,omitzero"`
}

func checkProof(in *input, opts Options) (*File, error) {
	trusted, err := parseHeads(opts.Expect)
	if err != nil {
		return nil, err
	}
	outer := in.voucher
	content, err := files.ReadAll(outer.hashing(in), "the proof", chain.MaxProof)
	if err != nil {
		return nil, err
	}
	file := &File{Inputs: []report.Input{{Path: in.path, Digest: outer.digest()}}, Summary: "a proof that does not hold"}
	p, err := chain.ParseProof(content)
	if err != nil {
		file.Findings = []finding.Finding{finding.Failed("proof", "proof_malformed", "not a well-formed proof: %v", err).At(in.path, 0)}
		return file, nil //nolint:nilerr // a damaged proof is a finding
	}
	signed, err := signedHead(in, p, opts.Trust)
	if err != nil {
		return nil, err
	}
	paths, authentic := p.Check(append(trusted, signed...))
	file.Findings = []finding.Finding{paths.At(in.path, 0), authentic.At(in.path, 0)}
	if len(signed) > 0 && p.Inclusion == nil && authentic.Status == finding.Pass && signed[0] != p.Head && !slices.Contains(trusted, p.Head) {
		grown := finding.Undecided(completeness, "chain_grown", "the chain has grown: nothing vouches for the lines after the %d that were signed", signed[0].Size)
		file.Findings = append(file.Findings, grown.At(in.path, 0))
	}
	in.voucher.settle(file.Findings, in.path)
	if finding.Overall(file.Findings) != finding.Fail {
		file.describeProof(p)
	}
	return file, nil
}

// signedHead returns the head that a trusted signer vouches for, if any. The
// signature is one that was given for the proof's file, or else the chain's that
// the proof carries.
func signedHead(in *input, p *chain.Proof, t Trust) ([]chain.Head, error) {
	if v := in.voucher; v.present && !v.signedAs(attest.Chain) {
		v.demand(attest.File)
		v.refuseDisguise(in.path)
		if err := v.cover(in); err != nil || !v.holds() {
			return nil, err
		}
		return []chain.Head{p.Head}, nil
	}
	if !in.voucher.present && t.Bundle == "" && p.Signature != nil {
		in.voucher = t.open("the proof", p.Signature.Bundle, true)
	}
	v := in.voucher
	head, ok := v.head()
	if ok {
		return []chain.Head{head}, nil
	} else if v.holds() {
		v.rejection = &attest.Rejection{Reason: attest.WrongStatement, Message: "the signature is on bare bytes, and carries no head to hold a proof to"}
	}
	return nil, v.keyError
}

func (file *File) describeProof(p *chain.Proof) {
	var detail ProofDetail
	if p.Since != nil {
		detail.Since = p.Since.Head
		file.Summary = "a proof that this head extends " + p.Since.Head.String()
	}
	if in := p.Inclusion; in != nil {
		detail.Receipt = jsontext.Value(in.Receipt)
		file.Summary = fmt.Sprintf("a proof of receipt %d: %.2000s", in.Seq, in.Receipt)
	}
	file.Head, file.Detail = p.Head.String(), detail
}
