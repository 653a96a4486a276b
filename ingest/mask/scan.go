package mask

import "strings"

// A scanner collects the secrets of one text. Its loop does two table look-ups
// a byte, and calls a rule only at a pair of bytes that can announce a secret or
// in a long word. Rules look around from there.
type scanner struct {
	s     string
	mode  mode
	depth int // how many JSON strings this text is inside
	spans []span
	memos *Masker

	passed int // spans before this one end behind the loop
	work   int // bytes that rules have looked at

	settingKnown, isSetting bool // the text is a record of a setting's change

	quotes   *quoting // the shell's state at quotesAt
	quotesAt int
}

// Classes of byte.
const (
	lower uint8 = 1 << iota
	upper
	digit
	joiner // - and _
	space
	quote
	operator // ends a shell word

	letter = lower | upper
	alnum  = letter | digit
	word   = alnum | joiner
)

var class = func() (table [256]uint8) {
	for bit, members := range map[uint8]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		joiner: "-_", space: " \t\r\n", quote: `"'`, operator: ";|&<>()\n",
	} {
		for _, c := range []byte(members) {
			table[c] |= bit
		}
	}
	return table
}()

func (m *scanner) scan() {
	s, i := m.s, timeEnd(m.s)
	if m.mode == prose && i == 0 {
		i = m.leadingJSON()
	}
	for g := gazeAt(s, i); ; {
		if i, g = next(s, i, g); i >= len(s) {
			break
		}
		end := m.hiddenTo(i)
		if end == i {
			if g&atLongWord != 0 {
				m.longWord(i)
			}
			end = m.rule(i)
		}
		switch {
		case end > i:
			i, g = end, gazeAt(s, end)
		case m.exhausted():
			return
		default:
			i, g = i+1, g&^atStop+cues[s[i]].adds
		}
	}
	if m.mode == prose {
		m.truncated()
	}
}

// timeEnd steps over the date and hour that s may start with, which look like a long word.
func timeEnd(s string) int {
	const length = len("2006-01-02T15:")
	if len(s) < length || s[4] != '-' || s[7] != '-' || s[10] != 'T' || s[13] != ':' ||
		class[s[0]]&class[s[3]]&class[s[6]]&class[s[9]]&class[s[12]] != digit {
		return 0
	}
	return length
}

// freeWork is what any text may take, however short.
const freeWork = 1 << 20

// exhausted hides all of a text that was built to make the rules reread it.
func (m *scanner) exhausted() bool {
	if m.work <= 64*len(m.s)+freeWork {
		return false
	}
	m.hide(0, len(m.s))
	return true
}

// rule applies what the byte at i calls for. If that deals with all the text up
// to some later place, it returns the place.
func (m *scanner) rule(i int) int {
	switch c := m.s[i]; c {
	case '=', ':':
		m.assignment(i)
	case '?', '#':
		m.query(i)
	case '%':
		m.encodedQuery(i)
	case '@':
		m.barePassword(i)
	case '-':
		m.flag(i)
	case ' ':
		m.keyword(i)
	case '/':
		m.webhook(i)
	case 'B':
		m.privateKey(i)
	case '"':
		if m.mode == prose {
			return m.json(i-1, 0)
		}
	default:
		if class[c]&digit != 0 {
			m.botToken(i)
		}
	}
	return i
}

// hiddenTo returns the end of the secret that i is in, or i. What a secret
// holds must have no effect on the text around it.
func (m *scanner) hiddenTo(i int) int {
	for m.passed < len(m.spans) && m.spans[m.passed].end <= i {
		m.passed++
	}
	if m.passed < len(m.spans) && m.spans[m.passed].start <= i {
		return m.spans[m.passed].end
	}
	return i
}

// mostSpans bounds the memory for one text. With more secrets, all of it is hidden.
const mostSpans = 1 << 20

func (m *scanner) hide(start, end int) {
	if start >= end {
		return
	}
	if len(m.spans) == mostSpans {
		m.spans, m.passed = append(m.spans[:0], span{0, len(m.s)}), 0
	}
	m.spans = append(m.spans, span{start, end})
}

// at returns the byte at i, or a space outside the text.
func (m *scanner) at(i int) byte {
	if uint(i) < uint(len(m.s)) {
		return m.s[i]
	}
	return ' '
}

func (m *scanner) is(i int, classes uint8) bool { return class[m.at(i)]&classes != 0 }

// skip returns the end of the run of bytes in the classes that starts at i.
func (m *scanner) skip(i int, classes uint8) int {
	for i < len(m.s) && class[m.s[i]]&classes != 0 {
		i++
	}
	return i
}

// until returns the first place from i on that holds a byte in the classes or in also.
func (m *scanner) until(i int, classes uint8, also string) int {
	start := i
	for i < len(m.s) && class[m.s[i]]&classes == 0 && (class[m.s[i]]&alnum != 0 || strings.IndexByte(also, m.s[i]) < 0) {
		i++
	}
	m.work += i - start
	return i
}

// lookBack is how far a rule looks behind it.
const lookBack = 512

// back returns the start of the run of bytes in the classes that ends at i.
func (m *scanner) back(i int, classes uint8) int {
	for stop := max(0, i-lookBack); i > stop && class[m.s[i-1]]&classes != 0; {
		i--
	}
	return i
}

// backTo returns the place after the last byte before i that is in the classes.
func (m *scanner) backTo(i int, classes uint8) int {
	for stop := max(0, i-lookBack); i > stop && class[m.s[i-1]]&classes == 0; {
		i--
	}
	return i
}

// blanks returns the end of the spaces and tabs at i.
func (m *scanner) blanks(i int) int {
	for i < len(m.s) && (m.s[i] == ' ' || m.s[i] == '\t') {
		i++
	}
	return i
}

// truncated deals with text that its writer cut to a length and ended with
// "...". The cut may leave too little of a secret to recognise, and how much
// follows a secret tells its length.
func (m *scanner) truncated() {
	if n := len(m.s); m.at(n-2) != '.' && !m.is(n-1, space) {
		return
	}
	s := m.s[:m.back(len(m.s), space)]
	s, cut := strings.CutSuffix(strings.TrimSuffix(s, "]"), "...")
	if !cut {
		return
	}
	start := m.back(len(s), word)
	inPath := strings.Contains(s[m.backTo(start, space):start], "/")
	if last := s[start:]; inPath || !plainWord(last) {
		m.hide(start, len(s))
	}
	from := max(0, strings.Index(s, "reason:"), strings.Index(s, "[msg:"))
	for _, sp := range m.spans {
		if sp.start >= from {
			m.hide(sp.start, len(s))
		}
	}
}
