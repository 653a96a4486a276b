package mask

import "strings"

// A gaze is what the loop knows of the bytes behind it. Its low byte counts those
// of the word being read, up from wordStart, and carries into atLongWord. Above
// that is a bit for each kind of pair that the last byte may be the first of.
type gaze uint32

const (
	wordStart  gaze = 1<<8 - longWord + 1
	atLongWord gaze = 1 << 8
	atStop          = ^gaze(0xff) // atLongWord, or a whole pair
)

// A cue is what a byte does to the gaze: it keeps the count, if it is in a word,
// and the pairs that it ends. Then it adds to the count, and the pairs that it starts.
type cue struct{ keeps, adds gaze }

var cues = func() (table [256]cue) {
	for c := range table {
		if table[c] = (cue{adds: wordStart}); class[c]&word != 0 {
			table[c] = cue{keeps: atLongWord | 0xff, adds: 1}
		}
	}
	for kind, pair := range [...][2]string{
		{"", "=?@#%"}, // "" is any byte
		{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_\"' ", ":"},
		{" \t\n\"'", "-"},  // a flag
		{"rtdDyY", " "},    // Bearer, set, password, BY
		{"{[", `"`},        // JSON
		{"s", "/"},         // webhooks/
		{"t", "123456789"}, // /bot123:
		{"-", "B"},         // -----BEGIN
	} {
		for c := range table {
			if pair[0] == "" || strings.IndexByte(pair[0], byte(c)) >= 0 {
				table[c].adds |= atLongWord << (1 + kind)
			}
			if strings.IndexByte(pair[1], byte(c)) >= 0 {
				table[c].keeps |= atLongWord << (1 + kind)
			}
		}
	}
	return table
}()

// gazeAt returns the gaze with which to start at i.
func gazeAt(s string, i int) gaze {
	before := byte(' ')
	if uint(i-1) < uint(len(s)) {
		before = s[i-1]
	}
	return cues[before].adds&atStop | wordStart
}

// next returns the first place from i on where a rule may apply, and the gaze there.
func next(s string, i int, g gaze) (int, gaze) {
	for table := &cues; uint(i) < uint(len(s)); i++ {
		c := s[i]
		if g &= table[c].keeps; g&atStop != 0 {
			break
		}
		g += table[c].adds
	}
	return i, g
}

// calm reports whether no rule could apply to s, as with most of an event's fields.
func calm(s string) bool {
	if s == "" {
		return true
	}
	if class[s[0]]&word == 0 && s[0] != '/' || class[s[len(s)-1]]&word == 0 {
		return false // perhaps JSON, or cut short
	}
	i := timeEnd(s)
	i, _ = next(s, i, gazeAt(s, i))
	return i == len(s)
}
