package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/report"
)

// The labels of an AgentChain.
const (
	Authorised = "authorised" // each agent holds a grant from the one before
	Unverified = "unverified" // the run says so, but no trusted key does
	Observed   = "observed"   // the trace shows it, and no grant does
)

// An AgentChain is one path from a person to an agent that acted.
type AgentChain struct {
	Agents  []string `json:"agents"`
	Label   string   `json:"label"`
	Actions int      `json:"actions"`
}

// An Observer is a Watcher of what a run says that gives no authority: which
// agent called which, and what a model thought of it.
type Observer struct {
	chains []AgentChain
	recent map[chainID]int // an index in chains, or -1 if there was no room
	advice []string

	last   chainID // most actions follow one of the same chain
	lastAt int
}

// A chainID stands for all that the path and label of an action's chain depend on.
type chainID struct {
	person, agent, parents string
	grant, claimed         *Grant
}

const mostChains = 100

// Watch counts an action under its chain of agents, and notes any advice.
func (o *Observer) Watch(j *Judgement) {
	o.noteAdvice(j)
	if j.Steps == nil || j.Agent == "" {
		return
	}
	id := chainID{j.Person, j.Agent, strings.Join(j.Parents, "\n"), j.Grant, j.Claimed}
	if id != o.last {
		o.last, o.lastAt = id, o.index(id, j)
	}
	if o.lastAt >= 0 {
		o.chains[o.lastAt].Actions++
	}
}

func (o *Observer) index(id chainID, j *Judgement) int {
	i, seen := o.recent[id]
	if !seen {
		if o.recent == nil || len(o.recent) > mostListed {
			o.recent = map[chainID]int{}
		}
		i = o.find(AgentChain{Agents: j.Agents(), Label: j.label()})
		o.recent[id] = i
	}
	return i
}

func (o *Observer) find(chain AgentChain) int {
	i := slices.IndexFunc(o.chains, func(c AgentChain) bool { return c.Label == chain.Label && slices.Equal(c.Agents, chain.Agents) })
	if i < 0 && len(o.chains) < mostChains {
		i, o.chains = len(o.chains), append(o.chains, chain)
	}
	return i
}

// label says whether grants were passed down the very path that the action shows.
func (j *Judgement) label() string {
	path := slices.Compact(append(slices.Clone(j.Parents), j.Agent))
	passedDown := func(g *Grant) bool {
		holders := g.holders()
		flawed := slices.ContainsFunc(slices.Collect(g.Lineage()), func(g *Grant) bool { return g.Flaw != nil })
		return !flawed && len(holders) >= len(path) && slices.Equal(holders[len(holders)-len(path):], path)
	}
	switch {
	case passedDown(j.Grant), passedDown(j.Claimed) && j.Claimed.Signed:
		return Authorised
	case passedDown(j.Claimed):
		return Unverified
	}
	return Observed
}

// adviceFields are those of Event.Fields in which a model's opinion is recorded.
var adviceFields = []string{"model_verdict", "intent", "decision_signal"}

func (o *Observer) noteAdvice(j *Judgement) {
	if len(j.Fields) == 0 && j.Phrase == "" || len(o.advice) >= mostChains {
		return
	}
	if j.Phrase != "" && len(j.Breaches) == 0 { // grants that have no rule about it
		o.advice = append(o.advice, fmt.Sprintf("%s holds the known prompt-injection phrase %s, which is only a hint", cmp.Or(j.Call, cut(j.String())), j.Phrase))
	}
	say := func(name, value string) {
		text := fmt.Sprintf("a model's opinion of %s, which decides nothing: %s is %s", cmp.Or(j.Call, cut(j.String())), name, cut(value))
		o.advice = append(o.advice, text)
	}
	for _, name := range adviceFields {
		if value := j.Fields.Get(name); value != "" {
			say(name, value)
		}
	}
	if verdict := j.Fields.Get(toolcall.Verdict); verdict == "within_intent" || verdict == "outside_intent" || verdict == "needs_human" {
		say(toolcall.Verdict, verdict)
	}
}

// Finish lists the chains and the advice.
func (o *Observer) Finish(r *Result) {
	for _, text := range o.advice {
		r.Advise(text)
	}
	section, observed := report.Section{Title: "Chains of agents", Header: []string{"Chain", "Authority", "Actions"}}, 0
	for _, c := range o.chains {
		words := c.Label
		if c.Label == Observed {
			words, observed = "observed, not authorised", observed+1
		}
		section.Rows = append(section.Rows, []string{cut(strings.Join(c.Agents, " > ")), words, strconv.Itoa(c.Actions)})
	}
	r.Data.Chains = o.chains
	// One agent by itself is no chain.
	if !slices.ContainsFunc(o.chains, func(c AgentChain) bool { return len(c.Agents) > 1 }) {
		return
	}
	if r.Sections = append(r.Sections, section); observed > 0 {
		r.Findings = append(r.Findings, finding.Finding{Check: CheckDelegation, Status: finding.NotApplicable, Reasons: []string{Observed},
			Message: report.Count(observed, "chain") + " of agents observed, not authorised: the trace shows who called whom, and no grant does"})
	}
}

// Advise shows something that a model or a person said, and that decides nothing.
func (r *Result) Advise(text string) {
	const most = 100
	if text = cut(text); len(r.Data.Advice) < most && !slices.Contains(r.Data.Advice, text) {
		r.Data.Advice = append(r.Data.Advice, text)
		r.Findings = append(r.Findings, finding.Finding{Check: CheckAdvice, Status: finding.NotApplicable, Reasons: []string{"advice"}, Message: text})
	}
}
