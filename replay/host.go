package replay

import (
	"encoding/binary"
	"strings"

	"receipts/policy"
)

// A host gathers its events, and counts many at a time. To count each as it comes
// would spend most of the time waiting for memory.

const (
	chunkSize        = 4 << 10 // bytes
	fewestChunks     = 24
	requestsPerChunk = 16 // each count repacks the Requests, so with more of them it waits longer
)

// A host is what one run sent to one name.
type host struct {
	chunk     strings.Builder // for each waiting event, a header and its path
	chunks    []string        // those that are full
	retracted []position      // of events in them that do not count

	lastPort int
	ports    map[int]bool      // that were opened
	others   map[*Senders]bool // who opened it outside the window

	name     string
	sharp    []policy.Glob // see sharpGlobs
	flows    map[*kind]*flow
	requests int // of its flows
}

// A kind is all that sets a Flow apart, but its host. Kinds are few.
type kind struct {
	Flow          // with no Senders if the events name no binary
	number uint64 // its index among the recorder's
}

// A flow is a Flow while runs are being read.
type flow struct {
	Flow
	kind     *kind
	start    position // of its first event
	requests []Request
	slot     int // among those of the tally that has it, from 1
}

// A sighting is one event.
type sighting struct {
	kind *kind
	at   position
	path string
}

func newHost(name string, sharp []policy.Glob) *host {
	return &host{
		name: name, sharp: sharp, lastPort: -1,
		ports: map[int]bool{}, others: map[*Senders]bool{}, flows: map[*kind]*flow{},
	}
}

func (h *host) open(port int) {
	if port != h.lastPort {
		h.lastPort, h.ports[port] = port, true
	}
}

// openedElsewhere reports whether h was opened, but never on this port.
func (h *host) openedElsewhere(port int) bool {
	return port != h.lastPort && len(h.ports) > 0 && !h.ports[port]
}

// full reports whether enough events wait.
func (h *host) full() bool { return len(h.chunks) >= fewestChunks+h.requests/requestsPerChunk }

// add makes an event wait.
func (h *host) add(s sighting) {
	header := make([]byte, 0, 3*binary.MaxVarintLen64)
	for _, n := range [...]uint64{s.kind.number, uint64(s.at), uint64(len(s.path))} {
		header = binary.AppendUvarint(header, n)
	}
	if size := len(header) + len(s.path); h.chunk.Len()+size > h.chunk.Cap() {
		size += min(2*h.chunk.Cap(), chunkSize)
		h.closeChunk()
		h.chunk.Grow(size)
	}
	h.chunk.Write(header)
	h.chunk.WriteString(s.path)
}

func (h *host) closeChunk() {
	h.chunks = append(h.chunks, h.chunk.String())
	h.chunk.Reset()
}

// next takes the first event off a chunk.
func next(chunk string, kinds []*kind) (s sighting, rest string) {
	var numbers [3]uint64
	for i := range numbers {
		n, size := binary.Uvarint([]byte(chunk[:min(len(chunk), binary.MaxVarintLen64)]))
		numbers[i], chunk = n, chunk[size:]
	}
	return sighting{kinds[numbers[0]], position(numbers[1]), chunk[:numbers[2]]}, chunk[numbers[2]:]
}

// count adds the waiting events to their Requests.
func (h *host) count(kinds []*kind) {
	t := newTally()
	for _, f := range h.flows {
		t.merge(f, f.requests)
	}
	h.closeChunk()
	key := make([]byte, 0, 256)
	for _, chunk := range h.chunks {
		for chunk != "" {
			var s sighting
			if s, chunk = next(chunk, kinds); len(h.retracted) > 0 && h.retracted[0] == s.at {
				h.retracted = h.retracted[1:]
				h.flow(s) // its sender still opened the host
				continue
			}
			key = appendKey(key[:0], s.path, h.sharp)
			shape := t.shape(key)
			e := t.find(s.kind, shape)
			if e == nil {
				e = t.newEntry(h.flow(s), shape)
			}
			e.add(s.at, s.path)
		}
	}
	h.chunks, h.requests = nil, len(t.entries)
	t.finish()
}

func (h *host) flow(s sighting) *flow {
	f := h.flows[s.kind]
	if f == nil {
		f = &flow{Flow: s.kind.Flow, kind: s.kind, start: s.at}
		f.Host, h.flows[s.kind] = h.name, f
	}
	return f
}
