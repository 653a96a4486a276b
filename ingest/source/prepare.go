package source

import (
	"bytes"
	"crypto/sha256"
	"hash/maphash"
	"sync"
	"unsafe"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/lines"
)

// A block is lines for which all is done that needs no other line.
type block struct {
	lines  []Line
	events []event.Event // one for each line, if the format has Parse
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
		all = append(all, Line{})
		line := &all[len(all)-1]
		line.Number, line.Bytes = number, b
		memo.digest(&line.digest, p.Mask, b)
	}
	if tail := text.Data[bytes.LastIndexByte(text.Data, '\n')+1:]; lines.Trim(tail) != nil {
		all[len(all)-1].Torn = true
	}
	if out.lines = all; p.Parse == nil {
		copyTexts(all)
		return
	}
	out.events = append(out.events[:0], make([]event.Event, len(all))...)
	for i := range all {
		line, e := &all[i], &out.events[i]
		if line.Event = e; p.Parse(string(line.Bytes), e) {
			mask.Event(e)
			line.Parsed, e.Line, e.Digest = true, line.Number, hexOf(&line.digest)
		}
	}
}

// copyTexts sets the Text of lines that are in one block, with one allocation for many short ones.
func copyTexts(all []Line) {
	const together = 2 << 10
	for len(all) > 0 {
		first, n := all[0].Bytes, 1
		offset := func(i int) int { return cap(first) - cap(all[i].Bytes) }
		for n < len(all) && offset(n)+len(all[n].Bytes) <= together {
			n++
		}
		text := string(first[:offset(n-1)+len(all[n-1].Bytes)])
		for i := range n {
			all[i].Text = text[offset(i) : offset(i)+len(all[i].Bytes)]
		}
		all = all[n:]
	}
}

func maskedDigest(mask func(string) string, line []byte) [sha256.Size]byte {
	// No copies: both views end with this call, and lines can be huge.
	safe := mask(unsafe.String(&line[0], len(line)))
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
