package automata

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// MaxGlob is the longest glob that a dialect accepts, in bytes.
const MaxGlob = 4096

// maxWildcards bounds an automaton's edges, which can grow as its square.
const maxWildcards = 256

func checkSize(glob string) error {
	if len(glob) > MaxGlob || strings.Count(glob, "*")+strings.Count(glob, ",") > maxWildcards {
		return fmt.Errorf("it is past the limit of %d bytes or %d wildcards", MaxGlob, maxWildcards)
	}
	return nil
}

// Globset compiles the dialect of Rust's globset with "/" as the separator: "*"
// and "?" stay inside a segment, "**" as a whole segment crosses them, and there
// are classes, braces and backslash escapes. Nested and unopened braces are
// errors, because globset's releases disagree about them.
func Globset(glob string) (*Pattern, error) {
	e, err := parseGlobset(glob)
	if err != nil {
		return nil, err
	}
	return Compile(e), nil
}

// GlobsetDots is Globset with "." as the separator, the way regorus does it: in
// both glob and value, "/" becomes NUL and then "." becomes "/./". A value
// that has a NUL of its own matches no wildcard.
func GlobsetDots(glob string) (*Pattern, error) {
	if !strings.ContainsAny(glob, globsetSpecial) {
		return Literal(glob), nil
	}
	e, err := parseGlobset(dotsForth().Replace(glob))
	if err != nil {
		return nil, err
	}
	p := &Pattern{expr: e, dots: true}
	p.prefix = glob[:strings.IndexAny(glob, globsetSpecial)]
	p.suffix = glob[strings.LastIndexAny(glob, globsetSpecial+"]")+1:]
	return p, nil
}

var (
	dotsForth = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("/", "\x00", ".", "/./") })
	dotsBack  = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("/./", ".", "\x00", "/") })
)

// readingDots turns an automaton for rewritten values into one for the values.
func readingDots(states []state) []state {
	out := make([]state, len(states))
	for q, s := range states {
		out[q].accept = s.accept
		for _, e := range s.edges {
			on := e.on.Without(Bytes("./\x00"))
			if e.on.Has(0) {
				on = on.Or(Bytes("/"))
			}
			out[q].edges = append(out[q].edges, edge{on, e.to})
		}
		now := []int32{int32(q)}
		for _, c := range []byte("/./") {
			now = step(states, now, c, nil)
		}
		for _, to := range now {
			out[q].edges = append(out[q].edges, edge{Bytes("."), to})
		}
	}
	return out
}

const globsetSpecial = `*?[{}\`

func parseGlobset(glob string) (Expr, error) {
	if err := checkSize(glob); err != nil {
		return Expr{}, err
	}
	p := globsetParser{glob: glob}
	parts := p.sequence(false)
	if len(parts) == 1 && p.leading {
		return Anything(), p.err
	}
	return Seq(parts...), p.err
}

type globsetParser struct {
	glob    string
	at      int
	leading bool // the glob starts with "**" as a whole segment
	err     error
}

func (p *globsetParser) fail(cause string) {
	if p.err == nil {
		p.err = errors.New(cause)
	}
	p.at = len(p.glob)
}

func (p *globsetParser) take(s string) bool {
	found := strings.HasPrefix(p.glob[p.at:], s)
	if found {
		p.at += len(s)
	}
	return found
}

// sequence reads to the end of the glob, or of one branch of braces.
func (p *globsetParser) sequence(inBraces bool) []Expr {
	ends := func() bool { return p.at == len(p.glob) || inBraces && (p.glob[p.at] == ',' || p.glob[p.at] == '}') }
	var buffer [8]Expr // so that the result is allocated once, and no larger than it is
	parts := buffer[:0]
	for !ends() {
		switch {
		case p.take("**"):
			parts = p.doubleStar(parts, inBraces, ends())
		case p.take("*"):
			parts = append(parts, inSegment)
		case p.take("?"):
			parts = append(parts, OneOf(Bytes("/").Not()))
		case p.take("["):
			parts = append(parts, p.class())
		case !inBraces && p.take("{"):
			parts = append(parts, p.braces())
		case p.take("{"), p.take("}"):
			p.fail("its braces are nested or not opened")
		case p.take(`\`) && p.at == len(p.glob):
			p.fail("it ends in a backslash")
		default:
			n := strings.IndexAny(p.glob[p.at+1:], globsetSpecial+",") + 1
			if n == 0 {
				n = len(p.glob) - p.at
			}
			parts = append(parts, Text(p.glob[p.at:p.at+n]))
			p.at += n
		}
	}
	return slices.Clone(parts)
}

// doubleStar adds a "**" that was just read. It crosses segments only when it is one.
func (p *globsetParser) doubleStar(parts []Expr, inBraces, last bool) []Expr {
	switch {
	case len(parts) == 0 && (p.at == len(p.glob) || p.take("/")):
		p.leading = p.leading || !inBraces
		return append(parts, segments)
	case len(parts) == 0 || p.glob[p.at-3] != '/' || !last && !p.take("/"):
		return append(parts, inSegment)
	case parts[len(parts)-1].op == opText && last:
		return append(parts, Anything())
	case parts[len(parts)-1].op == opText:
		return append(parts, segments)
	case last && len(parts) > 1: // "/**/**" is "/**"
		parts[len(parts)-1] = Anything()
	}
	return parts
}

func (p *globsetParser) braces() Expr {
	var branches []Expr
	for more := true; more; more = p.take(",") {
		if parts := p.sequence(true); len(parts) > 0 {
			branches = append(branches, Seq(parts...))
		}
	}
	if !p.take("}") {
		p.fail("a { is not closed")
	}
	if len(branches) == 0 {
		return Text("")
	}
	return Alt(branches...)
}

// class reads what follows a "[". It matches one byte, even of a longer character.
func (p *globsetParser) class() Expr {
	negated := p.take("!") || p.take("^")
	var set Set
	var low string // the character that a "-" would start a range from
	for first := true; first || !p.take("]"); first = false {
		isRange := !first && !strings.HasPrefix(p.glob[p.at:], "-]") && p.take("-")
		_, size := utf8.DecodeRuneInString(p.glob[p.at:])
		c := p.glob[p.at : p.at+size]
		if p.at += size; size == 0 || isRange && c < low {
			p.fail("a [ is not closed, or has a backward range")
			break
		}
		if set = set.Or(Bytes(c)); isRange {
			set = set.Or(Range(low[len(low)-1], c[0]))
		} else {
			low = c
		}
	}
	if negated {
		set = set.Not()
	}
	return OneOf(set)
}
