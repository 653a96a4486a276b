package source

import (
	"bytes"
	"crypto/sha256"
	"hash/maphash"
	"sync"
	"unsafe"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/flat"
	"receipts/internal/hexsum"
	"receipts/internal/lines"
)

// A block is lines for which all is done that needs no other line.
type block struct {
	data  []byte
	lines []extent
	first int  // the number of data's first line
	torn  bool // its last line has no end

	// One for each line, if the format has Parse.
	events   []event.Event
	contents [][]byte // see Delivery
	room     []byte   // for more contents; what is put there is never overwritten
}

// An extent is a line of a block. It is small, since it passes from core to core.
type extent struct {
	start, end int32
	offset     int32 // of its number from the block's first
	parsed     bool
	digest     [sha256.Size]byte
}

// A preparer makes blocks, on all cores.
type preparer struct {
	Format
	memos sync.Pool
}

func (p *preparer) prepare(text lines.Block, out *block) {
	memo, _ := p.memos.Get().(*digestMemo)
	if memo == nil {
		memo = &digestMemo{seed: maphash.MakeSeed()}
	}
	defer p.memos.Put(memo)
	all := out.lines[:0]
	for number, b := range text.Lines() {
		start := cap(text.Data) - cap(b)
		all = append(all, extent{start: int32(start), end: int32(start + len(b)), offset: int32(number - text.First)})
		memo.digest(&all[len(all)-1].digest, p.Mask, b)
	}
	tail := text.Data[bytes.LastIndexByte(text.Data, '\n')+1:]
	if out.data, out.lines, out.first, out.torn = text.Data, all, text.First, lines.Trim(tail) != nil; p.Parse == nil {
		return
	}
	out.events = append(out.events[:0], make([]event.Event, len(all))...)
	out.contents = append(out.contents[:0], make([][]byte, len(all))...)
	for i := range all {
		out.parse(i, p.Parse)
	}
}

// parse finds the event of line i. A line can be five times as long as its event,
// so it is not copied: the event's text is moved into its JSON instead.
func (b *block) parse(i int, parse func(string, *event.Event) bool) {
	const slab, usual = 4 << 10, 512
	line, e := &b.lines[i], &b.events[i]
	if line.parsed = parse(view(b.data[line.start:line.end]), e); !line.parsed {
		*e = event.Event{}
		return
	}
	mask.Event(e)
	if cap(b.room) < usual {
		b.room = make([]byte, 0, slab)
	}
	text := events.Move(b.room, e)
	if e.Validate() == nil {
		b.contents[i] = text
	}
	digest := hexsum.Append(text[len(text):], &line.digest)
	e.Line, e.Digest, b.room = b.first+int(line.offset), view(digest), digest[len(digest):]
}

var events flat.Codec[event.Event]

// view returns b as a string, which is good for as long as b stays the same.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func maskedDigest(mask func(string) string, line []byte) [sha256.Size]byte {
	// No copies: both views end with this call, and lines can be huge.
	safe := mask(view(line))
	return sha256.Sum256(unsafe.Slice(unsafe.StringData(safe), len(safe)))
}

const memoSlots = 1024

// A digestMemo remembers the digests of short lines, since most lines of an
// indented document are the same few hundred. It changes no result.
type digestMemo struct {
	seed    maphash.Seed
	tags    [memoSlots]struct{ held, offered uint8 } // all that a miss reads, and few enough to stay in the cache
	entries [memoSlots]struct {
		length uint8
		text   [95]byte
		digest [sha256.Size]byte
	}
}

func (m *digestMemo) digest(to *[sha256.Size]byte, mask func(string) string, line []byte) {
	if len(line) > len(m.entries[0].text) {
		*to = maskedDigest(mask, line)
		return
	}
	hash := maphash.Bytes(m.seed, line)
	tag, tags, entry := uint8(hash>>56), &m.tags[hash%memoSlots], &m.entries[hash%memoSlots]
	if tags.held == tag && bytes.Equal(entry.text[:entry.length], line) {
		*to = entry.digest
		return
	}
	if *to = maskedDigest(mask, line); tags.offered == tag { // it has come before
		tags.held, entry.length, entry.digest = tag, uint8(copy(entry.text[:], line)), *to
	}
	tags.offered = tag
}
