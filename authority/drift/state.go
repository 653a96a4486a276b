package drift

import (
	"strings"

	"receipts/authority/action"
)

// A state is an action with its particulars left out, since those differ in every run.
type state struct {
	operation string
	kind      action.Kind
	traits    action.Trait
	hidden    bool // it touches a file or folder whose name starts with a dot
}

// marks returns the state's traits, with one more bit for a hidden file.
func (s state) marks() uint {
	marks := uint(s.traits) << 1
	if s.hidden {
		marks |= 1
	}
	return marks
}

func stateOf(a *action.Action) state {
	if a.Memo == nil {
		return stateOfSteps(a)
	}
	s, known := a.Memo.Watched.(state)
	if !known {
		s = stateOfSteps(a)
		a.Memo.Watched = s
	}
	return s
}

func stateOfSteps(a *action.Action) state {
	s := state{operation: a.Steps[0].Operation, kind: a.Steps[0].Kind}
	if a.Command != "" {
		s.operation, s.kind = action.Execute, action.Program
	}
	for i := range a.Steps {
		step := &a.Steps[i]
		s.traits |= step.Traits &^ action.Recursive
		if step.Kind == action.Path && step.Traits&action.OutsideProject != 0 || step.Kind == action.Path && a.Command == "" {
			s.hidden = s.hidden || isHidden(&step.Target)
		}
	}
	return s
}

// isHidden looks at a path's shortest spelling, so that a project's own place does not count.
func isHidden(path *action.Value) bool {
	name := path.Text
	for _, other := range path.Also {
		if len(other) < len(name) {
			name = other
		}
	}
	name = strings.TrimLeft(strings.ReplaceAll(name, "../", ""), "/")
	return name != "." && name != ".." && (strings.HasPrefix(name, ".") || strings.Contains(name, "/."))
}

func (s state) String() string {
	var notes []string
	for i, name := range action.TraitNames {
		if s.traits&(1<<i) != 0 {
			notes = append(notes, name)
		}
	}
	if s.hidden {
		notes = append(notes, "hidden file")
	}
	name := s.operation + map[action.Kind]string{action.Program: " command", action.Path: " file", action.Address: " address"}[s.kind]
	if len(notes) > 0 {
		name += " (" + strings.Join(notes, ", ") + ")"
	}
	return name
}

// A sequenceID tells apart the actions of agents whose records are interleaved.
type sequenceID struct{ input, session, agent string }

func sequenceOf(a *action.Action) sequenceID {
	if a.Session != "" {
		return sequenceID{"", a.Session, a.Agent}
	}
	return sequenceID{a.Input, "", a.Agent}
}
