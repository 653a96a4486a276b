package tamper

import (
	"crypto/sha256"
	"fmt"

	"receipts/internal/hexsum"
)

// A Link is one receipt's place in its chain.
type Link struct {
	Line, Seq  int
	Prev       string // in hex; all zeros on the first receipt
	Hash       [sha256.Size]byte
	Unreadable bool // only Line and Hash are known

	follows int // the line whose hash Prev is already known to be
}

// Follows reports whether Prev is the hash of an earlier line. It remembers, so
// that Take, which runs on one core, need not compare them again.
func (l *Link) Follows(before *Link) bool {
	if !hexsum.Equal(l.Prev, &before.Hash) {
		return false
	}
	l.follows = before.Line
	return true
}

type hash = [sha256.Size]byte

// LinksFrom returns Links for receipts that are numbered from first, not from 0.
func LinksFrom(first int) Links { return Links{start: first, next: first} }

// Broken reports whether a break has been found.
func (c *Links) Broken() bool { return c.count > 0 }

// Links follows seq and prev, and where they break works out what was done
// to the file. It carries on from there, so that one change is reported once.
type Links struct {
	count  int // breaks found
	breaks []linkBreak

	start      int  // the first seq
	next       int  // the seq due
	last       hash // of the line in place before it
	lastLine   int
	unreadable int  // lines since the last that could be read
	beforeThem hash // last, as it was before those lines
}

// A linkBreak is one change, to the receipts numbered first to last.
type linkBreak struct {
	reason      string
	line        int
	first, last int
	found       int // of missing receipts, how many turned up later
}

const (
	edited   = "receipt_edited"
	missing  = "receipt_missing"
	swapped  = "receipt_swapped"
	repeated = "receipt_repeated"
	headCut  = "head_cut"
)

// Take follows the next receipt.
func (c *Links) Take(e *Link) {
	if e.Unreadable {
		if c.unreadable++; c.unreadable == 1 {
			c.beforeThem = c.last
		}
		c.advance(e, c.next)
		return
	}
	if c.unreadable > 0 && e.Seq == c.next-c.unreadable && hexsum.Equal(e.Prev, &c.beforeThem) {
		c.next, c.last, e.follows = e.Seq, c.beforeThem, 0 // they were put in, and replaced nothing
	}
	c.unreadable = 0
	linked := e.follows > 0 && e.follows == c.lastLine || hexsum.Equal(e.Prev, &c.last)
	switch {
	case e.Seq == c.next && linked:
	case e.Seq == c.next && e.Seq > c.start:
		c.add(edited, c.lastLine, e.Seq-1, e.Seq-1)
	case e.Seq == c.next || linked: // its own prev or seq was changed
		c.add(edited, e.Line, c.next, c.next)
		c.advance(e, c.next)
		return
	case e.Seq > c.next:
		c.add(missing, e.Line, c.next, e.Seq-1)
	default:
		c.takeLate(e)
		return
	}
	c.advance(e, e.Seq)
}

// SkipTo takes every receipt up to e, each of which is known to follow the one before.
func (c *Links) SkipTo(e *Link) { c.advance(e, e.Seq) }

func (c *Links) advance(e *Link, seq int) { c.next, c.last, c.lastLine = seq+1, e.Hash, e.Line }

// takeLate handles a receipt whose turn has passed.
func (c *Links) takeLate(e *Link) {
	for i := range c.breaks {
		if b := &c.breaks[i]; b.reason == missing && b.first <= e.Seq && e.Seq <= b.last && b.found <= b.last-b.first {
			b.found++
			return
		}
	}
	c.add(repeated, e.Line, e.Seq, e.Seq)
}

func (c *Links) add(reason string, line, first, last int) {
	if n := len(c.breaks); n > 0 && reason != missing {
		if b := &c.breaks[n-1]; b.reason == reason && (b.last == first-1 || b.last == first) {
			b.last = last
			return
		}
	}
	if c.count++; len(c.breaks) < MostProblems {
		c.breaks = append(c.breaks, linkBreak{reason: reason, line: line, first: first, last: last})
	}
}

// Problems words the breaks.
func (c *Links) Problems() Problems {
	var p Problems
	for _, b := range c.breaks {
		which := span(b.first, b.last)
		switch {
		case b.reason == edited:
			p.Add(b.line, edited, "%s edited: the next line holds another hash", which)
		case b.reason == repeated:
			p.Add(b.line, repeated, "%s repeated", which)
		case b.found > b.last-b.first:
			p.Add(b.line, swapped, "%s swapped or out of order", span(b.first, b.last+1))
		case b.found > 0:
			p.Add(b.line, missing, "%s partly missing and partly out of order", which)
		case b.first == c.start:
			p.Add(b.line, headCut, "the start is cut off: %s missing", which)
		default:
			p.Add(b.line, missing, "%s missing", which)
		}
	}
	p.count = c.count
	return p
}

func span(first, last int) string {
	if first == last {
		return fmt.Sprintf("receipt %d is", first)
	}
	return fmt.Sprintf("receipts %d to %d are", first, last)
}
