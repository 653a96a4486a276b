package controls

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"receipts/internal/strictjson"
	"receipts/internal/text"
)

const maxResultLine = 16 << 20

// A state is how a test ended. Of several runs, the highest counts.
type state int

const (
	skipped state = iota + 1
	passed
	unfinished
	failed
)

// A place is where the results say that a test is.
type place struct {
	suite, class, file string
	goTest             bool
}

// Results are the outcomes of tests. The zero Results is ready for Read.
type Results struct {
	tests map[place]map[string]state
}

func (r *Results) add(at place, test string, s state) {
	if r.tests == nil {
		r.tests = map[place]map[string]state{}
	}
	if r.tests[at] == nil {
		r.tests[at] = map[string]state{}
	}
	r.tests[at][test] = max(r.tests[at][test], s)
}

// Read adds the output of go test -json, or JUnit XML, from the file called path.
func (r *Results) Read(path string, file io.Reader) error {
	in := bufio.NewReader(text.NewReader(file))
	read := r.readGo
	if head, _ := in.Peek(512); bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) {
		read = r.readJUnit
	}
	recognised, err := read(in)
	if err == nil && !recognised {
		err = errors.New("is neither the output of 'go test -json' nor JUnit XML")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

var goEndings = map[string]state{"pass": passed, "fail": failed, "skip": skipped}

func (r *Results) readGo(in io.Reader) (recognised bool, err error) {
	running := map[goEvent]int{}
	err = eachGoEvent(in, func(e goEvent) {
		recognised = recognised || e.Action != ""
		test := goEvent{Package: e.Package, Test: e.Test}
		switch ending := goEndings[e.Action]; {
		case e.Test == "":
		case e.Action == "run":
			running[test]++
		case ending != 0:
			if running[test]--; running[test] <= 0 {
				delete(running, test)
			}
			r.add(place{suite: e.Package, goTest: true}, e.Test, ending)
		}
	})
	for e := range running {
		r.add(place{suite: e.Package, goTest: true}, e.Test, unfinished)
	}
	return recognised, err
}

type goEvent struct{ Action, Package, Test string }

// eachGoEvent reads an event from each line, or from several as jq prints them.
func eachGoEvent(in io.Reader, visit func(goEvent)) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxResultLine)
	var text []byte
	number := 0
	for lines.Scan() && len(text) <= maxResultLine {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 && !bytes.HasPrefix(line, []byte("{")) {
			continue // what the go command wrote to standard error
		}
		indented := len(text) > 0 || len(line) == 1
		if text = append(text, line...); indented && !bytes.HasPrefix(line, []byte("}")) { // an event holds no other object
			continue
		}
		var e goEvent
		if err := json.Unmarshal(text, &e, jsontext.AllowInvalidUTF8(true)); err != nil {
			return fmt.Errorf("line %d: not one whole event of 'go test -json': %s", number, strictjson.Cause(text, err))
		}
		visit(e)
		text = text[:0]
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong) || len(text) > maxResultLine:
		return fmt.Errorf("a line is longer than the limit of %d MiB", maxResultLine>>20)
	case lines.Err() == nil && len(text) > 0:
		return fmt.Errorf("line %d: the last event of 'go test -json' is cut short", number)
	}
	return lines.Err()
}
