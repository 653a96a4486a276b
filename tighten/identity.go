package tighten

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/replay"
)

const (
	maxResources = 50
	maxExamples  = 5
	maxGuests    = 1000 // identities that no grant names
)

// An Identity is an agent, or a person with all the agents below them.
type Identity struct {
	Identity   string   `json:"identity"`
	Kind       string   `json:"kind"`       // agent or person
	References []string `json:"references"` // the ids of its grants
	Sessions   int      `json:"sessions"`
	Actions    int      `json:"actions"` // that happened and were not denied
	FirstSeen  string   `json:"first_seen,omitempty"`
	LastSeen   string   `json:"last_seen,omitempty"`

	GrantedOperations []string            `json:"granted_operations"`
	UsedOperations    []string            `json:"used_operations"`
	UnusedOperations  []string            `json:"unused_operations"`
	GrantedTargets    []string            `json:"granted_targets"`
	UsedResources     []string            `json:"used_resources"` // the first few
	UnusedTargets     []string            `json:"unused_targets"`
	WildcardNarrowing map[string][]string `json:"wildcard_narrowing"`

	Limits              []Limit `json:"limits"`
	GrantedMaxScale     number  `json:"granted_max_scale,omitzero"`
	LargestChange       number  `json:"largest_change"` // in records
	IrreversibleGranted bool    `json:"irreversible_granted"`
	IrreversibleUsed    bool    `json:"irreversible_used"`

	UsedOutsideLimits int      `json:"used_outside_limits"`
	BlockedAttempts   int      `json:"blocked_attempts"`
	Examples          []string `json:"examples"` // of those two
	UnusedShare       float64  `json:"unused_share"`
	Confidence        string   `json:"confidence"`

	uses     []*grantUse
	guest    bool // its uses are its own, and not those of all who hold the grants
	sessions map[string]bool
	session  string // the latest
	unused   []*Permission
}

// A Limit is a granted bound beside the most that was used.
type Limit struct {
	Grant       string `json:"grant"`
	Bound       string `json:"bound"` // per_action or per_run
	Unit        string `json:"unit"`  // records, or a currency
	Granted     number `json:"granted"`
	Largest     number `json:"largest"`
	Recommended number `json:"recommended"`
}

// A number is written exactly.
type number struct{ *big.Rat }

func (n number) String() string { return action.FormatDecimal(n.Rat) }

// MarshalJSON writes a plain decimal.
func (n number) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

func (id *Identity) see(j *authority.Judgement, session string, used, counted bool) {
	if session != id.session {
		if id.session = session; !id.sessions[session] {
			id.sessions[strings.Clone(session)] = true
		}
	}
	if j.Time != "" {
		id.FirstSeen, id.LastSeen = min(cmp.Or(id.FirstSeen, j.Time), j.Time), max(id.LastSeen, j.Time)
	}
	if !used {
		id.object(j)
		return
	}
	id.Actions++
	for i := 0; !counted && i < len(j.Steps); i++ {
		s := &j.Steps[i]
		if len(id.UsedOperations) < maxResources && s.Operation != action.Use && !slices.Contains(id.UsedOperations, s.Operation) {
			id.UsedOperations = append(id.UsedOperations, strings.Clone(s.Operation))
		}
		if len(id.UsedResources) < maxResources && !slices.Contains(id.UsedResources, s.Target.Text) {
			id.UsedResources = append(id.UsedResources, strings.Clone(s.Target.Text))
		}
	}
	if j.Mutates {
		if size := j.Scale().Value; size != nil && authority.Exceeds(size, id.LargestChange.Rat) {
			id.LargestChange.Set(size)
		}
	}
}

func (id *Identity) object(j *authority.Judgement) {
	how := "blocked"
	if j.Blocked() {
		id.BlockedAttempts++
	} else {
		how, id.UsedOutsideLimits = "outside its limits", id.UsedOutsideLimits+1
	}
	if len(id.Examples) < maxExamples {
		id.Examples = append(id.Examples, fmt.Sprintf("%s: %.200s (%s)", how, j.String(), replay.Receipt{Path: j.Input, Seq: j.Seq}))
	}
}

// summarise fills in what follows from the identity's uses.
func (id *Identity) summarise() {
	id.Sessions, id.WildcardNarrowing = len(id.sessions), map[string][]string{}
	var operations, targets []*item
	for _, u := range id.uses {
		id.References = append(id.References, u.grant.ID)
		operations, targets = append(operations, u.operations.items...), append(targets, u.targets.items...)
		id.IrreversibleGranted = id.IrreversibleGranted || mayBeIrreversible(u.grant)
		id.IrreversibleUsed = id.IrreversibleUsed || u.irreversible
		for i := range u.limits {
			id.Limits = append(id.Limits, u.bounds(i)...)
		}
		if most := maxScale(u.grant); most != nil && (id.GrantedMaxScale.Rat == nil || authority.Exceeds(most, id.GrantedMaxScale.Rat)) {
			id.GrantedMaxScale = number{most}
		}
	}
	id.GrantedOperations, id.UnusedOperations = id.list(operations)
	id.GrantedTargets, id.UnusedTargets = id.list(targets)
	if granted := len(id.GrantedOperations) + len(id.GrantedTargets); granted > 0 {
		id.UnusedShare = float64(100*(len(id.UnusedOperations)+len(id.UnusedTargets))/granted) / 100
	}
	for _, texts := range [][]string{id.UsedOperations, id.UsedResources} {
		for i := range texts {
			texts[i] = (&action.Value{Text: texts[i]}).String()
		}
		slices.Sort(texts)
	}
}

func (id *Identity) list(items []*item) (granted, unused []string) {
	used := map[string]bool{}
	for _, it := range items {
		text := it.pattern.Text
		if granted, used[text] = append(granted, text), used[text] || it.used; it.narrows() {
			id.WildcardNarrowing[text] = sortedSet(slices.Concat(id.WildcardNarrowing[text], it.names))
		}
	}
	granted = sortedSet(granted)
	return granted, slices.DeleteFunc(slices.Clone(granted), func(text string) bool { return used[text] })
}

func (it *item) narrows() bool { return it.used && !it.literal && !it.open }

func mayBeIrreversible(g *authority.Grant) bool {
	return !slices.ContainsFunc(slices.Collect(g.Lineage()), func(g *authority.Grant) bool { return g.ReversibleOnly })
}

// maxScale returns the most records that any one action under g may change, or nil.
func maxScale(g *authority.Grant) (most *big.Rat) {
	for ancestor := range g.Lineage() {
		for _, l := range ancestor.Limits {
			if l.When == nil && l.Currency == "" && l.PerAction != nil && (most == nil || authority.Exceeds(most, l.PerAction)) {
				most = l.PerAction
			}
		}
	}
	return most
}

// bounds returns the bounds of the grant's limit number i.
func (u *grantUse) bounds(i int) (bounds []Limit) {
	limit, use := &u.grant.Limits[i], &u.limits[i]
	add := func(name string, granted, largest *big.Rat) {
		if granted == nil {
			return
		}
		b := Limit{u.grant.ID, name, cmp.Or(limit.Currency, "records"), number{granted}, number{largest}, number{granted}}
		if !use.unsized {
			b.Recommended = number{headroom(largest, granted)}
		}
		bounds = append(bounds, b)
	}
	add("per_action", limit.PerAction, &use.largest)
	add("per_run", limit.PerRun, &use.largestRun)
	return bounds
}

func (id *Identity) row() []string {
	return []string{id.Identity, fmt.Sprint(id.Sessions), fmt.Sprint(id.Actions), id.LargestChange.String(),
		fmt.Sprint(id.UsedOutsideLimits), fmt.Sprint(id.BlockedAttempts), id.Confidence}
}
