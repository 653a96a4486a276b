package replay

import (
	"cmp"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/policy"
)

const (
	maxPaths   = 16 // that a Request keeps
	maxReloads = 100
)

// A Flow is the recorded connections or requests that differ only in their paths.
type Flow struct {
	Message
	Host     string // in lower case, but for mask.Mark
	Port     int    // 0 if the log does not say
	Decision string // as recorded
	Guard    string // what refused it, if that was not the policy's rules

	// Senders are those who may have sent it. Equal sets are one pointer.
	Senders *Senders

	runs runNames
}

// A Request stands for those of a Flow that differ only in the ids in their
// paths, and that no policy in Options tells apart.
type Request struct {
	*Flow

	Shape string // the path, with "*" for each id
	key   string // see appendKey
	paths string // joined by separator: there can be very many, and lists are slow to collect

	More         bool // it had other paths than Paths
	BeforeReload bool // all of it came before its run's last policy reload
	Count        int

	varies uint64 // the segments in which its paths differ
	last   position
	first  []position // at most maxReceipts
}

// A Message is what the log says was sent, apart from the path.
type Message struct {
	Method   string // empty for a connection
	Query    string // with masked values; empty if the log does not show it
	Upgrade  Maybe
	Slashes  bool   // a mark in the path may stand for several segments
	Protocol string // graphql, mcp or json-rpc, if the sandbox read it as that

	Operations   string // see openshell.GraphQL
	Calls, Tools string // joined by commas
	MCPVersion   string

	AnyProcess bool // binary identity was off
}

// A Maybe is yes, no, or not recorded.
type Maybe uint8

// The values of a Maybe.
const (
	No Maybe = iota
	Yes
	NotRecorded
)

// A Sender is a process that opened a connection.
type Sender struct {
	Binary    string // empty if it is not known
	Ancestors []string
	Traced    bool // Ancestors is complete
	Port      int  // 0 if it is not known
	IP        string
}

// Senders is a set of them, in order. It is never empty.
type Senders struct {
	List     []Sender
	Binaries []string // the known ones, each once and in order

	key    string
	number int // no other set has it
}

// WentThrough reports whether the sandbox let it reach its destination.
func (f *Flow) WentThrough() bool { return f.Decision != event.Deny }

// Varies reports whether the paths differ in a segment, counted from the empty
// one before the first slash.
func (r *Request) Varies(segment int) bool { return r.varies&(1<<min(segment, 63)) != 0 }

// Paths returns some that were seen. A mask.Mark alone stands for any.
func (r *Request) Paths() []string {
	if r.paths == "" {
		return nil
	}
	return strings.Split(r.paths, separator)
}

// FirstPath returns the first of Paths. A connection's is empty.
func (r *Request) FirstPath() string {
	path, _, _ := strings.Cut(r.paths, separator)
	return path
}

// path is the one path that was seen, or else the Shape.
func (r *Request) path() string {
	if r.paths != mask.Mark && !strings.Contains(r.paths, separator) {
		return r.paths
	}
	return r.Shape
}

// Receipts returns the first few.
func (r *Request) Receipts() []Receipt { return r.runs.receipts(r.first) }

// String says what was sent, and where.
func (r *Request) String() string {
	place := r.Host
	if r.Port != 0 {
		place = policy.Address(r.Host, []int{r.Port})
	}
	words := []string{cmp.Or(r.Method, "connect"), place + r.path(), r.Calls, r.Tools, r.Operations}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}
