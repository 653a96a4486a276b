package activity

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/internal/files"
	"receipts/report"
)

// A Listing is the receipts that a Filter picked, rendered. It waits in a scratch
// file, since nothing may be shown before the whole chain is known to be intact.
type Listing struct {
	Result *chain.Result
	Count  int
	file   *files.Scratch
}

// List verifies a chain and renders the receipts that f picks as "text", "csv",
// or for any other format as the JSON Lines that they are. The caller must Close it.
func List(r io.Reader, opts chain.Options, f Filter, format string) (*Listing, error) {
	file, err := files.NewScratch()
	if err != nil {
		return nil, err
	}
	l := &Listing{file: file}
	w := bufio.NewWriterSize(file, 64<<10)
	write := renderer(w, format)
	opts.Borrow = true
	opts.Visit = func(r *chain.Receipt) error {
		if !f.Match(r) {
			return nil
		}
		l.Count++
		return write(r)
	}
	if l.Result, err = chain.Scan(r, opts); err == nil {
		err = w.Flush()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Print writes the listing, unless the chain is damaged.
func (l *Listing) Print(w io.Writer) error {
	if !l.Result.Intact {
		return nil
	}
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(w, l.file)
	return err
}

// Close discards the scratch file.
func (l *Listing) Close() { l.file.Close() }

// renderer returns what writes one receipt to w, which reports any error again at Flush.
func renderer(w *bufio.Writer, format string) func(*chain.Receipt) error {
	switch format {
	case "text":
		return func(r *chain.Receipt) error {
			_, err := fmt.Fprintf(w, "%6d  %-24s  %-6s  %-9s  %s\n", r.Seq, cmp.Or(r.Time, "-"), cmp.Or(r.Decision, "-"), report.Plain(kindOf(r)), report.Plain(Describe(r)))
			return err
		}
	case "csv":
		table := csv.NewWriter(w) // it takes w itself as its buffer
		_ = table.Write(strings.Fields("seq time kind decision binary host port method path tool command file rule reason message line"))
		return func(r *chain.Receipt) error { return table.Write(cells(r)) }
	}
	return func(r *chain.Receipt) error {
		_, _ = w.Write(report.Inert(r.Bytes))
		return w.WriteByte('\n')
	}
}

func cells(r *chain.Receipt) []string {
	message := r.Message
	if r.Approval != nil {
		message = Describe(r)
	}
	row := []string{
		strconv.Itoa(r.Seq), r.Time, kindOf(r), r.Decision, r.Binary, r.Host, number(r.Port), r.Method, cmp.Or(r.Path, r.URL),
		r.Tool, r.Command, r.File, r.Rule, r.Reason, message, number(r.Line),
	}
	for i, cell := range row {
		row[i] = report.Cell(cell)
	}
	return row
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// Describe says in one line what a receipt records. The text is not escaped.
func Describe(r *chain.Receipt) string {
	if a := r.Approval; a != nil {
		return fmt.Sprintf("%s by %s of policy %.12s after %.12s", a.Verdict, a.Approver, a.After, a.Before)
	}
	who, what := cmp.Or(r.Binary, r.Agent), destination(&r.Event)+r.Path
	if who != "" && what != "" {
		who += " ->"
	}
	activity := r.Activity
	if r.Method != "" || r.Kind == event.Net && r.Decision != "" {
		activity = ""
	}
	words := []string{activity, who, r.Method, what, r.Tool, r.Command, r.File, r.URL, r.Outcome, r.Message}
	if r.Reason != "" {
		words = append(words, "("+r.Reason+")")
	}
	return strings.Join(slices.DeleteFunc(append(words, r.Flags...), func(s string) bool { return s == "" }), " ")
}

func destination(e *event.Event) string {
	host := cmp.Or(e.Host, e.IP)
	if e.Port == 0 {
		return host
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(e.Port)
}
