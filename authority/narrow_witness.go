package authority

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/internal/automata"
)

// compare looks for an action that stated, which is g as written, admits and b does not.
func (g *Grant) compare(stated *Grant, b bound, budget *automata.Budget) (f finding.Finding, wider bool) {
	undecided := ""
	for _, most := range []Effect{Audit, Review} { // the better witness is one that simply passes
		witness, doubt := findWitness(stated, &b, most, budget)
		if witness == nil {
			undecided = cmp.Or(undecided, doubt)
			continue
		}
		verb := map[Effect]string{Audit: "allows:  ", Review: "reviews: "}[most]
		if f = g.wider(b.reason, "%s", b.words); b.total {
			f.Message += ", when this action is repeated"
		}
		f.Details = []string{"clause:  " + cut(b.clause) + ", of grant " + b.owner.ID,
			verb + cut(witness.String()), "witness: " + string(witness.AppendJSON(nil))}
		return f, true
	}
	return g.notDecided("the clause "+b.clause+" of grant "+b.owner.ID, undecided), undecided != ""
}

// findWitness returns an action to which stated gives nothing stricter than most,
// and b does. If there is none it returns nil, and why if that is not certain.
func findWitness(stated *Grant, b *bound, most Effect, budget *automata.Budget) (witness *Judgement, doubt string) {
	const tryCost, tooComplex = 1 << 17, "the patterns are too complex"
	if *budget <= 0 {
		return nil, tooComplex
	}
	want := allOf(b.broken(stated, most), b.within.gives(yes, objecting), stated.admits(most))
	// Most children are narrower by their own clauses, or wider by the first action
	// that those give. What they inherit, which may be much, is needed only otherwise.
	possible := false
	try := func(chosen map[string]choice) bool {
		possible, *budget = true, *budget-tryCost
		witness = b.confirm(stated, most, witnessEvent(stated, chosen))
		return witness != nil
	}
	s := newSearch(want, budget)
	_, err := s.run(func(chosen map[string]choice) bool { return try(chosen) || stated.Parent != nil })
	if possible && witness == nil && stated.Parent != nil {
		for inherited := range stated.Parent.Lineage() {
			want.parts = append(want.parts, inherited.admits(most))
		}
		s, possible = newSearch(want, budget), false
		_, err = s.run(try)
	}
	switch {
	case witness != nil:
	case possible || s.inexact:
		doubt = "they test different things, or use regular expressions, ranges or traits"
	case err != nil:
		doubt = tooComplex
	}
	return witness, doubt
}

// broken is the goal that an action breaks b. For a total, it is that the action
// counts towards it and that no total of the child stops it as soon.
func (b *bound) broken(child *Grant, most Effect) goal {
	if !b.total {
		return b.alone.admits(most).not()
	}
	limit := &b.alone.Limits[0]
	g := limit.counts()
	for _, own := range child.Limits {
		if own.Currency == limit.Currency && own.PerRun != nil && own.PerRun.Cmp(limit.PerRun) <= 0 {
			g.parts = append(g.parts, own.When.gives(no, objecting))
		}
	}
	return g
}

// confirm puts an event to the classifier and the evaluator, and returns it if it is a witness.
func (b *bound) confirm(stated *Grant, most Effect, e event.Event) *Judgement {
	j := &Judgement{Event: e}
	var classifier action.Classifier
	classifier.Describe(&j.Action)
	if stated.Judge(j); j.Effect() > most {
		return nil
	}
	if b.alone.Judge(j); j.Effect() > most || b.total && len(j.charges) > 0 {
		return j
	}
	return nil
}

// witnessEvent writes the tool call that a search's choices describe.
func witnessEvent(g *Grant, chosen map[string]choice) event.Event {
	text := func(variable string) string { return chosen[variable].Text }
	e := event.Event{
		Kind: event.Tool, Tool: cmp.Or(text("tool"), "tool"),
		Agent: cmp.Or(text("agent"), g.Holder), Person: cmp.Or(text("person"), g.Principal),
	}
	if n := action.Decimal(text(timeVariable)); n != nil {
		nanos, rest := new(big.Int).Mul(n.Num(), big.NewInt(int64(time.Second))), new(big.Int)
		whole, _ := nanos.DivMod(nanos.Div(nanos, n.Denom()), big.NewInt(int64(time.Second)), rest)
		e.Time = time.Unix(whole.Int64(), rest.Int64()).UTC().Format(time.RFC3339Nano)
	}
	evidence := map[string]any{}
	for variable, c := range chosen {
		name, isEvidence := strings.CutPrefix(variable, "evidence.")
		switch {
		case c.Text == "" || strings.Contains(variable, " "): // absent, or a flag
		case isEvidence && c.Type == action.Text:
			evidence[name] = c.Text
		case isEvidence:
			evidence[name] = jsontext.Value(c.Text)
		case strings.HasPrefix(variable, "fields."), slices.Contains([]string{"scale", "amount", "phrase", currencyVariable, irreversibleVariable}, variable):
			e.Set(strings.TrimPrefix(variable, "fields."), c.Text)
		}
	}
	if reported, err := json.Marshal(evidence, json.Deterministic(true)); err == nil && len(evidence) > 0 {
		e.Set(toolcall.Evidence, string(reported))
	}
	witnessStep(&e, chosen)
	return e
}

// witnessStep gives a witness the command, file, address or resource that it acts on.
func witnessStep(e *event.Event, chosen map[string]choice) {
	text := func(variable string) string { return chosen[variable].Text }
	target, operation := chosen["target"], cmp.Or(text("operation"), action.Read)
	words := strings.Fields(text("program") + " " + text("subcommand") + " " + text("argument"))
	e.Command = cmp.Or(text("command"), strings.Join(words, " "))
	e.Method = map[string]string{action.Get: "GET", action.Send: "POST", action.Delete: "DELETE"}[operation]
	switch {
	case e.Command != "" && target.kind != action.Resource && text("command") == "":
		e.Command, e.Method = e.Command+" "+target.Text, ""
	case e.Command != "":
		e.Method = ""
	case target.kind == action.Address:
		e.URL = target.Text
	case text("host") != "":
		e.Host = text("host")
		e.Port, _ = strconv.Atoi(text("port")) // 0 is none
	case target.kind == action.Path:
		e.File, e.Method = target.Text, ""
		e.Set(toolcall.Access, operation)
	default:
		e.Method = ""
		e.Set(toolcall.Operation, operation)
		e.Set(toolcall.Target, cmp.Or(target.Text, "example"))
	}
}
