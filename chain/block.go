package chain

import (
	"slices"
	"unsafe"

	"receipts/event"
	"receipts/internal/flat"
	"receipts/internal/hexsum"
	"receipts/internal/lines"
	"receipts/internal/tamper"
)

// A block is a run of lines, decoded and hashed: the part of a scan that any core can do.
type block struct {
	lines.Block
	entries  []entry
	receipts []Receipt // of every line if they are visited, else of those that are no plain event
	spare    flat.Spare

	// subtrees has the roots over the entries after the first, if those are all plain
	// events and each follows the one before. The ordered pass can then take them as one.
	subtrees []Hash
	level    []Hash // room for making them
}

// An entry is the little that the ordered pass needs of each line.
type entry struct {
	tamper.Link
	receipt int // index in block.receipts, or -1
	err     *FormatError
}

func (o Options) decodeBlock(in lines.Block, b *block) {
	entries, receipts := b.entries[:0], b.receipts[:0]
	b.spare.Reset()
	linked := true
	for number, line := range in.Lines() {
		text, spare := unsafe.String(&line[0], len(line)), &b.spare
		if o.Visit != nil && !o.Borrow {
			text, spare = string(line), nil
		}
		i, n := len(receipts), len(entries)
		receipts, entries = slices.Grow(receipts, 1)[:i+1], slices.Grow(entries, 1)[:n+1]
		r, e := &receipts[i], &entries[n]
		*r, *e = Receipt{}, entry{}
		start := cap(in.Data) - cap(line)
		(*Hash)(&e.Hash).setLeaf(in.Data, start, start+len(line))

		usual := r.decodeUsual(text, spare)
		e.Line, e.Seq, e.Prev = number, r.Seq, r.Prev
		follows := usual && n > 0 && e.Follows(&entries[n-1].Link)
		linked = n == 0 || linked && follows && e.Seq == entries[n-1].Seq+1
		if sound := follows || usual && event.IsDigest(r.Prev); !sound {
			e.err = r.decode(line)
			e.Seq, e.Prev, e.Unreadable = r.Seq, r.Prev, e.err != nil
		}
		if e.err != nil || o.Visit == nil && r.Type == TypeEvent && !r.Notable() {
			receipts, e.receipt = receipts[:i], -1
			continue
		}
		r.Bytes, r.Hash, r.FileLine, e.receipt = line, e.Hash, number, i
	}
	b.Block, b.entries, b.receipts, b.subtrees = in, entries, receipts, b.subtrees[:0]
	if linked && len(receipts) == 0 && len(entries) > 0 {
		b.hashSubtrees(entries[1:])
	}
}

// hashSubtrees works level by level, so that no hash waits for the one before it.
func (b *block) hashSubtrees(rest []entry) {
	for len(rest) > 0 {
		level := b.level[:0]
		for i := range nextSubtree(rest[0].Seq, len(rest)) {
			level = append(level, rest[i].Hash)
		}
		for b.level, rest = level, rest[len(level):]; len(level) > 1; level = level[:len(level)/2] {
			for i := range len(level) / 2 {
				level[i].setNode(&level[2*i], &level[2*i+1])
			}
		}
		b.subtrees = append(b.subtrees, level[0])
	}
}

var codec flat.Codec[event.Event]

// What a Writer puts around an event's members.
const (
	beforeSeq    = `{"seq":`
	beforePrev   = `,"prev":"`
	afterPrev    = `","type":"event",`
	beforeDigest = `,"digest":"`
	afterDigest  = `"}`
)

// decodeUsual reads an event as a Writer writes it. It takes Prev and Digest by
// their place, so the line is JSON only if they turn out to be hex.
func (r *Receipt) decodeUsual(s string, spare *flat.Spare) bool {
	const head, tail = len(beforePrev) + hexsum.Size + len(afterPrev), len(beforeDigest) + hexsum.Size + len(afterDigest)
	seq, at := flat.ReadInt(s, len(beforeSeq))
	if len(s) < at+head+tail {
		return false
	}
	link, end := s[at:][:head], s[len(s)-tail:][:tail]
	if s[:len(beforeSeq)] != beforeSeq || link[:len(beforePrev)] != beforePrev || link[head-len(afterPrev):] != afterPrev ||
		end[:len(beforeDigest)] != beforeDigest || end[tail-len(afterDigest):] != afterDigest {
		return false
	}
	if !codec.Read(s, at+head, len(s)-tail, &r.Event, spare) || r.Digest != "" {
		return false
	}
	r.Link, r.Digest = Link{seq, link[len(beforePrev):][:hexsum.Size], TypeEvent}, end[len(beforeDigest):][:hexsum.Size]
	return seq > 0 && r.Validate() == nil
}
