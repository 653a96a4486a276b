package controls

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// Limits on JUnit XML, whose decoder holds each token, and each open element, in memory.
const (
	maxXMLDepth = 100
	maxXMLToken = 10 << 20
)

// junitMarks are the children of a testcase that did not simply pass. Surefire
// marks a failure that was followed by a pass as flaky.
var junitMarks = map[string]state{
	"failure": failed, "error": failed, "flakyFailure": failed, "flakyError": failed, "skipped": skipped,
}

// A junitElement is one that is open.
type junitElement struct {
	at   place
	test string
	mark state // what its status or its children say, if anything

	isCase bool
}

func (r *Results) readJUnit(in io.Reader) (recognised bool, err error) {
	limited := &io.LimitedReader{R: in}
	d := xml.NewDecoder(limited)
	d.CharsetReader = inCharset
	open := []junitElement{{}}
	for {
		limited.N = maxXMLToken
		token, err := d.Token()
		switch {
		case limited.N == 0:
			return false, fmt.Errorf("a tag or its text is longer than the limit of %d MiB", maxXMLToken>>20)
		case errors.Is(err, io.EOF):
			return recognised, nil
		case err != nil:
			return false, err
		}
		parent := &open[len(open)-1]
		switch element := token.(type) {
		case xml.EndElement:
			if open = open[:len(open)-1]; parent.isCase {
				r.add(parent.at, parent.test, cmp.Or(parent.mark, passed))
			}
		case xml.StartElement:
			if len(open) > maxXMLDepth {
				return false, fmt.Errorf("nested deeper than the limit of %d", maxXMLDepth)
			}
			recognised = recognised || strings.HasPrefix(element.Name.Local, "testsuite")
			parent.mark = max(parent.mark, junitMarks[element.Name.Local])
			open = append(open, openJUnit(element, parent.at))
		}
	}
}

// inCharset decodes what Java's tools write on Windows. UTF-16 is decoded already.
func inCharset(name string, in io.Reader) (io.Reader, error) {
	if strings.EqualFold(name, "windows-1252") || strings.EqualFold(name, "ISO-8859-1") {
		return charmap.Windows1252.NewDecoder().Reader(in), nil
	}
	return in, nil
}

func openJUnit(element xml.StartElement, in place) junitElement {
	attribute := func(name string) string {
		if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return element.Attr[i].Value
		}
		return ""
	}
	file := cmp.Or(attribute("file"), in.file)
	if element.Name.Local != "testcase" {
		return junitElement{at: place{suite: attribute("name"), file: file}}
	}
	c := junitElement{at: place{suite: in.suite, class: attribute("classname"), file: file}, test: attribute("name"), isCase: true}
	switch status := strings.ToLower(attribute("status")); { // as googletest and CTest write
	case strings.HasPrefix(status, "fail"), strings.HasPrefix(status, "error"):
		c.mark = failed
	case !slices.Contains([]string{"", "run", "pass", "passed", "success", "ok"}, status):
		c.mark = skipped
	}
	return c
}
