// Package drift tells when the order of an agent's actions stops looking like
// that of known-good runs. It learns a first-order Markov model of their states,
// and puts each run to Wald's sequential test. Drift asks for review; it is not proof.
package drift

import (
	"errors"
	"math"
	"math/bits"
	"strings"

	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/report"
)

// A novelty is the way in which a state is new to a baseline.
type novelty int

const (
	newState novelty = iota // but each of its traits is known
	newTrait
	known
)

// drifted is Q: the share of a drifted agent's actions that is new in each way.
// The rest is spread evenly over the known states.
var drifted = [...]float64{newState: 0.2, newTrait: 0.05, known: 0.75}

// leastChance is P for a novelty that no run of the baseline shows against the others.
var leastChance = [...]float64{newState: 1e-3, newTrait: 1e-6}

// A move goes from one state to the next, by their numbers. 0 is no state of the baseline.
type move struct{ from, to int32 }

// A row is what the baseline says of one state.
type row struct {
	marks      uint
	seen       int // actions in it
	leaves     int // moves from it
	successors int // different states that follow it
}

// A Model is what was learnt from known-good runs.
type Model struct {
	states map[state]int32
	rows   []row     // by the number of a state
	runs   [][]int32 // one for each agent of each session

	moves   map[move]int
	actions int
	marked  [bits.UintSize]int // actions with each mark
	novel   [known]int         // actions that are new to all runs but their own
}

func newModel() *Model {
	return &Model{states: map[state]int32{}, rows: make([]row, 1), moves: map[move]int{}}
}

// ErrNothingToLearn marks a baseline in which no agent takes two actions.
var ErrNothingToLearn = errors.New("the baseline holds no run of two or more actions")

// Learn reads known-good runs. A damaged one gives findings and no Model.
func Learn(sources []ingest.Source, from string) (m *Model, inputs []report.Input, damage []finding.Finding, err error) {
	m = newModel()
	var classifier action.Classifier
	for _, src := range ingest.Together(sources) {
		runOf := map[sequenceID]int{}
		reading, err := ingest.Events(src, from, func(_ int, e *event.Event) error {
			if a := (action.Action{Event: *e}); classifier.Describe(&a) {
				m.add(runOf, &a)
			}
			return nil
		})
		if err != nil {
			return nil, nil, nil, err
		}
		if damage = append(damage, reading.Damage()...); reading.Format != "" {
			inputs = append(inputs, reading.Input)
		}
	}
	if m.count(); len(damage) > 0 {
		return nil, inputs, damage, nil
	} else if len(m.moves) == 0 {
		return nil, nil, nil, ErrNothingToLearn
	}
	return m, inputs, nil, nil
}

func (m *Model) add(runOf map[sequenceID]int, a *action.Action) {
	id := sequenceOf(a)
	run, begun := runOf[id]
	if !begun {
		run, runOf[id], m.runs = len(m.runs), len(m.runs), append(m.runs, nil)
	}
	m.runs[run] = append(m.runs[run], m.number(stateOf(a)))
}

// number makes a state one of the baseline's.
func (m *Model) number(s state) int32 {
	if m.states[s] == 0 {
		s.operation = strings.Clone(s.operation)
		m.states[s], m.rows = int32(len(m.rows)), append(m.rows, row{marks: s.marks()})
	}
	return m.states[s]
}

// count fills in the model from its runs.
func (m *Model) count() {
	for _, run := range m.runs {
		m.tally(run, 1)
	}
	m.leaveOut(func(run []int32) { m.tallyNovel(run, 1) })
}

// leaveOut visits each run while the counts hold only the others, if there are others.
func (m *Model) leaveOut(visit func(run []int32)) {
	if len(m.runs) < 2 {
		return
	}
	for _, run := range m.runs {
		m.tally(run, -1)
		visit(run)
		m.tally(run, 1)
	}
}

// tally adds a run to the counts, or with a sign of -1 takes it out.
func (m *Model) tally(run []int32, sign int) {
	m.actions += sign * len(run)
	for step, s := range run {
		m.rows[s].seen += sign
		for marks := m.rows[s].marks; marks != 0; marks &= marks - 1 {
			m.marked[bits.TrailingZeros(marks)] += sign
		}
		if step == 0 {
			continue
		}
		mv, from := move{run[step-1], s}, &m.rows[run[step-1]]
		before := m.moves[mv]
		m.moves[mv], from.leaves = before+sign, from.leaves+sign
		if before == 0 || before+sign == 0 {
			from.successors += sign
		}
	}
}

// tallyNovel is tally for the novelties of a run that is left out.
func (m *Model) tallyNovel(run []int32, sign int) {
	for _, s := range run {
		if n := m.noveltyOf(s, m.rows[s].marks); n != known {
			m.novel[n] += sign
		}
	}
}

func (m *Model) noveltyOf(s int32, marks uint) novelty {
	if m.rows[s].seen > 0 {
		return known
	}
	for ; marks != 0; marks &= marks - 1 {
		if m.marked[bits.TrailingZeros(marks)] == 0 {
			return newTrait
		}
	}
	return newState
}

// chance is P for a novelty. It stays well under Q, so that even a baseline of
// unrelated runs cannot make a run of nothing but novelties look usual.
func (m *Model) chance(n novelty) float64 {
	return min(max(float64(m.novel[n])/float64(m.actions), leastChance[n]), drifted[n]/2)
}

// evidence returns ln(Q/P) for a move to a state with the given marks.
func (m *Model) evidence(mv move, marks uint) float64 {
	if n := m.noveltyOf(mv.to, marks); n != known {
		return math.Log(drifted[n] / m.chance(n))
	}
	from := &m.rows[mv.from]
	if from.leaves == 0 {
		return 0 // nothing is known of what follows
	}
	// Witten-Bell smoothing: the more kinds of successor a state has shown, the likelier is another.
	states, kinds := float64(len(m.states)), float64(from.successors)
	p := (float64(m.moves[mv]) + kinds/states) / (float64(from.leaves) + kinds)
	return math.Log(drifted[known] / states / (p * (1 - m.chance(newState) - m.chance(newTrait))))
}
