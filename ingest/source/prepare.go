package source

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"
	"unsafe"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/flat"
	"receipts/internal/hexsum"
	"receipts/internal/lines"
	"receipts/internal/memo"
)

// A block is lines for which all is done that needs no other line.
type block struct {
	data    []byte
	lines   []extent
	digests []digest // of each line, masked
	first   int      // the number of data's first line
	torn    bool     // its last line has no end

	// One for each line, if the format has Parse.
	events   []event.Event
	contents [][]byte // see Delivery
	room     []byte   // for more contents; what is put there is never overwritten
}

// An extent is a line of a block.
type extent struct {
	start, end int32
	offset     int32 // of its number from the block's first
	parsed     bool
}

type digest = [sha256.Size]byte

// A preparer makes blocks, on all cores.
type preparer struct {
	Format
	memos sync.Pool // of digests, since most lines of an indented document are the same few hundred
}

func (p *preparer) prepare(text lines.Block, out *block) {
	all := out.lines[:0]
	for number, b := range text.Lines() {
		start := cap(text.Data) - cap(b)
		all = append(all, extent{start: int32(start), end: int32(start + len(b)), offset: int32(number - text.First)})
	}
	out.digests = slices.Grow(out.digests[:0], len(all))[:len(all)]
	p.digest(out.digests, view(text.Data), all)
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

func (p *preparer) digest(digests []digest, text string, all []extent) {
	known, _ := p.memos.Get().(*memo.Table[digest])
	if known == nil {
		known = new(memo.Table[digest])
	}
	maskLine := p.Mask
	if maskLine == nil {
		masker := mask.Borrow()
		defer masker.Return()
		maskLine = masker.Line
	}
	for i := range all {
		line := text[all[i].start:all[i].end]
		if at, found := known.Find(line); found != nil {
			digests[i] = *found
		} else {
			digests[i] = maskedDigest(maskLine, line)
			known.Offer(at, line, digests[i])
		}
	}
	p.memos.Put(known)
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
	hex := hexsum.Append(text[len(text):], &b.digests[i])
	e.Line, e.Digest, b.room = b.first+int(line.offset), view(hex), hex[len(hex):]
}

var events flat.Codec[event.Event]

// view returns b as a string, which is good for as long as b stays the same.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func maskedDigest(mask func(string) string, line string) digest {
	safe := mask(line)
	return sha256.Sum256(unsafe.Slice(unsafe.StringData(safe), len(safe))) // no copy, since lines can be huge
}
