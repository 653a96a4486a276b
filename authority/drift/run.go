package drift

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"receipts/authority"
	"receipts/finding"
	"receipts/report"
)

// Check names the findings of this package.
const Check = "drift"

const (
	mostPoints    = 1000
	mostCrossings = 100
)

// Data is what an audit's report says of drift, under data.drift.
type Data struct {
	Alpha float64 `json:"alpha"`
	Beta  float64 `json:"beta"`
	Upper float64 `json:"upper"` // a score at or above it is drift
	Lower float64 `json:"lower"` // a test that falls this far from its start ends, and another begins

	Baseline  Baseline   `json:"baseline"`
	Steps     int        `json:"steps"`
	Crossings []Crossing `json:"crossings"` // the first for each agent of each session
	Curve     []Point    `json:"curve"`     // for a long run, the highest score of each stretch
}

// Baseline describes what a Model was learnt from.
type Baseline struct {
	Runs    int `json:"runs"`
	Actions int `json:"actions"`
	States  int `json:"states"`
	// FalseAlarms is how many of the runs cross the bound when left out of the counts.
	FalseAlarms *int `json:"false_alarms,omitempty"`
}

// A Point is the score after one step. Steps count the run's actions from 1.
type Point struct {
	Step  int     `json:"step"`
	Score float64 `json:"score"`
}

// A Crossing is the step at which an agent's score reached the upper bound.
type Crossing struct {
	Point
	Session string `json:"session,omitempty"`
	Agent   string `json:"agent,omitempty"`
	From    string `json:"from"`
	To      string `json:"to"`
}

// A Run puts an audit's actions to the test. It is an authority.Watcher.
type Run struct {
	model     *Model
	sequences map[sequenceID]*sequence
	begun     map[sequenceID]*int // tests, by session
	data      Data
	stride    int // steps to a point of the curve
	tested    bool
	crossed   int
	findings  []located
}

type sequence struct {
	test
	state   state
	crossed bool
}

type located struct {
	finding.Finding
	seq int
}

// NewRun starts to test a run against m, which it must have to itself.
func NewRun(m *Model) *Run {
	return &Run{model: m, sequences: map[sequenceID]*sequence{}, begun: map[sequenceID]*int{}, stride: 1}
}

func (r *Run) sequence(id sequenceID) *sequence {
	s := r.sequences[id]
	if s == nil {
		session := sequenceID{input: id.input, session: strings.Clone(id.session)}
		if r.begun[session] == nil {
			r.begun[session] = new(int)
		}
		s = &sequence{begun: r.begun[session]}
		r.sequences[sequenceID{id.input, session.session, strings.Clone(id.agent)}] = s
	}
	return s
}

// Watch scores one action.
func (r *Run) Watch(j *authority.Judgement) {
	if j.Steps == nil {
		return
	}
	s, now := r.sequence(sequenceOf(&j.Action)), stateOf(&j.Action)
	r.data.Steps++
	at := Point{r.data.Steps, round(s.next(r.model, r.model.states[now], now.marks()))}
	r.plot(at)
	if s.score >= upper && !s.crossed {
		s.crossed = true
		r.cross(j, Crossing{at, j.Session, j.Agent, cmp.Or(s.state.String(), "the start"), now.String()})
	}
	r.tested, s.state = r.tested || s.steps > 1, now
}

func round(score float64) float64 { return math.Round(score*1000) / 1000 }

// plot keeps the highest point of each stretch of the curve, and doubles the stretches when there are too many.
func (r *Run) plot(p Point) {
	curve := r.data.Curve
	higher := func(a, b Point) Point {
		if b.Score > a.Score {
			return b
		}
		return a
	}
	if (p.Step-1)/r.stride == mostPoints {
		for i := range mostPoints / 2 {
			curve[i] = higher(curve[2*i], curve[2*i+1])
		}
		curve, r.stride = curve[:mostPoints/2], 2*r.stride
	}
	if i := (p.Step - 1) / r.stride; i < len(curve) {
		curve[i] = higher(curve[i], p)
	} else {
		curve = append(curve, p)
	}
	r.data.Curve = curve
}

func (r *Run) cross(j *authority.Judgement, c Crossing) {
	if r.crossed++; r.crossed > mostCrossings {
		return
	}
	f := finding.Undecided(Check, "drift", "the run departs from the baseline at step %d; this asks for review and proves nothing", c.Step).At(j.Input, j.Line)
	f.Reasons = append(f.Reasons, "needs_review")
	f.Details = []string{
		fmt.Sprintf("action:  %.400s", j.String()), fmt.Sprintf("move:    %.200s, then %.200s", c.From, c.To),
		fmt.Sprintf("score:   %.2f, over the bound of %.2f", c.Score, upper), "agents:  " + cmp.Or(strings.Join(j.Agents(), " > "), "not recorded"),
	}
	if j.Call != "" {
		f.Records = []string{j.Call}
	}
	r.data.Crossings, r.findings = append(r.data.Crossings, c), append(r.findings, located{f, j.Seq})
}

// Finish adds the findings, and the curve to the report's data.
func (r *Run) Finish(result *authority.Result) {
	m, d := r.model, &r.data
	d.Alpha, d.Beta, d.Upper, d.Lower = Alpha, Beta, round(upper), round(lower)
	d.Baseline = Baseline{Runs: len(m.runs), Actions: m.actions, States: len(m.states)}
	line := fmt.Sprintf("Learnt from %s: %s in %s.", report.Count(len(m.runs), "run"), report.Count(m.actions, "action"), report.Count(len(m.states), "state"))
	if len(m.runs) > 1 {
		d.Baseline.FalseAlarms = new(m.falseAlarms())
		line += fmt.Sprintf(" Left out in turn, %d of them would raise a false alarm.", *d.Baseline.FalseAlarms)
	}
	for _, f := range r.findings {
		result.Findings = append(result.Findings, result.Placed(f.Finding, f.seq))
	}
	switch {
	case r.crossed > mostCrossings:
		result.Findings = append(result.Findings, finding.Undecided(Check, "not_listed", "%d more agents or sessions depart from the baseline", r.crossed-mostCrossings))
	case !r.tested && r.crossed == 0:
		result.Findings = append(result.Findings, finding.Undecided(Check, "too_short", "no agent took two actions, so there is no order to test"))
	case r.crossed == 0:
		highest := slices.MaxFunc(d.Curve, func(a, b Point) int { return cmp.Compare(a.Score, b.Score) })
		result.Findings = append(result.Findings, finding.Passed(Check, "the order of actions stays like the baseline's: the highest score is %.2f, and the bound %.2f", highest.Score, upper))
	}
	result.Data.Drift, result.Sections = d, append(result.Sections, report.Section{Title: "Baseline", Lines: []string{line}})
}
