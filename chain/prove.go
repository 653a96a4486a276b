package chain

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"
)

// ProofSchema names the JSON form of a Proof.
const ProofSchema = "receipts.proof/1"

// A Proof shows, without the chain, that a receipt is in the chain with this
// Head, or that an earlier head is a start of it. Paths are those of RFC 6962.
type Proof struct {
	Schema    string          `json:"schema"`
	Head      Head            `json:"head"`
	Inclusion *Inclusion      `json:"inclusion,omitempty"`
	Since     *Consistency    `json:"since,omitempty"`
	Signature *ProofSignature `json:"signature,omitempty"`
}

// A Path is the hashes that a verifier needs, from the leaf up.
type Path []Hash

// UnmarshalJSON refuses, before it takes up memory, a list longer than any tree needs.
func (p *Path) UnmarshalJSON(list []byte) error {
	if bytes.Count(list, []byte(",")) >= 64 {
		return errors.New("a path has more than 64 hashes")
	}
	return json.Unmarshal(list, (*[]Hash)(p))
}

// An Inclusion is one line and its audit path.
type Inclusion struct {
	Seq     int    `json:"seq"`
	Receipt string `json:"receipt"` // the exact line, which reformatting the proof cannot change
	Path    Path   `json:"path"`
}

// A Consistency ties an earlier head to the Proof's.
type Consistency struct {
	Head Head `json:"head"`
	Path Path `json:"path"`
}

// A ProofSignature is the chain's Sigstore bundle. The chain may have grown since
// it was made, so the signed head is tied to the Proof's as any earlier one is.
type ProofSignature struct {
	Consistency
	Bundle jsontext.Value `json:"bundle"`
}

// A ProofRequest says what to prove. Its fields are all optional.
type ProofRequest struct {
	Name   string // the path that findings point at
	Seq    *int
	Since  *Head
	Signed *Head // the head that Bundle signs
	Bundle []byte
}

// Prove verifies a chain and builds the proof in the same pass, in memory that
// grows with the logarithm of the chain. The Proof is nil unless the Result is
// intact, which includes starting with the heads in the request.
func Prove(r io.Reader, req ProofRequest) (*Proof, *Result, error) {
	opts := Options{Name: req.Name, Borrow: true}
	paths := map[int]*auditPath{} // by leaf
	if req.Seq != nil {
		paths[*req.Seq] = &auditPath{index: *req.Seq}
	}
	for _, head := range []*Head{req.Since, req.Signed} {
		if head != nil {
			opts.Expect = append(opts.Expect, *head)
			paths[head.Size-1] = &auditPath{index: head.Size - 1}
		}
	}
	all := slices.Collect(maps.Values(paths))
	var line string
	opts.Visit = func(r *Receipt) error {
		if req.Seq != nil && r.Seq == *req.Seq {
			line = string(r.Bytes)
		}
		for _, path := range all {
			path.add(r.Seq, r.Hash)
		}
		return nil
	}
	result, err := Scan(r, opts)
	if err != nil || !result.Intact {
		return nil, result, err
	}
	p := &Proof{Schema: ProofSchema, Head: result.Head}
	if req.Seq != nil {
		if line == "" {
			return nil, result, fmt.Errorf("there is no receipt %d: the chain's are numbered 0 to %d", *req.Seq, p.Head.Size-1)
		}
		p.Inclusion = &Inclusion{*req.Seq, line, paths[*req.Seq].hashes()}
	}
	if req.Since != nil {
		p.Since = &Consistency{*req.Since, paths[req.Since.Size-1].consistency()}
	}
	if req.Signed != nil {
		p.Signature = &ProofSignature{Consistency{*req.Signed, paths[req.Signed.Size-1].consistency()}, req.Bundle}
	}
	return p, result, nil
}

// An auditPath gathers the siblings on the way from one leaf to the root while
// the leaves stream by. Each 1 bit of the leaf's index is a sibling on the left,
// which is the frontier when the leaf arrives. Each 0 bit is one on the right,
// made of the next leaves; the last of those may be cut short by the chain's end.
type auditPath struct {
	index int
	leaf  Hash
	left  tree   // the leaves before index
	right []Hash // finished siblings on the right, lowest first
	next  tree   // the one being filled
}

func (p *auditPath) add(seq int, leaf Hash) {
	switch {
	case seq < p.index:
		p.left.add(&leaf)
	case seq == p.index:
		p.leaf = leaf
	default:
		// A sibling on the right starts at a multiple of its size, and no larger one.
		p.next.add(&leaf)
		if start := seq + 1 - p.next.size; p.next.size == start&-start {
			p.right, p.next = append(p.right, p.next.frontier[0]), tree{}
		}
	}
}

// hashes returns the inclusion proof of RFC 6962, section 2.1.1.
func (p *auditPath) hashes() []Hash {
	left, right := p.left.frontier, slices.Clip(p.right)
	if p.next.size > 0 {
		right = append(right, p.next.head().Root)
	}
	var path []Hash
	for index := p.index; len(left)+len(right) > 0; index >>= 1 {
		if index&1 == 1 {
			path, left = append(path, left[len(left)-1]), left[:len(left)-1]
		} else if len(right) > 0 {
			path, right = append(path, right[0]), right[1:]
		}
	}
	return path
}

// consistency returns the proof of section 2.1.2 for the tree that ends with this
// leaf: the largest perfect subtree that ends there, then that subtree's audit path.
func (p *auditPath) consistency() []Hash {
	if len(p.right) == 0 && p.next.size == 0 {
		return nil // the chain has not grown
	}
	size, path := p.index+1, p.hashes()
	height := bits.TrailingZeros(uint(size))
	if size == 1<<height {
		return path[height:] // the subtree is the earlier root, which the verifier has
	}
	subtree := p.leaf
	for _, sibling := range path[:height] {
		subtree.setNode(&sibling, &subtree)
	}
	return append([]Hash{subtree}, path[height:]...)
}
