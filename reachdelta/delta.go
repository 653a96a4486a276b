// Package reachdelta finds everything that a policy change adds and removes, and
// decides whether the change needs review.
//
// The network comparison is exact. It splits hosts, binaries, addresses and
// requests into classes that neither policy can tell apart, and asks package
// policy about one member of each. It holds no rule of OpenShell's own, and
// policy.Decide confirms each witness before it is kept.
package reachdelta

import (
	"cmp"
	"fmt"
	"slices"

	"receipts/policy"
)

// The domains of an Entry.
const (
	Network    = "network"
	Filesystem = "filesystem"
	Process    = "process"
	Landlock   = "landlock"
	Middleware = "middleware"
	Credential = "credential"
)

// An Entry is one thing that a change adds or removes, or a note about it.
type Entry struct {
	Domain     string   `json:"domain"`
	Summary    string   `json:"summary"`
	Categories []string `json:"categories,omitempty"`
	Rule       string   `json:"rule,omitempty"`
	policy.Place

	Binaries []string `json:"binaries,omitempty"`
	Hosts    []string `json:"hosts,omitempty"`
	Ports    []int    `json:"ports,omitempty"`

	// Witness is denied by one policy and reaches under the other.
	Witness *policy.Request `json:"witness,omitzero"`
	Before  policy.Decision `json:"before,omitempty"`
	After   policy.Decision `json:"after,omitempty"`

	// Used says, of removed network reach, whether recorded runs used it, and Use
	// where. Used is absent if no runs were given, or if they do not tell.
	Used *bool `json:"used,omitzero"`
	Use  *Use  `json:"use,omitzero"`

	// Parts are the entries that this one sums up, where an endpoint has many.
	Parts []*Entry `json:"parts,omitempty"`

	// The grant behind the entry, in the policy that has the reach.
	Endpoint *policy.Endpoint `json:"-"`
	Matcher  *policy.Matcher  `json:"-"`

	cause cause
	file  *policy.FileGrant
	risks []risk
}

// A Use is the recorded traffic that needed an Entry's reach.
type Use struct {
	Count    int      `json:"count"`
	Possible int      `json:"possible"` // further events that may have: the log does not say
	Receipts []string `json:"receipts"` // the first few, as PATH#SEQ
	Summary  string   `json:"summary"`
}

// A Doubt is something that kept a comparison from being complete.
type Doubt struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	policy.Place
}

// A Delta is the difference between two policies. It is exact if Unknown is empty.
type Delta struct {
	Added   []*Entry `json:"added"`
	Removed []*Entry `json:"removed"`
	Notes   []*Entry `json:"notes"` // changes that turn no deny into reach
	Unknown []Doubt  `json:"unknown"`
}

// Options say what is known beyond the two policies.
type Options struct {
	// Credentialed are hosts at which the sandbox holds credentials.
	Credentialed []policy.Glob

	// Resolve, if set, follows the symbolic links in a path. A file grant then covers
	// another only if it does so both as written and as resolved.
	Resolve func(path string) (string, error)

	// AddedOnly leaves network reach out of Removed, which saves much of the work.
	AddedOnly bool
}

// A comparison is one run of Compare.
type comparison struct {
	Delta
	Options
	policies pair[*policy.Policy]
	work     *work
}

// A pair holds something for the policy before and for the policy after.
type pair[T any] [2]T

const before, after = 0, 1

// Compare returns what next adds to and removes from previous, riskiest first.
func Compare(previous, next *policy.Policy, opts Options) *Delta {
	c := newComparison(previous, next, opts)
	c.compare()
	c.rejections()
	return c.sorted()
}

func newComparison(previous, next *policy.Policy, opts Options) *comparison {
	c := &comparison{Options: opts, policies: pair[*policy.Policy]{previous, next}}
	c.work = newWork(c.policies)
	return c
}

func (c *comparison) compare() {
	changed := c.changedEndpoints()
	c.network(changed)
	c.credentialUse(changed)
	c.idleGrants(changed)
	c.middleware()
	c.unmodelled()
	if c.policies[before].Kind == policy.Whole || c.policies[after].Kind == policy.Whole {
		c.filesystem()
		c.process()
	}
}

// record files an entry under the side that has the reach.
func (c *comparison) record(side int, e *Entry) {
	if side == after {
		c.Added = append(c.Added, e)
		return
	}
	e.Categories, e.risks = nil, nil
	c.Removed = append(c.Removed, e)
}

func (c *comparison) doubt(reason string, at policy.Place, format string, args ...any) {
	d := Doubt{reason, fmt.Sprintf(format, args...), at}
	if !slices.Contains(c.Unknown[max(0, len(c.Unknown)-100):], d) {
		c.Unknown = append(c.Unknown, d)
	}
}

func (c *comparison) sorted() *Delta {
	for _, entries := range [][]*Entry{c.Added, c.Removed, c.Notes} {
		slices.SortStableFunc(entries, func(a, b *Entry) int {
			return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.Path, b.Path), a.Line-b.Line, cmp.Compare(a.Summary, b.Summary))
		})
	}
	return &c.Delta
}

// Risky returns the added entries, and the notes that count though they add no reach.
func (d *Delta) Risky() []*Entry {
	return slices.Concat(d.Added, slices.DeleteFunc(slices.Clone(d.Notes), func(e *Entry) bool { return e.Categories == nil }))
}

// unmodelled doubts each unmodelled thing that only one policy has.
func (c *comparison) unmodelled() {
	type key struct{ where, what, value string }
	each := func(p *policy.Policy, visit func(key, policy.Unmodelled)) {
		for _, u := range p.Unmodelled {
			visit(key{"", u.What, u.Value}, u)
		}
		for _, e := range p.Endpoints() {
			for _, u := range e.Unmodelled {
				visit(key{e.String(), u.What, u.Value}, u)
			}
		}
	}
	for side, p := range c.policies {
		others := map[key]int{}
		each(c.policies[1-side], func(k key, _ policy.Unmodelled) { others[k]++ })
		each(p, func(k key, u policy.Unmodelled) {
			if others[k]--; others[k] < 0 {
				c.doubtUnmodelled(u)
			}
		})
	}
}

func (c *comparison) doubtUnmodelled(u policy.Unmodelled) {
	c.doubt("unmodelled_field", u.Place, "%s is not modelled, and differs or bears on the change", u.What)
}

// rejections covers policies that recent versions of OpenShell refuse to load. A
// sandbox given one denies everything, so mending it adds all that it grants.
func (c *comparison) rejections() {
	old, now := c.policies[before].Rejections(), c.policies[after].Rejections()
	known := map[string]bool{}
	for _, p := range old {
		known[p.Message] = true
	}
	for _, p := range now {
		if known[p.Message] {
			c.Notes = append(c.Notes, &Entry{Domain: Network, Summary: "OpenShell 0.0.111 would load neither policy: " + p.Message, Place: p.Place})
		} else {
			c.doubt("policy_rejected", p.Place, "OpenShell 0.0.111 would not load the new policy: %s", p.Message)
		}
	}
	if len(old) > 0 && len(now) == 0 && len(c.policies[after].Endpoints()) > 0 {
		c.doubt("policy_rejected", old[0].Place, "OpenShell 0.0.111 would not load the old policy, so there all of the new one is added: %s", old[0].Message)
	}
}
