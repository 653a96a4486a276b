// Command testlog turns the output of 'go test -json' back into what 'go test'
// prints: a line for each package, and the output of the tests that failed. It
// lets CI keep the results without running the tests twice.
package main

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
)

type event struct{ Action, Package, Test, Output string }

func main() {
	if err := convert(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func convert(r io.Reader, w io.Writer) error {
	held := map[string][]event{}  // the output of each package that has not ended
	quiet := map[[2]string]bool{} // tests that passed or were skipped
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var e event
		var text string
		switch err := json.Unmarshal(lines.Bytes(), &e, jsontext.AllowInvalidUTF8(true)); {
		case err != nil:
			text = lines.Text() + "\n"
		case e.Action == "build-output":
			text = e.Output
		case e.Action == "output":
			held[e.Package] = append(held[e.Package], e)
		case !slices.Contains([]string{"pass", "skip", "fail"}, e.Action):
		case e.Test != "":
			quiet[[2]string{e.Package, e.Test}] = e.Action != "fail"
		default:
			text = summary(held[e.Package], quiet)
			delete(held, e.Package)
		}
		if _, err := fmt.Fprint(w, text); err != nil {
			return err
		}
	}
	return lines.Err()
}

// summary is a package's output without what only 'go test -v' shows.
func summary(output []event, quiet map[[2]string]bool) string {
	var b strings.Builder
	for _, e := range output {
		if !quiet[[2]string{e.Package, e.Test}] && !strings.HasPrefix(e.Output, "=== ") && e.Output != "PASS\n" {
			b.WriteString(e.Output)
		}
	}
	return b.String()
}
