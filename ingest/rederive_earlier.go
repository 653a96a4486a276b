package ingest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/report"
)

// A receipt is never rewritten, so it may know less of the agents above it than
// the finished logs show. It may not know more, or anything else.

func (o *chainOutline) mayBeEarly() bool {
	for _, stream := range o.streams {
		if stream.format.Earlier != nil || o.appended && stream.format.Waits != nil {
			return true
		}
	}
	return false
}

// moved picks the events that an append may have written in another place.
func (o *chainOutline) moved(appended bool) sieve {
	return func(r *chain.Receipt) bool {
		waits := o.stream(r.Source).format.Waits
		return appended && waits != nil && waits(&r.Event)
	}
}

// checkEarlier is check, with each event from the logs put back to the earlier
// form that the chain has of it, if any.
func (o *chainOutline) checkEarlier(file, again *os.File, want *chainOutline, newSieve func() sieve) (finding.Finding, error) {
	forms := earlierForms{have: o, counterpart: counterparts(o, want), receipts: map[inSource]int{}}
	have, err := outline(file, forms.note, o.moved(o.appended))
	if err != nil {
		return finding.Finding{}, err
	}
	if want, err = outline(again, forms.sieve(newSieve()), want.moved(o.appended)); err != nil {
		return finding.Finding{}, err
	}
	result, same := compare(have, want)
	if !same || have.head != o.head {
		return firstDifference(file, again, forms.sieve(newSieve())), nil
	}
	if result.Status == finding.Pass && forms.used > 0 {
		result.Message = fmt.Sprintf("the logs give the chain's %s, and show more of who was above the agent in %d of them",
			report.Count(want.events, "receipt"), forms.used)
	}
	return result, nil
}

type earlierForms struct {
	have        *chainOutline
	counterpart map[int]int
	receipts    map[inSource]int // how often the chain has each content
	used        int
	scratch     []byte
}

func (f *earlierForms) key(e *event.Event, source int) inSource {
	f.scratch = content(f.scratch[:0], e)
	sum := sha256.Sum256(f.scratch)
	return inSource{essence(sum[:]), source}
}

// note takes one of the chain's receipts. Only an append can leave one marked as early that need not be.
func (f *earlierForms) note(r *chain.Receipt) bool {
	if f.have.stream(r.Source).format.Earlier != nil && (f.have.appended || !toolcall.LacksAncestry(&r.Event)) {
		f.receipts[f.key(&r.Event, r.Source)]++
	}
	return true
}

func (f *earlierForms) sieve(keep sieve) sieve {
	left := maps.Clone(f.receipts)
	return func(r *chain.Receipt) bool {
		if !keep(r) {
			return false
		}
		id, sealed := f.counterpart[r.Source]
		if !sealed || f.have.stream(id).format.Earlier == nil {
			return true
		}
		own := f.key(&r.Event, id)
		for e := range f.have.stream(id).format.Earlier(r.Event) {
			if key := f.key(&e, id); left[key] > 0 {
				if left[key]--; key != own {
					f.used++
				}
				r.Event = e
				break
			}
		}
		return true
	}
}
