package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"receipts/internal/parallel"
	"receipts/policy"
)

// This file ends a run: it settles who sent what, and folds the run into those before it.

type flowKey struct {
	host    string
	kind    *kind
	senders *Senders
}

// A mergedFlow is a flow of the runs that have ended.
type mergedFlow struct {
	*flow
	later []Request // of later runs, yet to be merged
}

func (r *recorder) finish() {
	hosts := slices.Collect(maps.Values(r.hosts))
	byHost := parallel.Map(hosts, func(h *host) []*flow { return h.finish(r.kinds, r.reloaded) })
	for i, h := range hosts {
		r.placeTunnels(h, byHost[i])
	}
	flows := slices.Concat(byHost...)
	slices.SortFunc(flows, compareFlows)
	for _, f := range flows {
		key := flowKey{f.Host, f.kind, f.Senders}
		if old := r.merged[key]; old != nil {
			// Merging repacks the flow, so it waits until there is as much to add.
			if old.later = append(old.later, f.requests...); len(old.later) >= len(old.requests) {
				old.merge()
			}
		} else {
			r.merged[key] = &mergedFlow{flow: f}
			r.flows = append(r.flows, r.merged[key])
		}
	}
	r.run = run{}
}

func compareFlows(a, b *flow) int { return cmp.Compare(a.start, b.start) }

// finish counts what waits, and returns the host's flows in order.
func (h *host) finish(kinds []*kind, reloaded position) []*flow {
	h.count(kinds)
	flows := slices.SortedFunc(maps.Values(h.flows), compareFlows)
	upgraded := map[int][]string{} // paths, by port
	for _, f := range flows {
		for i := range f.requests {
			r := &f.requests[i]
			if r.BeforeReload = r.last < reloaded; f.Upgrade == Yes && f.WentThrough() {
				upgraded[f.Port] = append(upgraded[f.Port], r.Paths()...)
			}
		}
	}
	// A WebSocket message went to one of the paths that were upgraded.
	for _, f := range flows {
		for i := 0; f.Method == policy.WebSocketText && i < len(f.requests); i++ {
			if r := &f.requests[i]; r.Shape == "" && upgraded[f.Port] != nil {
				r.paths = strings.Join(upgraded[f.Port], separator)
				r.key, r.More, r.varies = separator+r.paths, false, 0
			}
		}
	}
	return flows
}

// placeTunnels gives the requests that name no binary all who opened their host and port.
func (r *recorder) placeTunnels(h *host, flows []*flow) {
	openers := map[int][]*Senders{} // by port; all of them under 0
	opened := func(s *Senders) {
		if port := s.List[0].Port; port != 0 {
			openers[port] = append(openers[port], s)
		}
		openers[0] = append(openers[0], s)
	}
	for s := range h.others {
		opened(s)
	}
	for _, f := range flows {
		if f.Senders != nil && f.WentThrough() {
			opened(f.Senders)
		}
	}
	tunnels := map[int]*Senders{}
	for _, f := range flows {
		if f.Senders != nil {
			continue
		}
		if tunnels[f.Port] == nil {
			tunnels[f.Port] = r.union(openers[f.Port], f.Port)
		}
		f.Senders = tunnels[f.Port]
	}
}

// only returns the set of one sender.
func (r *recorder) only(s Sender) *Senders {
	r.key = s.appendKey(r.key[:0])
	if known := r.senders[string(r.key)]; known != nil {
		return known
	}
	return r.newSenders(string(r.key), []Sender{s.clone()})
}

// union joins sets of one sender. With none, someone unknown used the port.
func (r *recorder) union(singles []*Senders, port int) *Senders {
	if singles == nil {
		return r.only(Sender{Port: port})
	}
	slices.SortFunc(singles, func(a, b *Senders) int { return strings.Compare(a.key, b.key) })
	if singles = slices.Compact(singles); len(singles) == 1 {
		return singles[0]
	}
	r.key = r.key[:0]
	for _, s := range singles {
		r.key = append(append(r.key, s.key...), '\n')
	}
	if known := r.senders[string(r.key)]; known != nil {
		return known
	}
	list := make([]Sender, len(singles))
	for i, s := range singles {
		list[i] = s.List[0]
	}
	return r.newSenders(string(r.key), list)
}

func (r *recorder) newSenders(key string, list []Sender) *Senders {
	set := &Senders{List: list, key: key, number: len(r.senders)}
	for _, s := range list {
		if s.Binary != "" {
			set.Binaries = append(set.Binaries, s.Binary)
		}
	}
	slices.Sort(set.Binaries)
	set.Binaries, r.senders[key] = slices.Compact(set.Binaries), set
	return set
}

// clone lets go of the event's text.
func (s Sender) clone() Sender {
	s.Binary, s.IP, s.Ancestors = strings.Clone(s.Binary), strings.Clone(s.IP), slices.Clone(s.Ancestors)
	for i, ancestor := range s.Ancestors {
		s.Ancestors[i] = strings.Clone(ancestor)
	}
	return s
}

func (f *mergedFlow) merge() {
	if f.later != nil {
		t := newTally()
		t.merge(f.flow, f.requests)
		t.merge(f.flow, f.later)
		t.finish()
		f.later = nil
	}
}

// requests returns those of all the runs.
func (r *recorder) requests() (all []*Request) {
	n := 0
	for _, f := range r.flows {
		f.merge()
		n += len(f.requests)
	}
	all = slices.Grow(all, n)
	for _, f := range r.flows {
		for i := range f.requests {
			all = append(all, &f.requests[i])
		}
	}
	return all
}
