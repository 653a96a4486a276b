// Package report renders findings for people and for scripts.
package report

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"strconv"

	"receipts/finding"
)

// Schema names the JSON form of a Report.
const Schema = "receipts.report/1"

// A Report is the whole result of one command.
type Report struct {
	Command  string            `json:"command"`
	Inputs   []Input           `json:"inputs"`
	Findings []finding.Finding `json:"findings"`
	Data     any               `json:"data"`

	// Sections say what Data says, for a person. JSON leaves them out.
	Sections []Section `json:"-"`
}

// An Input is a file that the result rests on.
type Input struct {
	Path   string `json:"path"`
	Digest string `json:"digest"` // hex SHA-256 of the file, or a chain's root
}

// A Section is a titled block of plain text: lines, then a table. Renderers
// escape all of it, so it may quote logs and policies freely.
type Section struct {
	Title  string
	Lines  []string
	Header []string
	Rows   [][]string
}

// JSON writes r as one object. Equal reports give equal bytes.
func JSON(w io.Writer, r *Report) error {
	out := struct {
		Schema string `json:"schema"`
		Report
	}{Schema, *r}
	if out.Data == nil {
		out.Data = struct{}{}
	}
	return writeJSON(w, out)
}

func writeJSON(w io.Writer, value any) error {
	// File names need not be UTF-8; such bytes come out as U+FFFD.
	out := &inertWriter{w: w}
	if err := json.MarshalWrite(out, value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return cmp.Or(out.err, err)
	}
	out.held = append(out.held, '\n')
	return out.flush()
}

// An inertWriter passes indented JSON through Inert, in whole lines.
type inertWriter struct {
	w    io.Writer
	held []byte
	err  error // kept so that the encoder's wording of it can be left out
}

func (i *inertWriter) Write(b []byte) (int, error) {
	const enough = 256 << 10
	end := bytes.LastIndexByte(b, '\n') + 1
	if i.held = append(i.held, b[:end]...); end > 0 && len(i.held) >= enough && i.flush() != nil {
		return 0, i.err
	}
	i.held = append(i.held, b[end:]...)
	return len(b), nil
}

func (i *inertWriter) flush() error {
	_, i.err = i.w.Write(Inert(i.held))
	i.held = i.held[:0]
	return i.err
}

// Count writes a number with its noun: "1 line", "2 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
