// Package activity says what happened in a run: an overview of a chain, or a
// listing of the receipts that a filter picks.
package activity

import (
	"cmp"
	"io"
	"slices"
	"time"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/openshell"
	"receipts/runtree"
)

// These bound an Overview's memory. Past them events are counted, not named.
const (
	mostGroups = 20_000
	mostNotes  = 200
	mostNodes  = 2000 // of the tree of tool calls
)

// An Overview summarises a run.
type Overview struct {
	RunID     string         `json:"run_id"`
	Head      chain.Head     `json:"head"`
	Receipts  int            `json:"receipts"`
	First     time.Time      `json:"first,omitzero"`
	Last      time.Time      `json:"last,omitzero"`
	Decisions event.Counts   `json:"decisions"`
	Kinds     map[string]int `json:"kinds"`

	Reach         []Reach     `json:"reach"`      // busiest first
	Objections    []Objection `json:"objections"` // denials and audit-mode violations, commonest first
	PolicyChanges Notes       `json:"policy_changes"`
	Doubts        Notes       `json:"doubts"`    // gap, unparsed and flagged receipts, and set-aside tails
	Ungrouped     int         `json:"ungrouped"` // events that Reach or Objections had no room for

	Tree *runtree.Node `json:"tree,omitempty"` // the tool calls, if there were any

	reach      map[reachKey]*Reach
	objections map[objectionKey]*Objection
}

// A Reach counts the decisions on one binary's traffic to one destination. A
// request inside a tunnel has no binary, since the log gives none.
type Reach struct {
	Binary      string `json:"binary,omitempty"`
	Destination string `json:"destination"`
	Kind        string `json:"kind"`
	event.Counts
}

type reachKey struct {
	binary, host, kind string
	port               int
}

// An Objection is a group of like events that were denied or only audited.
type Objection struct {
	Decision string `json:"decision"`
	Count    int    `json:"count"`
	First    Note   `json:"first"`
}

type objectionKey struct {
	reachKey
	decision, method, tool string
}

// Notes are the first few receipts of some sort, and how many there were.
type Notes struct {
	Count int    `json:"count"`
	First []Note `json:"first"`
}

// A Note points at one receipt.
type Note struct {
	Seq  int    `json:"seq"`
	Time string `json:"time,omitempty"`
	Text string `json:"text"`
}

func (n *Notes) add(r *chain.Receipt, prefix string) {
	if n.Count++; len(n.First) < mostNotes {
		n.First = append(n.First, Note{r.Seq, r.Time, prefix + Describe(r)})
	}
}

// Summarise verifies a chain and summarises the receipts that f picks. The
// Overview is nil if the chain is damaged. opts.Visit, if set, sees those receipts too.
func Summarise(r io.Reader, opts chain.Options, f Filter) (*Overview, *chain.Result, error) {
	s, also := NewSummariser(opts.Name, f), opts.Visit
	opts.Visit = func(r *chain.Receipt) error {
		if s.Add(r) && also != nil {
			return also(r)
		}
		return nil
	}
	result, err := chain.Scan(r, opts)
	if err != nil || !result.Intact {
		return nil, result, err
	}
	o := s.Overview()
	o.RunID, o.Head = result.Header.RunID, result.Head
	return o, result, nil
}

// A Summariser makes an Overview for a caller that verifies the chain itself.
type Summariser struct {
	name     string
	filter   Filter
	overview *Overview
	tree     *runtree.Builder
}

// NewSummariser returns a Summariser of the receipts that f picks from the named chain.
func NewSummariser(name string, f Filter) *Summariser {
	o := &Overview{Kinds: map[string]int{}, reach: map[reachKey]*Reach{}, objections: map[objectionKey]*Objection{}}
	return &Summariser{name, f, o, runtree.NewBuilder(mostNodes)}
}

// Add takes the chain's next line, and reports whether the filter picked it.
func (s *Summariser) Add(r *chain.Receipt) bool {
	if r.Seal != nil && r.Seal.SetAside != nil {
		s.overview.Doubts.add(r, "an unsealed tail was set aside in "+r.Seal.SetAside.File(s.name))
	}
	picked := s.filter.Match(r)
	if r.Type == chain.TypeEvent && (picked || r.Kind == event.Outcome) { // a filter must not hide how a call ended
		s.tree.Add(r.Seq, &r.Event)
	}
	if picked {
		s.overview.add(r)
	}
	return picked
}

// Overview ends the summary, which lacks RunID and Head. Call it once.
func (s *Summariser) Overview() *Overview {
	s.overview.Tree = s.tree.Tree()
	s.overview.sort()
	return s.overview
}

func (o *Overview) add(r *chain.Receipt) {
	o.Receipts++
	o.Decisions.Count(r.Decision)
	if kind := kindOf(r); len(o.Kinds) < mostNotes || o.Kinds[kind] > 0 {
		o.Kinds[kind]++
	}
	if t, ok := r.When(); ok {
		if o.First.IsZero() || t.Before(o.First) {
			o.First = t
		}
		if t.After(o.Last) {
			o.Last = t
		}
	}
	if r.Notable() {
		o.Doubts.add(r, r.Kind+": ")
	}
	if changesPolicy(r) {
		o.PolicyChanges.add(r, "")
	} else if r.Decision != "" {
		o.group(r)
	}
}

func changesPolicy(r *chain.Receipt) bool {
	if r.Kind != event.Config {
		return r.Approval != nil
	}
	switch r.Activity {
	case "proposed", "approved", "rejected", "merged", "removed", "fail_closed", "retained_last_valid":
		return true
	}
	return r.Fields.Get(openshell.PolicyLoad) != ""
}

func (o *Overview) group(r *chain.Receipt) {
	key := reachKey{r.Binary, cmp.Or(r.Host, r.IP), r.Kind, r.Port}
	grouped := key.host == "" || o.addReach(key, r)
	if r.Decision == event.Deny || r.Decision == event.Audit {
		grouped = o.addObjection(objectionKey{key, r.Decision, r.Method, r.Tool}, r) && grouped
	}
	if !grouped {
		o.Ungrouped++
	}
}

func (o *Overview) addReach(key reachKey, r *chain.Receipt) bool {
	reach := o.reach[key]
	if reach == nil {
		if len(o.reach) == mostGroups {
			return false
		}
		reach = &Reach{Binary: r.Binary, Destination: destination(&r.Event), Kind: r.Kind}
		o.reach[key] = reach
	}
	reach.Count(r.Decision)
	return true
}

func (o *Overview) addObjection(key objectionKey, r *chain.Receipt) bool {
	objection := o.objections[key]
	if objection == nil {
		if len(o.objections) == mostGroups {
			return false
		}
		objection = &Objection{Decision: r.Decision, First: Note{r.Seq, r.Time, Describe(r)}}
		o.objections[key] = objection
	}
	objection.Count++
	return true
}

func (o *Overview) sort() {
	total := func(c event.Counts) int { return c.Allow + c.Deny + c.Audit + c.Review }
	for _, reach := range o.reach {
		o.Reach = append(o.Reach, *reach)
	}
	slices.SortFunc(o.Reach, func(a, b Reach) int {
		return cmp.Or(total(b.Counts)-total(a.Counts), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Binary, b.Binary), cmp.Compare(a.Kind, b.Kind))
	})
	for _, objection := range o.objections {
		o.Objections = append(o.Objections, *objection)
	}
	slices.SortFunc(o.Objections, func(a, b Objection) int { return cmp.Or(b.Count-a.Count, a.First.Seq-b.First.Seq) })
}
