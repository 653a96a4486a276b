package shell

import (
	"errors"
	"iter"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Stream makes the Shell quicker over many lines, until stop is called.
func (sh *Shell) Stream() (stop func()) {
	sh.prompt = &prompt{parser: syntax.NewParser()}
	return func() {
		sh.prompt.end()
		sh.prompt = nil
	}
}

func (sh *Shell) parse(text string) ([]*syntax.Stmt, error) {
	if sh.prompt != nil {
		if stmts := sh.prompt.enter(text); stmts != nil {
			return stmts, nil
		}
	}
	if sh.parser == nil {
		sh.parser = syntax.NewParser()
	}
	file, err := sh.parser.Parse(strings.NewReader(text), "")
	return file.Stmts, err
}

// A prompt gives a parser one line after another, as a terminal would. Starting a
// parse allocates some kilobytes, which costs about as much as parsing a short line.
type prompt struct {
	parser *syntax.Parser
	resume func() ([]*syntax.Stmt, bool)
	stop   func()
	pause  func([]*syntax.Stmt) bool

	line   strings.Reader // what the parser has not read yet, but for the line's end
	ended  bool           // it has read that too
	stmts  []*syntax.Stmt
	failed bool
	typed  int // bytes, in this parse
}

// maxTyped keeps a parse's positions within what the parser can count.
const maxTyped = 64 << 10

// enter returns the statements of a line. If there is any doubt that the line
// is whole and leaves nothing behind in the parser, it returns nil.
func (p *prompt) enter(line string) []*syntax.Stmt {
	if strings.Contains(line, "\n") || strings.Contains(line, "<<") || strings.Contains(line, "`") {
		return nil
	}
	if p.resume == nil {
		p.resume, p.stop = iter.Pull(p.run)
	}
	p.line.Reset(line)
	p.ended, p.stmts = false, nil
	stmts, _ := p.resume()
	p.typed += len(line)
	whole := len(stmts) > 0 && int(stmts[len(stmts)-1].End().Offset()) == p.typed
	if p.typed++; !whole || p.typed > maxTyped {
		p.end()
	}
	if !whole {
		return nil
	}
	return stmts
}

func (p *prompt) end() {
	if p.resume != nil {
		p.stop()
		p.resume, p.typed = nil, 0
	}
}

func (p *prompt) run(pause func([]*syntax.Stmt) bool) {
	p.pause, p.failed = pause, false
	for stmt, err := range p.parser.StmtsSeq(p) {
		if p.failed = p.failed || err != nil; !p.failed { // the parser yields its error again, even after a break
			p.stmts = append(p.stmts, stmt)
		}
	}
}

var errNoMore = errors.New("no more lines")

// Read hands over the statements when the parser asks for more than their line.
func (p *prompt) Read(b []byte) (int, error) {
	if p.failed || p.ended && (p.parser.Incomplete() || !p.pause(p.stmts)) {
		return 0, errNoMore
	}
	n, _ := p.line.Read(b) // its only error is the end
	if n < len(b) {
		b[n], p.ended = '\n', true
		n++
	}
	return n, nil
}
