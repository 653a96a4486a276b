package ingest

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"receipts/chain"
	"receipts/finding"
	"receipts/internal/files"
	"receipts/report"
)

// Rederive ingests the logs again, into a scratch file, and checks that they give
// exactly the events of the intact chain in file, whose head is given. Logs that
// overlap must come in the order in which they were appended. The logs' format is
// recognised, or is from: a chain that chose it could have its denials skipped.
func Rederive(file *os.File, head chain.Head, logs []Source, from string) (finding.Finding, []report.Input, error) {
	have, err := outline(file, keepEvery, nil)
	if err != nil {
		return finding.Finding{}, nil, err
	}
	if have.head != head {
		return finding.Undecided(sourceCheck, "not_checked", "the chain changed while it was being checked"), nil, nil
	}
	logs = have.markFinished(logs, from)
	result, inputs, err := have.rederive(file, logs, from, !have.appended)
	if err != nil || result.Status == finding.Pass || !have.appended || len(logs) < 2 || slices.ContainsFunc(logs, readOnce) {
		return result, inputs, err
	}
	// A log that starts as another ends is still a source of its own if both were
	// in the chain's first write, as a session and its resumption may be.
	if apart, _, err := have.rederive(file, logs, from, true); err != nil || apart.Status == finding.Pass {
		return apart, inputs, err
	}
	return result, inputs, nil
}

// rederive is one try of Rederive, on the chain that o outlines.
func (o *chainOutline) rederive(file *os.File, logs []Source, from string, keepAll bool) (finding.Finding, []report.Input, error) {
	again, err := files.NewScratch()
	if err != nil {
		return finding.Finding{}, nil, err
	}
	defer again.Close()
	summary, err := o.ingestAgain(again.Target, logs, from, keepAll)
	if errors.Is(err, ErrNoEvents) {
		return finding.Failed(sourceCheck, "source_mismatch", "%v", err), nil, nil
	} else if err != nil {
		return finding.Finding{}, nil, err
	}
	result, err := o.check(file, again.File)
	if err != nil {
		return finding.Finding{}, nil, err
	}
	for _, log := range summary.Sources {
		if result.Status == finding.Fail && log.Receipts > 0 && !o.formats[log.Format] {
			result.Details = append(result.Details, fmt.Sprintf("%s was read as %s, and no log of the chain was; --from names another format", log.Path, log.Format))
		}
	}
	return result, summary.Report("").Inputs, nil
}

// check compares the chain in file, which o outlines, with the one made again.
func (o *chainOutline) check(file, again *os.File) (finding.Finding, error) {
	want, err := outline(again, keepEvery, nil)
	newSieve := func() sieve { return keepEvery }
	if err == nil && o.copies {
		if newSieve, err = copySieve(file, o, want); err == nil {
			want, err = outline(again, newSieve(), nil)
		}
	}
	if err != nil {
		return finding.Finding{}, err
	}
	if result, same := compare(o, want); same {
		return result, nil
	}
	if o.mayBeEarly() {
		return o.checkEarlier(file, again, want, newSieve)
	}
	return firstDifference(file, again, newSieve()), nil
}

const sourceCheck = "source"

func (o *chainOutline) ingestAgain(scratch files.Target, logs []Source, from string, keepAll bool) (*Summary, error) {
	log, err := chain.OpenLog(scratch.Dir, scratch.Name)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := newSession(log.Writer, log, Options{From: from})
	s.keepAll, s.growing, s.written = keepAll, o.held, nil
	return s.run(logs)
}

// compare reports whether each of want's sources has the events of one of have's, and what follows if so.
func compare(have, want *chainOutline) (result finding.Finding, same bool) {
	unmatched, stitched, held := map[chain.Hash]int{}, map[chain.Hash]bool{}, map[chain.Hash]bool{}
	for _, stream := range have.streams {
		unmatched[stream.sum()]++
		stitched[stream.sum()] = stream.stitched() || stitched[stream.sum()]
		held[stream.sum()] = stream.held || held[stream.sum()]
	}
	changed, leftOut := false, false
	for _, stream := range want.streams {
		sum := stream.sum()
		if unmatched[sum]--; unmatched[sum] < 0 && stream.events > 0 {
			return result, false
		}
		leftOut = leftOut || stream.held && !held[sum] && stream.format.HoldsEvents
		if wholeOfDumps := stitched[sum] && !stream.stitched(); !wholeOfDumps {
			changed = changed || slices.ContainsFunc(stream.logs, func(digest string) bool { return !have.logs.has(digest) })
		}
	}
	if changed {
		return finding.Failed(sourceCheck, "source_changed", "the events match, but a log differs in other lines from the one that was sealed"), true
	}
	if rest := have.events - want.events + have.own; rest > 0 {
		return finding.Undecided(sourceCheck, "source_not_given", "the logs give %s, but the chain has %d more from elsewhere", report.Count(want.events, "receipt"), rest), true
	}
	if leftOut {
		return finding.Undecided(sourceCheck, "held", "the events match, but a log ends in an unfinished one that the chain neither has nor says is held"), true
	}
	return finding.Passed(sourceCheck, "the logs give exactly the chain's %s", report.Count(want.events, "receipt")), true
}

func firstDifference(file, again *os.File, keep sieve) finding.Finding {
	next, stop := iter.Pull(logEvents(again, keep))
	defer stop()
	for have := range logEvents(file, keepEvery) {
		want, ok := next()
		if !ok {
			return finding.Failed(sourceCheck, "source_mismatch", "the logs end before receipt %d", have.Seq).At("", have.FileLine)
		}
		if string(content(nil, &have.Event)) != string(content(nil, &want.Event)) {
			return finding.Failed(sourceCheck, "source_mismatch", "receipt %d is not what line %d of the log gives", have.Seq, want.Line).At("", have.FileLine)
		}
	}
	cause := "the logs hold the same events, but split into other files than the chain says"
	if want, ok := next(); ok {
		cause = fmt.Sprintf("the chain lacks the log's events from its line %d on: the log has grown, or the chain was cut", want.Line)
	}
	return finding.Failed(sourceCheck, "source_mismatch", "%s", cause)
}

// logEvents yields the events that came from logs. It only words a FAIL that is
// already certain, so an error just ends it.
func logEvents(file *os.File, keep sieve) iter.Seq[*chain.Receipt] {
	return func(yield func(*chain.Receipt) bool) {
		_, _ = chain.Scan(file, chain.Options{Visit: func(r *chain.Receipt) error {
			if r.Digest != "" && keep(r) && !yield(r) {
				return io.ErrClosedPipe
			}
			return nil
		}})
	}
}
