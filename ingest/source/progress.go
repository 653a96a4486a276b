package source

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"unsafe"
)

// A Progress is the place just before a line of a source.
type Progress struct {
	mask   func(string) string
	line   *Line
	lines  int       // so far, line included
	before hash.Hash // over the digests of the lines before it

	// Those that it has yet to be given, and after them that of line. The capacity
	// holds those of the lines to come.
	unfed []digest
	last  [1]digest // unfed, between two blocks
}

// enter moves to just before a block's lines, given their digests.
func (p *Progress) enter(digests []digest) {
	if p.lines > 0 {
		p.before.Write(p.last[0][:])
	}
	p.unfed = digests[:0]
}

// advance moves to just before a later line of the block.
func (p *Progress) advance(by int) { p.lines, p.unfed = p.lines+by, p.unfed[:len(p.unfed)+by] }

// leave lets go of a block, whose memory is reused.
func (p *Progress) leave() {
	if p.lines > 0 {
		p.fed()
		p.last[0], p.unfed = p.unfed[0], p.last[:]
	}
}

// fed returns p.before, up to date.
func (p *Progress) fed() hash.Hash {
	if n := len(p.unfed) - 1; n > 0 {
		p.before.Write(unsafe.Slice(&p.unfed[0][0], n*sha256.Size))
		p.unfed = p.unfed[n:]
	}
	return p.before
}

// Lines returns how many lines come before this one.
func (p *Progress) Lines() int { return p.lines - 1 }

// Digest returns the digest of a source made of the lines before this one.
func (p *Progress) Digest() string { return hex.EncodeToString(p.fed().Sum(nil)) }

// whole returns the digest of a source that ends with this line.
func (p *Progress) whole() string {
	if p.lines == 0 {
		return p.Digest()
	}
	return p.through(p.unfed[len(p.unfed)-1])
}

// through returns the digest of a source that ends in a line with the given digest.
func (p *Progress) through(last digest) string {
	sum, _ := p.fed().(hash.Cloner).Clone() // SHA-256 can always be cloned
	sum.Write(last[:])
	return hex.EncodeToString(sum.Sum(nil))
}

// Extends reports whether a source with the given digest is this one, cut at the
// end of this line or somewhere in it. Trying every cut of a very long line would
// be slow, so only its end is tried, and the answer is otherwise that of likely.
func (p *Progress) Extends(digest string, likely bool) bool {
	const longest = 8 << 10
	for end := len(p.line.Bytes); end > 0; end-- {
		if end > longest && likely || p.through(maskedDigest(p.mask, view(p.line.Bytes[:end]))) == digest {
			return true
		} else if end > longest {
			break
		}
	}
	return false
}
