package authority

import (
	"errors"

	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/report"
)

// ErrNoActions marks a run that holds no tool call, process launch or connection.
var ErrNoActions = errors.New("nothing to audit: no tool call, process launch or connection was found")

// Run audits logs and chains as one run. from names their format, or is empty.
// If a chain is damaged the report holds that alone, since none of its events can
// be trusted.
func Run(sources []ingest.Source, from string, set *Set, watchers ...Watcher) (*report.Report, error) {
	auditor := NewAuditor(set, watchers...)
	inputs, damage, err := auditor.read(sources, from)
	result := auditor.Finish()
	switch {
	case err != nil:
		return nil, err
	case len(damage) > 0:
		return &report.Report{Command: "audit", Inputs: inputs, Findings: damage}, nil
	case result.Data.Actions == 0:
		return nil, ErrNoActions
	}
	return result.report(inputs), nil
}

func (a *Auditor) read(sources []ingest.Source, from string) (inputs []report.Input, damage []finding.Finding, err error) {
	for _, src := range ingest.Together(sources) {
		reading, err := ingest.Events(src, from, func(seq int, e *event.Event) error {
			a.Add(e, action.Place{Input: src.Name, Seq: seq})
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		if reading.Format != "" {
			inputs = append(inputs, reading.Input)
		}
		damage = append(damage, reading.Damage()...)
		if reading.Held {
			a.result.held = append(a.result.held, src.Name)
		}
		if reading.Chain != nil {
			a.result.chains = append(a.result.chains, src.Name)
		}
	}
	return inputs, damage, nil
}
