package attest

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/sign"

	"receipts/report"
)

// A Signer makes bundles. LoadSigner gives one that contacts nobody, and package
// keyless one that does.
type Signer struct {
	Name    string // who signs, for a person
	Keypair sign.Keypair
	Options sign.BundleOptions
}

// Sign returns the bundle for a claim, as one line of JSON.
func (s *Signer) Sign(c Claim) ([]byte, error) {
	payload, err := c.statement()
	if err != nil {
		return nil, err
	}
	signed, err := sign.Bundle(&sign.DSSEData{Data: payload, PayloadType: payloadType}, s.Keypair, s.Options)
	if err != nil {
		return nil, err
	}
	b, err := (&bundle.Bundle{Bundle: signed}).MarshalJSON()
	if err != nil {
		return nil, err
	}
	// Protobuf's JSON varies its white space from one build to the next.
	compact := jsontext.Value(b)
	err = compact.Compact()
	return append(compact, '\n'), err
}

// Trust returns the trust that takes this signer's key, and no other.
func (s *Signer) Trust() (Trust, error) {
	public, err := s.Keypair.GetPublicKeyPem()
	return Trust{Keys: []Key{{s.Name, []byte(public)}}}, err
}

// Report describes the signing of the file at path into the file bundle.
func (s *Signer) Report(c Claim, path, bundle string) *report.Report {
	data := struct {
		Bundle        string `json:"bundle"`
		PredicateType Kind   `json:"predicate_type"`
		SHA256        string `json:"sha256"`
		Head          string `json:"head,omitempty"`
		Signer        string `json:"signer"`
	}{bundle, c.Kind, c.SHA256, c.Head, s.Name}
	input := report.Input{Path: path, Digest: c.SHA256}
	lines := []string{fmt.Sprintf("%s: signs %s as %s, with %s", bundle, path, c.Kind, s.Name)}
	if _, root, isChain := strings.Cut(c.Head, ":"); isChain {
		input.Digest, lines = root, append(lines, "  head "+c.Head)
	}
	return &report.Report{Command: "sign", Inputs: []report.Input{input}, Data: data, Sections: []report.Section{{Lines: lines}}}
}
