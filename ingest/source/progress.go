package source

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// A Progress is the place just before a line of a source.
type Progress struct {
	mask   func(string) string
	line   *Line
	begun  bool // there has been a line
	lines  int
	before hash.Hash // over the digests of the lines before it

	// Those that it has yet to be given, and after them that of line.
	unfed [128 * sha256.Size]byte
	last  int
}

// advance moves to just before the next line.
func (p *Progress) advance(digest *[sha256.Size]byte) {
	if p.begun {
		if p.last == len(p.unfed)-sha256.Size {
			p.fed()
		}
		p.last += sha256.Size
		p.lines++
	}
	p.begun = true
	*p.digest() = *digest
}

// digest returns that of the line, which is kept because the line's memory is reused.
func (p *Progress) digest() *[sha256.Size]byte { return (*[sha256.Size]byte)(p.unfed[p.last:]) }

// fed returns p.before, up to date.
func (p *Progress) fed() hash.Hash {
	p.before.Write(p.unfed[:p.last])
	copy(p.unfed[:], p.digest()[:])
	p.last = 0
	return p.before
}

// Lines returns how many lines come before this one.
func (p *Progress) Lines() int { return p.lines }

// Digest returns the digest of a source made of the lines before this one.
func (p *Progress) Digest() string { return hex.EncodeToString(p.fed().Sum(nil)) }

// through returns the digest of a source that ends in a line with the given digest.
func (p *Progress) through(last [sha256.Size]byte) string {
	if !p.begun {
		return p.Digest()
	}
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
		if end > longest && likely || p.through(maskedDigest(p.mask, p.line.Bytes[:end])) == digest {
			return true
		} else if end > longest {
			break
		}
	}
	return false
}
