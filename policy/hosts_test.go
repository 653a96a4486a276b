package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/internal/automata"
)

func TestTheIndexFindsWhatAScanDoes(t *testing.T) {
	text := "version: 1\nnetwork_policies:\n  r:\n    endpoints:\n      - {allowed_ips: [10.0.0.0/8], port: 1}\n"
	for host := range strings.FieldsSeq("*.a.com a.com **.com *a.com b.* * ** *.b.*.com b*.a.com *.[ab].com *.{a,b}.com *.a.com. *.A.com b.a.com *.a.c?m *. *.a.[") {
		text += fmt.Sprintf("      - {host: %q, port: 1}\n", host)
	}
	p, err := Load("p", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range p.Endpoints() {
		budget := new(automata.Budget(1e9))
		want := slices.DeleteFunc(p.Endpoints(), func(o *Endpoint) bool { return o != e && !o.Host.Overlaps(e.Host, budget) })
		if got := p.Neighbours(e, budget); !slices.Equal(got, want) {
			t.Errorf("%v has the neighbours %v, want %v", e, got, want)
		}
		for _, o := range want {
			if o != e && slices.Contains(p.hosts.rivals(e), o) == slices.Contains(p.hosts.rivals(o), e) {
				t.Errorf("%v and %v are not compared exactly once", e, o)
			}
		}
	}
	for _, host := range append(strings.Fields("a.com .a.com b.a.com ba.com c.b.a.com b.b.com b.a.com. b.a.cam com b. b.com . a..com"), "") {
		want := slices.DeleteFunc(p.Endpoints(), func(e *Endpoint) bool { return !e.Host.Match(host) })
		if got := p.At(strings.ToUpper(host), 1); !slices.Equal(got, want) || p.At(host, 2) != nil {
			t.Errorf("%q: %v, want %v", host, got, want)
		}
	}
}
