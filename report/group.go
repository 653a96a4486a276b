package report

import (
	"slices"
	"strconv"
	"strings"

	"receipts/finding"
)

// Having returns the findings with one status. The first of each check comes
// before the second of any, so that a list which is cut still names every check.
func Having(status finding.Status, findings []finding.Finding) []finding.Finding {
	var rounds [][]finding.Finding
	seen := map[string]int{}
	for _, f := range findings {
		if f.Status != status {
			continue
		}
		round := seen[f.Check]
		if seen[f.Check]++; round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], f)
	}
	return slices.Concat(rounds...)
}

// Statuses are in the order in which a reader needs them.
var Statuses = []finding.Status{finding.Fail, finding.Unknown, finding.Pass, finding.NotApplicable}

var statusWords = map[finding.Status]string{
	finding.Fail: "failed", finding.Unknown: "unknown", finding.Pass: "passed", finding.NotApplicable: "not applicable",
}

// Tally counts findings in words: "1 failed, 2 passed". It gives no overall
// verdict, since an UNKNOWN that does not change the exit code is still no PASS.
func Tally(findings []finding.Finding) string {
	counts := map[finding.Status]int{}
	for _, f := range findings {
		counts[f.Status]++
	}
	var parts []string
	for _, status := range Statuses {
		if n := counts[status]; n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+statusWords[status])
		}
	}
	if parts == nil {
		return "no findings"
	}
	return strings.Join(parts, ", ")
}

// Clip is Plain, cut to about limit bytes with a mark where it was cut.
func Clip(s string, limit int) string {
	if s = Plain(s); len(s) > limit {
		return strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return s
}
