package policy

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"receipts/internal/flat"
	"receipts/internal/lines"
	"receipts/internal/strictjson"
	"receipts/internal/text"
	"receipts/report"
)

// maxRequest is the longest line that Stream reads, in bytes.
const maxRequest = 1 << 20

// A reply is the JSON form of an Answer.
type reply struct {
	Decision   string `json:"decision,omitempty"`
	Reason     string `json:"reason"`
	Rule       string `json:"rule,omitempty"`
	Path       string `json:"path,omitempty"`
	Line       int    `json:"line,omitzero"`
	Unmodelled string `json:"unmodelled,omitempty"`
	Error      string `json:"error,omitempty"`
}

var replies flat.Codec[reply]

// AppendJSON appends the answer as one line.
func (a Answer) AppendJSON(b []byte) []byte {
	r := reply{Decision: string(a.Decision), Reason: string(a.Reason)}
	if e := a.Endpoint; e != nil {
		r.Rule, r.Path, r.Line = e.Rule.Key, e.Path, e.Line
	}
	if a.Matcher != nil {
		r.Line = a.Matcher.Line
	}
	if a.Unsure != nil {
		u := a.Unsure.Unmodelled[0]
		r.Unmodelled = fmt.Sprintf("%s on line %d", u.What, u.Line)
	}
	line := replies.Append(b, &r)[len(b):]
	return append(append(b, report.Inert(line)...), '\n')
}

// ParseRequest reads and validates one request in JSON. An unknown key is an
// error, since a misspelt one would quietly ask a different question.
func ParseRequest(line []byte, r *Request) error {
	*r = Request{}
	if err := json.Unmarshal(line, r, json.RejectUnknownMembers(true)); err != nil {
		return strictjson.Explain(line, err)
	}
	return r.Validate()
}

type answered struct {
	out    []byte
	unsure bool
	fault  error
}

// Stream answers each request of in, which errors call name, with one line on out.
// A line that is no request gets a line with no decision, and the first such is
// also the error. It reports whether any answer rests on something unmodelled.
func (p *Policy) Stream(name string, in io.Reader, out io.Writer) (unsure bool, err error) {
	if in, err = unfolded(text.NewReader(in)); err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	stream := lines.Map(in, lines.Options{MaxLine: maxRequest, Eager: true}, p.answerBlock)
	defer stream.Close()
	var fault error
	for written := 0; ; {
		block, err := stream.Next()
		if errors.Is(err, io.EOF) {
			if err = fault; written == 0 {
				err = errors.New("no requests to answer")
			}
			if err == nil {
				return unsure, nil
			}
		}
		if err != nil {
			return unsure, fmt.Errorf("%s: %w", name, err)
		}
		if _, err := out.Write(block.out); err != nil {
			return unsure, err
		}
		written, unsure, fault = written+len(block.out), unsure || block.unsure, cmp.Or(fault, block.fault)
	}
}

func (p *Policy) answerBlock(block lines.Block, result *answered) {
	*result = answered{out: result.out[:0]}
	var r Request
	for number, line := range block.Lines() {
		if err := ParseRequest(line, &r); err != nil {
			if inLine, ok := errors.AsType[*strictjson.Error](err); ok {
				inLine.Line = 0
			}
			err = fmt.Errorf("line %d: %w", number, err)
			result.fault = cmp.Or(result.fault, err)
			result.out = append(replies.Append(result.out, &reply{Reason: "invalid_request", Error: err.Error()}), '\n')
			continue
		}
		answer := p.Decide(&r)
		result.unsure = result.unsure || answer.Unsure != nil
		result.out = answer.AppendJSON(result.out)
	}
}
