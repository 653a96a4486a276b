package mask

import "strings"

// quoting follows a shell's quotes, and those of a script inside them: in
// sh -c 'grep "token=" x; ls' the quote after the name ends a string, and taking
// it for the start of a secret would hide a command.
type quoting struct {
	open  [8]opening
	depth int
	doubt bool // a comment, here-document or the like may have misled it
}

type opening struct {
	mark string // the quote as it was written, or "$("
	data bool   // what it holds is surely no script
}

func (q quoting) data() bool {
	for i := q.depth - 1; i >= 0 && q.open[i].mark != "$(" && !q.doubt; i-- {
		if q.open[i].data {
			return true
		}
	}
	return false
}

// outermost returns the index of the quote that the nearest shell sees, or depth.
func (q *quoting) outermost() int {
	i := q.depth
	for i > 0 && q.open[i-1].mark != "$(" {
		i--
	}
	return i
}

func (q *quoting) single() bool {
	i := q.outermost()
	return i < q.depth && q.open[i].mark == "'"
}

func (q *quoting) push(o opening) {
	if q.depth == len(q.open) {
		q.doubt = true
		return
	}
	q.open[q.depth] = o
	q.depth++
}

// quoting returns the state at i.
func (m *scanner) quoting(i int) quoting {
	if m.quotes == nil || i < m.quotesAt {
		m.quotes, m.quotesAt = new(quoting), 0
	}
	m.work += i - m.quotesAt
	for m.quotesAt < i {
		n, _ := m.step(m.quotes, m.quotesAt)
		m.quotesAt += n
	}
	return *m.quotes
}

// step reads the shell token at i. It returns its length and whether it is a quote.
func (m *scanner) step(q *quoting, i int) (int, bool) {
	rest := m.s[i:]
	outside := q.outermost() == q.depth
	switch c := rest[0]; {
	case class[c]&word != 0:
	case q.single() && strings.HasPrefix(rest, `'\''`):
		return m.toggle(q, i, 4)
	case q.single() && strings.HasPrefix(rest, `'"'"'`):
		return m.toggle(q, i, 5)
	case c == '\'' && !outside && !q.single() && m.is(i-1, letter) && m.is(i+1, letter): // "it's"
	case class[c]&quote != 0:
		return m.toggle(q, i, 1)
	case c == '\\' && len(rest) > 1 && (rest[1] != '\'' || !q.single()):
		if rest[1] == '"' && !outside && !q.single() {
			return m.toggle(q, i, 2)
		}
		return 2, false
	case strings.HasPrefix(rest, "$(") && !q.single():
		q.push(opening{mark: "$("})
		return 2, false
	case c == ')' && outside && q.depth > 0:
		q.depth--
	case c == '`' && !q.single(), c == '#' && m.is(i-1, space|operator), strings.HasPrefix(rest, "<<") && outside,
		strings.HasPrefix(rest, "$'") && outside, strings.HasPrefix(rest, "${") && m.at(m.skip(i+2, word)) != '}' && !q.single():
		q.doubt = true
	}
	return 1, false
}

// toggle opens or closes a string with the quote of n bytes at i.
func (m *scanner) toggle(q *quoting, i, n int) (int, bool) {
	mark := m.s[i : i+n]
	for level := q.outermost(); level < q.depth; level++ {
		if q.open[level].mark == mark {
			q.depth = level
			return n, true
		}
	}
	q.push(opening{mark, m.holdsData(i, n)})
	return n, true
}

// holdsData reports whether the string that opens at i is surely no script.
func (m *scanner) holdsData(i, n int) bool {
	if near := m.s[max(0, i-32):i]; strings.Contains(near, "sh -") || strings.Contains(near, "eval ") {
		return false
	}
	end := m.back(i, space)
	switch strings.TrimSuffix(m.s[m.backTo(end, space|operator):end], "=") {
	case "-H", "--header", "-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "-F", "--form",
		"--env", "--build-arg", "--from-literal", "--set", "export":
		return true
	case "-e":
		return m.is(i+n, upper) // a variable for docker, not a script for perl
	case "echo", "printf":
		m.work += len(m.s) - i
		return !strings.ContainsAny(m.s[i:], "|)")
	}
	scheme := m.skip(i+n, alnum)
	return strings.HasPrefix(m.s[scheme:], "://") && m.is(m.until(scheme, space|quote, ""), quote)
}

// shellWord hides the literal text of the shell word at i, up to limit or a byte
// in stops, and returns its end. Quotes and expansions stay. If whole is set and
// i is in quotes that hold data, the word runs to their end.
func (m *scanner) shellWord(i, limit int, whole bool, stops string) int {
	q := m.quoting(i)
	base, data, first, from := q.depth, q.data(), i, i
	if m.at(i) == '@' && m.at(i-1) == '=' && stops == "" && strings.Contains(m.s[max(0, i-lookBack):i], "curl ") {
		return i // a file to upload, which an audit must see
	}
	if m.at(i) == '#' && m.is(i-1, space) && (q.doubt || q.outermost() == q.depth) {
		i, from, q.doubt = i+1, i+1, true // a comment stays one
	}
	for i < limit {
		c := m.s[i]
		own := q.depth > base // inside quotes that the value opened
		if strings.IndexByte(stops, c) >= 0 || q.doubt && c == '\n' || !own && m.endsWord(i, data, whole) {
			break
		}
		literal := q.single() && !q.doubt && (data || q.outermost() >= base)
		n, keep := 0, true
		switch {
		case c == '$' && m.at(i+1) == '\'' && q.outermost() == q.depth:
			n, q.doubt = 1, q.doubt || strings.Contains(m.s[i:], `\'`)
			m.work += len(m.s) - i
		case (c == '$' || c == '`') && !literal && m.expansion(i) > i:
			n = m.expansion(i) - i
			if c == '$' && i > first && m.is(i-1, alnum) && m.is(i+1, word) && strings.ToUpper(m.s[i:i+n]) != m.s[i:i+n] {
				m.hide(i+1, i+n) // more likely the rest of a password than a variable
			}
			if m.is(i+1, word) && i+n < limit && strings.IndexByte("/:.-=,@%+", m.s[i+n]) >= 0 {
				n++ // or the Mark would lengthen the name
			}
		case q.doubt && class[c]&operator != 0:
			n = 1
		case q.doubt && c == '\\' && m.is(i+1, quote):
			n, _ = m.step(&q, i)
		case own && q.outermost() == q.depth-1 && class[c]&quote != 0 && m.s[i:i+1] != q.open[q.depth-1].mark:
			n, keep = 1, false // "it's" and 'a"b'
		default:
			doubt := q.doubt
			n, keep = m.step(&q, i)
			q.doubt = doubt
		}
		if keep {
			m.hide(from, i)
			from = i + n
		}
		if i += n; q.depth < base {
			base, data = q.depth, q.data()
		}
	}
	i = min(i, len(m.s))
	m.work += i - first
	m.hide(from, i)
	return i
}

// endsWord reports whether the byte at i ends a value that is in no quotes of its own.
func (m *scanner) endsWord(i int, data, whole bool) bool {
	switch c := m.s[i]; {
	case c == ',' || c == '}' || c == ']': // JSON, or a list
		return m.is(i-1, quote) || m.is(i+1, quote) && (c != ',' || m.is(i+2, word)) && !whole
	case class[c]&space != 0:
		return !data || !whole
	default:
		return class[c]&operator != 0 && !data
	}
}

// expansion returns the end of the $NAME, ${...}, $(...) or `...` at i, or i.
func (m *scanner) expansion(i int) int {
	switch c := m.at(i + 1); {
	case m.s[i] == '`':
		return min(m.closing(i+1, '`')+1, len(m.s))
	case c == '{':
		return min(m.until(i, 0, "}")+1, len(m.s))
	case c == '(':
		var q quoting
		for first := true; i < len(m.s) && (first || q.depth > 0); first = false {
			if m.s[i] == '(' && q.outermost() == q.depth {
				q.push(opening{mark: "$("})
			}
			n, _ := m.step(&q, i)
			i += n
		}
		return i
	case class[c]&digit != 0:
		return i + 2
	case class[c]&letter != 0 || c == '_':
		for i++; m.is(i, alnum) || m.at(i) == '_'; {
			i++
		}
	}
	return i
}
