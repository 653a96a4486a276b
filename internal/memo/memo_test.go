package memo

import (
	"strings"
	"testing"
)

func TestOnlyTheVeryStringIsFound(t *testing.T) {
	table := new(Table[int])
	for n := range longest + 10 {
		s := strings.Repeat("a", n)
		at, _ := table.Find(s)
		table.Keep(at, s, n)
		if _, value := table.Find(s); (value != nil) != (n <= longest) || value != nil && *value != n {
			t.Fatalf("%d bytes gave %v", n, value)
		}
		for i := range n {
			other := s[:i] + "b" + s[i+1:]
			// As if the two had one hash.
			place, _ := table.Find(other)
			table.tags[place.slot()].held, table.entries[place.slot()] = place.tag(), table.entries[at.slot()]
			if _, value := table.Find(other); value != nil {
				t.Fatalf("%q was taken for %q", other, s)
			}
		}
	}
}

func TestAnOfferIsKeptWhenItComesAgain(t *testing.T) {
	table := new(Table[int])
	for offers := range 3 {
		at, value := table.Find("label")
		if (value != nil) != (offers == 2) {
			t.Errorf("after %d offers: %v", offers, value)
		}
		table.Offer(at, "label", 1)
	}
}
