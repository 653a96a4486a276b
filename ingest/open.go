package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"receipts/chain"
	"receipts/foreign"
	"receipts/ingest/openshell"
	"receipts/ingest/source"
	"receipts/internal/lines"
	"receipts/internal/text"
)

const (
	headSize = 1 << 20 // what a format is recognised from

	// A compressed source may grow to freeExpansion, and past it by mostExpansion
	// to one. Real logs shrink by about twenty.
	freeExpansion = 64 << 20
	mostExpansion = 500
	lineCost      = 32        // bytes that each line counts for besides its own
	zstdWindow    = 128 << 20 // the most that the zstd command accepts unasked
)

// An opened source is UTF-8 text whose start has been looked at.
type opened struct {
	io.Reader
	head   []byte
	packed bool // it was compressed
}

// decode undoes compression and text encoding. A live source is not waited on
// for more than its first line.
func decode(r io.Reader, live bool) (*opened, error) {
	r, err := decompress(r)
	if err != nil {
		return nil, err
	}
	_, packed := r.(*expansion)
	r = text.NewReader(r)
	head, err := readHead(r, live)
	if err != nil {
		return nil, err
	}
	return &opened{io.MultiReader(bytes.NewReader(head), r), head, packed}, nil
}

// A peeked file is open for a look ahead of its own reading.
type peeked struct {
	*opened
	io.Closer
}

var errReadOnce = errors.New("it can be read only once")

// readOnce reports whether a source may be a stream, which a second reader would rob.
func readOnce(src Source) bool {
	if src.Stat == nil {
		return true
	}
	info, err := src.Stat()
	return err != nil || !info.Mode().IsRegular()
}

func peek(src Source) (peeked, error) {
	if readOnce(src) {
		return peeked{}, errReadOnce
	}
	file, err := src.Open()
	if err != nil {
		return peeked{}, err
	}
	in, err := decode(file, false)
	if err != nil {
		return peeked{}, errors.Join(err, file.Close())
	}
	return peeked{in, file}, nil
}

func readHead(r io.Reader, live bool) ([]byte, error) {
	if !live {
		return io.ReadAll(io.LimitReader(r, headSize))
	}
	var head []byte
	for chunk := make([]byte, 64<<10); len(head) < headSize && !bytes.Contains(bytes.TrimLeft(head, " \t\r\n"), []byte{'\n'}); {
		n, err := r.Read(chunk)
		head = append(head, chunk[:n]...)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return head, nil
}

var gzipMagic, zstdMagic = []byte("\x1f\x8b"), []byte("\x28\xb5\x2f\xfd")

func decompress(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	magic, _ := in.Peek(4) // an error comes again on the first Read
	guard := &expansion{packed: counter{r: in}}
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		z, err := gzip.NewReader(&guard.packed)
		guard.unpacked.r = z
		return guard, err
	case bytes.HasPrefix(magic, zstdMagic):
		// With one decoder it starts no goroutine, and so needs no Close.
		z, err := zstd.NewReader(&guard.packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		guard.unpacked.r = z
		return guard, err
	}
	return in, nil
}

type counter struct {
	r io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}

// An expansion reads decompressed text, and stops a compression bomb.
type expansion struct{ packed, unpacked counter }

func (e *expansion) Read(p []byte) (int, error) {
	if e.unpacked.n > max(freeExpansion, mostExpansion*e.packed.n) {
		return 0, fmt.Errorf("expands past the limit of %d to 1; decompress it first if it really is a log", mostExpansion)
	}
	n, err := e.unpacked.Read(p)
	e.unpacked.n += lineCost * int64(bytes.Count(p[:n], []byte{'\n'}))
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the compressed data is damaged or cut short: %w", err)
	}
	return n, err
}

// isChain reports whether the text starts with a chain's open line.
func (o *opened) isChain() bool {
	for _, line := range (lines.Block{Data: o.head}).Lines() {
		r, err := chain.Parse(line)
		return err == nil && r.Header != nil
	}
	return false
}

// errNoLog marks a file that was found in a folder and is not a log.
var errNoLog = errors.New("not a log")

// format picks the source's format: the one named by from, or else by content.
func (o *opened) format(src Source, from string) (source.Format, error) {
	formats := Formats()
	catchAll := formats[len(formats)-1]
	recognised := slices.IndexFunc(formats[:len(formats)-1], func(f source.Format) bool { return f.Recognise(o.head) })
	if recognised >= 0 && openshell.Prevails(o.head) {
		recognised = len(formats) - 1 // one stray record does not make it another kind of log
	}
	switch {
	case src.Found && (o.isChain() || recognised < 0 && !namedLikeLog(src.Name)):
		return source.Format{}, errNoLog
	case src.Found && from == "" && recognised >= 0 && formats[recognised].Name == foreign.RequestLog.Name:
		return source.Format{}, errNoLog // it would repeat the receipts beside it
	case from != "":
		if format, ok := formatNamed(from); ok {
			return format, nil
		}
		return source.Format{}, fmt.Errorf("no format is called %q; use one of %s", from, strings.Join(FormatNames(), ", "))
	case o.isChain():
		return source.Format{}, errors.New("is a receipt chain already, not a log; 'receipts verify' and 'receipts show' read it")
	case recognised >= 0:
		return formats[recognised], nil
	}
	return catchAll, nil
}

// whyEmpty guesses why a source that starts with head held no event.
func whyEmpty(head []byte, stats source.Stats) string {
	switch {
	case stats.Lines == 0:
		return "it is empty; if it is OpenShell's JSON log, ocsf_json_enabled may be off"
	case stats.Held:
		return "its end may be half written, and no event before that is complete; if it will not grow, add --finished"
	case bytes.IndexByte(head, 0) >= 0:
		return "it is binary, or UTF-16 without a byte-order mark; of archives only gzip and zstd are read"
	case bytes.Contains(head, []byte("[WARN ]")) && !bytes.Contains(head, []byte("[INFO ]")):
		return "it has only warnings; 'openshell logs --level warn' hides every decision"
	case bytes.Contains(head, []byte("openshell")):
		return fmt.Sprintf("its %d lines are ordinary logging, with no OCSF record or decision", stats.Lines)
	}
	return fmt.Sprintf("none of its %d lines is an event in a known format; --from names the format", stats.Lines)
}
