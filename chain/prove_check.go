package chain

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"

	"receipts/finding"
	"receipts/internal/strictjson"
)

// MaxProof is the size limit of a proof: the longest line, quoted, and a bundle.
const MaxProof = 2*MaxLine + 1<<20

// Encode returns the proof's file.
func (p *Proof) Encode() ([]byte, error) {
	b, err := json.Marshal(p, jsontext.WithIndent("  "))
	return append(b, '\n'), err
}

// ParseProof reads a proof's file. Check says whether it holds.
func ParseProof(file []byte) (*Proof, error) {
	p := new(Proof)
	switch err := strictjson.UnmarshalClosed(file, p); {
	case err != nil:
		return nil, err
	case p.Schema != ProofSchema:
		return nil, fmt.Errorf("its schema is %.40q, not %s", p.Schema, ProofSchema)
	case p.Inclusion == nil && p.Since == nil:
		return nil, errors.New("it has neither a receipt nor an earlier head")
	case slices.ContainsFunc(p.heads(), func(h Head) bool { return h.Size == 0 }):
		return nil, errors.New("a head is missing")
	}
	return p, nil
}

// earlier returns the heads that the proof ties to its own.
func (p *Proof) earlier() []Consistency {
	var all []Consistency
	if p.Since != nil {
		all = append(all, *p.Since)
	}
	if p.Signature != nil {
		all = append(all, p.Signature.Consistency)
	}
	return all
}

func (p *Proof) heads() []Head {
	heads := []Head{p.Head}
	for _, c := range p.earlier() {
		heads = append(heads, c.Head)
	}
	return heads
}

// Check holds the proof to itself and to the heads that the caller trusts, each
// of which must be one of the proof's.
func (p *Proof) Check(trusted []Head) (paths, authenticity finding.Finding) {
	paths = p.checkPaths()
	const check = "authenticity"
	if len(trusted) == 0 {
		return paths, finding.Undecided(check, "no_trust_anchor", "no head or key was given, and anyone can make a proof for a head of their own").AsAdvice()
	}
	covered := trusted[0]
	for _, head := range trusted {
		if !slices.Contains(p.heads(), head) {
			return paths, finding.Failed(check, "head_mismatch", "the proof is for the head %s, not the trusted %s", p.Head, head)
		}
		if head.Size > covered.Size {
			covered = head
		}
	}
	switch {
	case paths.Status != finding.Pass:
		return paths, finding.Failed(check, "proof_invalid", "the proof does not lead to the trusted head")
	case p.Inclusion != nil && p.Inclusion.Seq >= covered.Size:
		return paths, finding.Undecided(check, "chain_grown", "the trusted head covers the first %d lines, and receipt %d came later", covered.Size, p.Inclusion.Seq)
	case p.Inclusion == nil && covered != p.Head:
		return paths, finding.Passed(check, "the first %d of the %d lines are those of the trusted head; it says nothing of the rest", covered.Size, p.Head.Size)
	}
	return paths, finding.Passed(check, "the proof leads to the trusted head %s", covered)
}

func (p *Proof) checkPaths() finding.Finding {
	const check = "proof"
	hasher, size := rfc6962.DefaultHasher, uint64(p.Head.Size)
	for _, c := range p.earlier() {
		if proof.VerifyConsistency(hasher, uint64(c.Head.Size), size, hashBytes(c.Path), c.Head.Root[:], p.Head.Root[:]) != nil {
			return finding.Failed(check, "consistency_invalid", "the path does not show that %s extends %s", p.Head, c.Head)
		}
	}
	in := p.Inclusion
	if in == nil {
		return finding.Passed(check, "%s extends %s", p.Head, p.Since.Head)
	}
	line := []byte(in.Receipt)
	if in.Seq < 0 || proof.VerifyInclusion(hasher, uint64(in.Seq), size, hasher.HashLeaf(line), hashBytes(in.Path), p.Head.Root[:]) != nil {
		return finding.Failed(check, "inclusion_invalid", "the receipt and its path do not lead to the proof's head: one of them was changed")
	}
	if r, err := Parse(line); err != nil || r.Seq != in.Seq {
		return finding.Failed(check, "receipt_malformed", "the line is in the tree, but is not a well-formed receipt %d", in.Seq)
	}
	if p.Since != nil {
		return finding.Passed(check, "receipt %d is in %s, which extends %s", in.Seq, p.Head, p.Since.Head)
	}
	return finding.Passed(check, "receipt %d is in %s", in.Seq, p.Head)
}

func hashBytes(path []Hash) [][]byte {
	all := make([][]byte, len(path))
	for i := range path {
		all[i] = path[i][:]
	}
	return all
}
