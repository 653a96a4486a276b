package chain

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
)

// A Hash is a leaf or node of an RFC 6962 Merkle tree. Its text is lower-case hex.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if !event.IsDigest(string(text)) {
		return fmt.Errorf("%.80q is not 64 lower-case hex digits", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// LeafHash returns the hash of a line, given without its end.
func LeafHash(line []byte) Hash { return sha256.Sum256(append([]byte{0}, line...)) }

// set is sha256.Sum256 without the copies of its result, which cost a tenth of a node's hash.
func (h *Hash) set(data []byte) {
	d := sha256.New()
	d.Write(data)
	d.Sum(h[:0])
}

// setLeaf makes h the LeafHash of text[start:end]. To spare a copy, the byte
// before the line stands in for the leaf's prefix meanwhile.
func (h *Hash) setLeaf(text []byte, start, end int) {
	if start == 0 {
		*h = LeafHash(text[:end])
		return
	}
	before := text[start-1]
	text[start-1] = 0
	h.set(text[start-1 : end])
	text[start-1] = before
}

// setNode makes h the hash of two subtrees, of which it may be one.
func (h *Hash) setNode(left, right *Hash) {
	b := [1 + 2*sha256.Size]byte{1}
	*(*Hash)(b[1:]), *(*Hash)(b[1+sha256.Size:]) = *left, *right
	h.set(b[:])
}

// A tree keeps only its frontier: the roots of its perfect subtrees, largest first.
type tree struct {
	size     int
	frontier []Hash
}

func (t *tree) add(leaf *Hash) { t.addSubtree(leaf, 1) }

// addSubtree adds a perfect subtree of as many leaves as nextSubtree allows.
func (t *tree) addSubtree(root *Hash, leaves int) {
	f := append(t.frontier, *root)
	for range bits.TrailingZeros(^uint(t.size >> bits.TrailingZeros(uint(leaves)))) {
		last := len(f) - 1
		f[last-1].setNode(&f[last-1], &f[last])
		f = f[:last]
	}
	t.frontier = f
	t.size += leaves
}

// nextSubtree returns how many of the coming leaves make one perfect subtree, in a tree of the given size.
func nextSubtree(size, coming int) int {
	return 1 << min(bits.TrailingZeros(uint(size)), bits.Len(uint(coming))-1)
}

func (t *tree) head() Head {
	root := Hash(sha256.Sum256(nil))
	for i, h := range slices.Backward(t.frontier) {
		if i == len(t.frontier)-1 {
			root = h
		} else {
			root.setNode(&h, &root)
		}
	}
	return Head{t.size, root}
}

func (t *tree) clone() tree { return tree{t.size, slices.Clone(t.frontier)} }

// A Head pins a chain: the number of its lines and their Merkle root.
type Head struct {
	Size int
	Root Hash
}

// ParseHead reads SIZE:ROOT.
func ParseHead(s string) (Head, error) {
	size, root, _ := strings.Cut(strings.ToLower(strings.TrimSpace(s)), ":")
	n, err := strconv.ParseUint(size, 10, strconv.IntSize-1)
	h := Head{Size: int(n)}
	if err != nil || n == 0 || h.Root.UnmarshalText([]byte(root)) != nil {
		return Head{}, fmt.Errorf("%.100q is not a head: want SIZE:ROOT, a count of lines and 64 hex digits", s)
	}
	return h, nil
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Size, h.Root) }

// MarshalText implements encoding.TextMarshaler.
func (h Head) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Head) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHead(string(text))
	return err
}
