package page

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"strings"

	"receipts/authority"
	"receipts/authority/drift"
	"receipts/finding"
	"receipts/internal/strictjson"
	"receipts/reachdelta"
	"receipts/report"
	"receipts/runtree"
)

// A saved is what a JSON report says. None of it is checked again.
type saved struct {
	Command  string
	Findings []finding.Finding
	Inputs   []input
	Change   *change
	Audit    *audit

	err error // why not all of it was read
}

// An input is a file that a report names, with that file if it is on the page.
type input struct {
	report.Input
	Match *file
}

// A change is the data of delta or policy contain.
type change struct {
	Gate       string             `json:"gate"`
	Added      []reachdelta.Entry `json:"added"`
	Removed    []reachdelta.Entry `json:"removed"`
	Violations []reachdelta.Entry `json:"violations"`
	Notes      []reachdelta.Entry `json:"notes"`
}

// An audit is the data of audit.
type audit struct {
	Grants string `json:"grants"`
	authority.Counts
	Breaches []authority.Entry `json:"breaches"`
	Drift    *drift.Data       `json:"drift"`
}

// A budget is the bytes that saved reports may still take in memory. Their size
// on disk is no bound: "{}," decodes to a hundred times its length.
type budget int

const savedRoom budget = 96 << 20

var errNoRoom = errors.New("the reports hold more than one page can read")

// charge is a decoding option that pays for each value before it is decoded as usual.
func (b *budget) charge() json.Options {
	return json.WithUnmarshalers(json.UnmarshalFromFunc(func(_ *jsontext.Decoder, value any) error {
		if *b -= budget(reflect.TypeOf(value).Elem().Size()); *b < 0 {
			return errNoRoom
		}
		return errors.ErrUnsupported
	}))
}

func (s *saved) read(content []byte, room *budget) error {
	var parts struct {
		Command  string            `json:"command"`
		Findings []finding.Finding `json:"findings"`
		Data     jsontext.Value    `json:"data"`
	}
	*room -= budget(len(content))
	err := strictjson.Unmarshal(content, &parts, room.charge())
	if err == nil {
		switch s.Findings = parts.Findings; parts.Command {
		case "delta", "policy contain":
			s.Change, err = decode[change](parts.Data, room)
		case "audit":
			s.Audit, err = decode[audit](parts.Data, room)
		}
	}
	if *room < 0 {
		return errNoRoom
	}
	return err
}

func decode[T any](data []byte, room *budget) (*T, error) {
	value := new(T)
	if json.Unmarshal(data, value, room.charge()) != nil { // the library's wording is not the same from run to run
		return nil, errors.New("its data is not what its command writes")
	}
	return value, nil
}

// bind notes an input and the files that have its digest. An audit's findings
// go into the trees of those chains, where a finding's line is its receipt's.
func (s *saved) bind(in report.Input, matches []*file) {
	named := input{Input: in}
	for _, f := range matches {
		if named.Match = f; f.Run == nil || s.Audit == nil {
			continue
		}
		for _, c := range s.Findings {
			if c.Path == in.Path && c.Line > 0 {
				f.Run.inline[c.Line-1] = append(f.Run.inline[c.Line-1], c)
			}
		}
	}
	s.Inputs = append(s.Inputs, named)
}

// Breaches arranges the first of an audit's breaches under their people and agents.
// It returns nil if the run is on the page, since its own tree shows them.
func (s *saved) Breaches(room int) *branch {
	for _, in := range s.Inputs {
		if in.Match != nil && in.Match.Run != nil && in.Match.Run.Tree != nil {
			return nil
		}
	}
	if s.Audit == nil || len(s.Audit.Breaches) == 0 {
		return nil
	}
	const deepest = 32
	all := s.Audit.Breaches
	root := &branch{LeftOut: max(0, len(all)-room)}
	for _, e := range all[:len(all)-root.LeftOut] {
		at := root
		for _, name := range e.Agents[:min(len(e.Agents), deepest)] {
			at = at.child(name)
		}
		call := runtree.Node{Kind: runtree.Call, Detail: e.Action, Outcome: strings.ReplaceAll(e.Outcome, "_", " "), Decision: e.Effect}
		at.Below = append(at.Below, &branch{Node: call, Clause: e.Check + ": " + e.Clause})
	}
	return root
}
