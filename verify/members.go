package verify

import (
	"fmt"
	"io"
	"math"

	"receipts/attest/pack"
	"receipts/finding"
	"receipts/report"
)

// mostFailed is how many failed files end the checking of a pack's files by their
// own rules: it has failed, and each more would only cost time.
const mostFailed = 100

// mostEvidence bounds the files whose findings are held in memory.
const mostEvidence = 20_000

// members checks the files in a pack by their own rules.
type members struct {
	files           []*File
	failed, skipped int

	foreign, mostForeign int64 // bytes of other tools' receipts
}

// noLimit is mostForeign where nothing is compressed.
const noLimit = math.MaxInt64

// check adds a File, unless the content is no kind of evidence.
func (m *members) check(in *input, content io.Reader, opts Options) error {
	if m.failed == mostFailed {
		m.skipped++
		return nil
	}
	head, err := in.peek(content)
	if err != nil {
		return err
	}
	companions := opts.Companions.withKeys(opts.Keys)
	opts.Trust = Trust{}
	k, ok := in.recognise(head, false, opts)
	if !ok {
		return nil
	} else if k.name != chainName {
		opts = Options{Companions: companions, Watcher: opts.Watcher}
	}
	if len(m.files) == mostEvidence {
		return fmt.Errorf("more than the limit of %d files in a pack are evidence to be checked; make several packs", mostEvidence)
	}
	if k.isForeign() {
		in.Reader = metered{in.Reader, m}
	}
	file, err := in.check(k, opts)
	if err != nil {
		return fmt.Errorf("%s: %w", in.path, err)
	}
	if finding.Overall(file.Findings) == finding.Fail {
		m.failed++
	}
	file.exempt, m.files = k.name != chainName, append(m.files, file)
	return nil
}

// unchecked says what check passed over, if anything.
func (m *members) unchecked(where string) []finding.Finding {
	if m.skipped == 0 {
		return nil
	}
	return []finding.Finding{finding.Undecided("contents", "not_checked",
		"after %d files had failed, only the digests were checked of %s", m.failed, report.Count(m.skipped, "other file")).At(where, 0)}
}

// A metered counts what it reads as other tools' receipts.
type metered struct {
	io.Reader
	of *members
}

func (r metered) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if r.of.foreign += int64(n); r.of.foreign > r.of.mostForeign {
		return 0, pack.ErrForeign
	}
	return n, err
}
