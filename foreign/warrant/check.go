package warrant

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"receipts/finding"
)

// Names of the checks.
const (
	LinksCheck     = "links"
	SignatureCheck = "signature"
)

// A Verdict says what is wrong with one warrant. A warrant is authorised only if
// it and all its ancestors have neither fault.
type Verdict struct {
	Parent    int              // the parent's index, or -1 at a root or a broken link
	Link      *finding.Finding // nil if it is a root or follows from its parent
	Signature *finding.Finding // nil if a trusted key signed it, or a key that a good parent names
}

// Check gives a Verdict for each warrant, in any order. Only the trusted keys
// are a source of trust; with none, every signature is UNKNOWN. A warrant
// exported twice is no fault. Expiry and scope are not looked at.
func Check(warrants []Warrant, trusted []ed25519.PublicKey) []Verdict {
	c, added := NewChecker(trusted), make([]*Added, len(warrants))
	for i, w := range warrants {
		added[i] = c.Add(w)
	}
	_, verdicts := c.Settle(added)
	return verdicts
}

// A Checker is Check for warrants that are still being read: it verifies
// signatures on all cores meanwhile, and keeps no warrant that it is done with.
type Checker struct {
	keys  map[string]ed25519.PublicKey
	work  errgroup.Group
	batch []*Added // not yet started
	done  chan struct{}
}

// An Added is a warrant whose signature is being verified.
type Added struct {
	Warrant
	fault *finding.Finding // of its signature under the trusted keys
	done  chan struct{}    // closed once fault is set
}

const batchSize = 128

// NewChecker returns a Checker that trusts these keys alone.
func NewChecker(trusted []ed25519.PublicKey) *Checker {
	c := &Checker{keys: map[string]ed25519.PublicKey{}, done: make(chan struct{})}
	for _, key := range trusted {
		c.keys[KeyID(key)] = key
	}
	c.work.SetLimit(8 * runtime.GOMAXPROCS(0)) // enough to last through a Settle
	return c
}

// Add takes the next warrant.
func (c *Checker) Add(w Warrant) *Added {
	a := &Added{Warrant: w, fault: &noKey, done: c.done}
	if c.batch = append(c.batch, a); len(c.batch) == batchSize {
		c.start()
	}
	return a
}

func (c *Checker) start() {
	batch, done := c.batch, c.done
	c.batch, c.done = nil, make(chan struct{})
	c.work.Go(func() error {
		defer close(done)
		var m message
		for i := 0; i < len(batch) && len(c.keys) > 0; i++ {
			batch[i].fault = batch[i].verify(c.keys[batch[i].KeyID], &m)
		}
		return nil
	})
}

// Settle returns some of the added warrants, and the Verdict of each. It looks
// for their parents among these alone.
func (c *Checker) Settle(added []*Added) ([]Warrant, []Verdict) {
	c.start()
	warrants := make([]Warrant, len(added))
	for i, a := range added {
		warrants[i] = a.Warrant
	}
	verdicts := link(warrants)
	var delegated []int
	var holders errgroup.Group
	holders.SetLimit(runtime.GOMAXPROCS(0))
	for i, a := range added {
		<-a.done
		w, v := &warrants[i], &verdicts[i]
		v.Signature = a.fault
		if len(c.keys) > 0 && c.keys[w.KeyID] == nil && v.Parent >= 0 && w.signedByHolderOf(&warrants[v.Parent]) {
			delegated = append(delegated, i)
			holders.Go(func() error {
				v.Signature = w.verify(warrants[v.Parent].HolderKey, new(message))
				return nil
			})
		}
	}
	_ = holders.Wait() // no work fails
	distrust(warrants, verdicts, delegated)
	return warrants, verdicts
}

func link(warrants []Warrant) []Verdict {
	byID := make(map[string]int, len(warrants))
	for i := range slices.Backward(warrants) {
		byID[warrants[i].ID] = i
	}
	verdicts := make([]Verdict, len(warrants))
	for i := range warrants {
		w, v := &warrants[i], &verdicts[i]
		v.Parent = -1
		switch p, found := byID[w.Parent]; {
		case byID[w.ID] != i && !same(*w, warrants[byID[w.ID]]):
			v.Link = w.failed(LinksCheck, "warrant_conflict", "appears twice with different contents")
		case w.Parent == "" && w.Depth != 0:
			v.Link = w.failed(LinksCheck, "depth_mismatch", "has no parent but is at depth %d", w.Depth)
		case w.Parent == "":
		case !found:
			v.Link = w.failed(LinksCheck, "parent_missing", "names the parent %s, which is missing", w.Parent)
		default:
			if v.Link = w.follows(&warrants[p]); v.Link == nil {
				v.Parent = p
			}
		}
	}
	return verdicts
}

func same(a, b Warrant) bool {
	a.Line = b.Line
	return reflect.DeepEqual(a, b)
}

// follows checks one hop. Depth rises at each, so good links hold no cycle.
func (w *Warrant) follows(parent *Warrant) *finding.Finding {
	switch {
	case w.Depth != parent.Depth+1:
		return w.failed(LinksCheck, "depth_mismatch", "is at depth %d under a parent at depth %d", w.Depth, parent.Depth)
	case w.Session != parent.Session:
		return w.failed(LinksCheck, "session_mismatch", "is of another session than its parent")
	case w.Principal != parent.Principal:
		return w.failed(LinksCheck, "principal_mismatch", "acts for another principal than its parent")
	}
	return nil
}

func (w *Warrant) signedByHolderOf(parent *Warrant) bool {
	return parent.HolderKey != nil && KeyID(parent.HolderKey) == w.KeyID
}

func (w *Warrant) verify(key ed25519.PublicKey, m *message) *finding.Finding {
	if key == nil {
		return w.failed(SignatureCheck, "untrusted_key", "is signed by %s, which is not a key that was given", w.KeyID)
	}
	if signed, err := m.of(w); err != nil || !ed25519.Verify(key, signed, w.signature) {
		return w.failed(SignatureCheck, "signature_invalid", "does not match its signature")
	}
	return nil
}

var noKey = finding.Undecided(SignatureCheck, "no_key", "no signature was checked: give the signer's public key with --key")

// distrust withdraws signatures by a holder's key that no good parent vouches for.
func distrust(warrants []Warrant, verdicts []Verdict, delegated []int) {
	slices.SortFunc(delegated, func(a, b int) int { return cmp.Compare(warrants[a].Depth, warrants[b].Depth) })
	for _, i := range delegated {
		if v := &verdicts[i]; v.Signature == nil && verdicts[v.Parent].Signature != nil {
			v.Signature = warrants[i].failed(SignatureCheck, "untrusted_key", "is signed by a key that only an unverified parent names")
		}
	}
}

func (w *Warrant) failed(check, reason, format string, args ...any) *finding.Finding {
	f := finding.Failed(check, reason, "warrant %s of %s %s", w.ID, w.Holder, fmt.Sprintf(format, args...))
	f.Line, f.Records = w.Line, []string{w.ID}
	return &f
}
