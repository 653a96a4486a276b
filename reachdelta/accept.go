package reachdelta

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"receipts/internal/yamlfile"
	"receipts/policy"
)

// An Acceptance is a risk that someone has agreed to run for a while.
type Acceptance struct {
	Category string    `json:"category"`
	Binary   string    `json:"binary,omitempty"`   // as the rule writes it; empty for any
	Endpoint string    `json:"endpoint,omitempty"` // a host as the rule writes it; empty for any
	Reason   string    `json:"reason"`
	By       string    `json:"accepted_by,omitempty"`
	Expires  time.Time `json:"expires"`
	policy.Place
}

// LoadAccepted reads the accepted-risks file of OpenShell's prover, in which each
// risk must also have an expiry.
func LoadAccepted(path string, data []byte) ([]Acceptance, error) {
	var file struct {
		Risks *[]yaml.Node `yaml:"accepted_risks"`
	}
	if err := yamlfile.Decode(path, data, &file); err != nil {
		return nil, err
	}
	if file.Risks == nil {
		return nil, yamlfile.Errorf(path, 1, "it has no accepted_risks list")
	}
	var all []Acceptance
	for _, n := range *file.Risks {
		var r struct {
			Query, Category, Binary, Endpoint, Reason, Expires string
			By                                                 string `yaml:"accepted_by"`
		}
		if err := yamlfile.DecodeNode(path, &n, &r); err != nil {
			return nil, err
		}
		a := Acceptance{Category: cmp.Or(r.Category, r.Query), Binary: r.Binary, Endpoint: strings.ToLower(r.Endpoint), Reason: r.Reason, By: r.By,
			Place: policy.Place{Path: path, Line: n.Line}}
		var err error
		if a.Expires, err = time.Parse(time.RFC3339, r.Expires); err != nil {
			a.Expires, err = time.Parse(time.DateOnly, r.Expires)
		}
		switch {
		case !slices.Contains(categories, a.Category):
			return nil, yamlfile.Errorf(path, n.Line, "%q is no category; they are %s", a.Category, strings.Join(categories, ", "))
		case strings.TrimSpace(a.Reason) == "":
			return nil, yamlfile.Errorf(path, n.Line, "an accepted risk needs a reason")
		case err != nil:
			return nil, yamlfile.Errorf(path, n.Line, "an accepted risk needs expires, as 2027-03-01 or 2027-03-01T09:00:00Z")
		}
		all = append(all, a)
	}
	return all, nil
}

func (a *Acceptance) covers(r risk) bool {
	return a.Category == r.category && (a.Binary == "" || a.Binary == r.binary) && (a.Endpoint == "" || a.Endpoint == r.host)
}
