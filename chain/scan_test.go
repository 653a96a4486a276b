package chain_test

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
)

func TestHeadIsTheRFC6962Root(t *testing.T) {
	for events := range 70 {
		text, heads := build(t, events)
		tree := testonly.New(rfc6962.DefaultHasher)
		for line := range strings.Lines(text) {
			tree.AppendData([]byte(strings.TrimSuffix(line, "\n")))
		}
		want := chain.Head{Size: events + 2, Root: chain.Hash(tree.Hash())}
		if r := scan(t, text, chain.Options{Expect: heads}); heads[0] != want || r.Head != want || !r.Pinned {
			t.Fatalf("%d events: wrote %v, read %v, want %v", events, heads[0], r.Head, want)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	text, _ := build(t, 6, 4)
	lines := slices.Collect(strings.Lines(text))
	order := func(indexes ...int) string {
		var b strings.Builder
		for _, i := range indexes {
			b.WriteString(lines[i])
		}
		return b.String()
	}
	edit := func(i int, old, replacement string) string {
		return strings.Replace(text, lines[i], strings.Replace(lines[i], old, replacement, 1), 1)
	}
	_, rootAt12, _ := strings.Cut(lines[12], `"root":"`)
	rootAt12 = rootAt12[:64]
	const next = " links/receipt_edited@4"
	for name, c := range map[string]struct{ text, want string }{
		"intact":         {text, ""},
		"edited":         {edit(3, "allow", "deny"), "links/receipt_edited@4"},
		"renumbered":     {edit(3, `"seq":3`, `"seq":9`), "links/receipt_edited@4"},
		"missing":        {order(0, 1, 2, 5, 6, 7), "links/receipt_missing@4"},
		"swapped":        {order(0, 1, 3, 2, 4, 5, 6, 7), "links/receipt_swapped@3"},
		"swapped afar":   {order(0, 5, 2, 3, 4, 1, 6, 7), "links/receipt_swapped@2"},
		"repeated":       {order(0, 1, 2, 2, 3, 4, 5, 6, 7), "links/receipt_repeated@4"},
		"twice over":     {text + text, "links/receipt_repeated@14"},
		"head cut":       {order(2, 3, 4, 5, 6, 7), "links/head_cut@1"},
		"tail cut":       {order(0, 1, 2, 3, 4, 5, 6, 7, 8, 9), "seals/unsealed_tail@9"},
		"torn":           {text[:len(text)-9], "format/bad_json@13 seals/unsealed_tail@9"},
		"empty":          {"", "format/empty@0"},
		"blank":          {"\n \n", "format/empty@0"},
		"junk put in":    {edit(3, "{", "hello\n{"), "format/bad_json@4"},
		"duplicate key":  {edit(3, `"port":443`, `"port":443,"port":80`), "format/duplicate_key@4" + next},
		"escaped twin":   {edit(3, `"port":443`, `"port":443,"p\u006frt":80`), "format/duplicate_key@4" + next},
		"unknown key":    {edit(3, `"port"`, `"Port"`), "format/unknown_key@4" + next},
		"wrong type":     {edit(3, `443`, `"443"`), "format/wrong_type@4" + next},
		"fraction":       {edit(3, `443`, `443.0`), "format/wrong_type@4" + next},
		"null":           {edit(3, `443`, `null`), "format/wrong_type@4" + next},
		"bad UTF-8":      {edit(3, "api", "\xffpi"), "format/bad_utf8@4" + next},
		"bad decision":   {edit(3, "allow", "maybe"), "format/bad_value@4" + next},
		"other's key":    {edit(3, `"port"`, `"size"`), "format/unknown_key@4" + next},
		"later version":  {edit(0, "chain/1", "chain/2"), "format/unknown_version@1 links/receipt_edited@1"},
		"seal's size":    {edit(12, `"size":12`, `"size":11`), "seals/seal_mismatch@13"},
		"short frontier": {edit(12, `"frontier":[`, `"frontier":["`+strings.Repeat("0", 64)+`",`), "seals/seal_mismatch@13"},
		"empty source":   {edit(12, `"size":12`, `"size":12,"cursors":[{}]`), "format/bad_value@13 seals/unsealed_tail@9"},
		"seal's root":    {edit(12, `"root":"`+rootAt12, `"root":"`+strings.Repeat("0", 64)), "seals/seal_mismatch@13"},
		"endless line":   {text + strings.Repeat("x", chain.MaxLine+1), "format/line_too_long@14"},
	} {
		r := scan(t, c.text, chain.Options{})
		if got := failures(r); got != c.want || r.Intact != (c.want == "") {
			t.Errorf("%s: got %q (intact %v), want %q", name, got, r.Intact, c.want)
		}
	}
}

func TestSavingChangesNothing(t *testing.T) {
	text, heads := build(t, 3, 900)
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(text) {
		wide = append(wide, c, 0)
	}
	for name, saved := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + text,
		"blank lines":      "\n" + strings.ReplaceAll(text, "\n", "\n \n"),
		"no final newline": strings.TrimSuffix(text, "\n"),
		"UTF-16":           string(wide),
	} {
		if r := scan(t, saved, chain.Options{Expect: heads}); !r.Pinned {
			t.Errorf("%s: %v", name, r.Findings)
		}
	}
}

func TestExpect(t *testing.T) {
	text, heads := build(t, 3, 3)
	earlier, _ := build(t, 3)
	rewritten, _ := build(t, 2, 4)
	for name, c := range map[string]struct {
		text  string
		heads []chain.Head
		want  finding.Status
	}{
		"exact":            {text, heads[1:], finding.Pass},
		"grown":            {text, heads[:1], finding.Unknown},
		"cut to a seal":    {earlier, heads[1:], finding.Fail},
		"rewritten":        {rewritten, heads[1:], finding.Fail},
		"one head of two":  {text, []chain.Head{{Size: 2}, heads[1]}, finding.Fail},
		"the zero head":    {text, []chain.Head{{}}, finding.Fail},
		"rewritten, grown": {rewritten, heads[:1], finding.Fail},
	} {
		r := scan(t, c.text, chain.Options{Expect: c.heads})
		if got := finding.Overall(r.Findings); got != c.want || r.Pinned != (c.want == finding.Pass) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// Any one change to the bytes or lines of a chain fails under its head, unless
// it leaves the same lines: line ends and blank lines are no part of a chain.
func TestAnySingleChangeIsCaught(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	content := func(text string) []string {
		var kept []string
		for line := range strings.SplitSeq(text, "\n") {
			if strings.Trim(line, " \t\r") != "" {
				kept = append(kept, strings.TrimSuffix(line, "\r"))
			}
		}
		return kept
	}
	for range 4000 {
		text, heads := build(t, random.IntN(6), random.IntN(6))
		lines := slices.Collect(strings.Lines(text))
		at, i, j := random.IntN(len(text)), random.IntN(len(lines)), random.IntN(len(lines))
		c := string([]byte{byte(random.IntN(256))})
		moved := slices.Clone(lines)
		moved[i], moved[j] = moved[j], moved[i]
		changed := []string{
			text[:at] + c + text[at+1:],
			text[:at] + c + text[at:],
			text[:at] + text[at+1:],
			text[:at],
			text[at:],
			strings.Join(moved, ""),
			strings.Join(slices.Delete(slices.Clone(lines), i, i+1), ""),
			strings.Join(slices.Insert(slices.Clone(lines), j, lines[i]), ""),
		}[random.IntN(8)]
		want := finding.Fail
		if slices.Equal(content(changed), content(text)) {
			want = finding.Pass
		}
		if got := finding.Overall(scan(t, changed, chain.Options{Expect: heads[1:]}).Findings); got != want {
			t.Fatalf("got %s, want %s for:\n%s", got, want, changed)
		}
	}
}

func FuzzScan(f *testing.F) {
	text, heads := build(f, 2, 1)
	f.Add(text)
	f.Fuzz(func(t *testing.T, changed string) {
		if r := scan(t, changed, chain.Options{Expect: heads}); r.Pinned && r.Head != heads[1] {
			t.Errorf("pinned at %v", r.Head)
		}
	})
}

func TestVisitedStringsLastUnlessBorrowed(t *testing.T) {
	text, _ := build(t, 2000)
	for _, borrow := range []bool{false, true} {
		var kept string
		scan(t, text, chain.Options{Borrow: borrow, Visit: func(r *chain.Receipt) error {
			if r.Type == chain.TypeEvent && r.Path != request(r.Seq).Path {
				t.Errorf("receipt %d has the path %q", r.Seq, r.Path)
			}
			if r.Seq == 1 {
				kept = r.Path
			}
			return nil
		}})
		if (kept == "/items/1") == borrow {
			t.Errorf("with Borrow %v a kept string became %q", borrow, kept)
		}
	}
}

func TestStrictSeesEachDoubtfulReceipt(t *testing.T) {
	for reason, doubt := range map[string]func(*event.Event){
		"gap":      func(e *event.Event) { e.Kind = event.Gap },
		"unparsed": func(e *event.Event) { e.Kind = event.Unparsed },
		"flagged":  func(e *event.Event) { e.Flags = []string{"X"} },
	} {
		var b strings.Builder
		w, e := chain.NewWriter(&b), request(1)
		doubt(e)
		check(t, w.Open(chain.Header{RunID: "run"}))
		check(t, w.Event(e))
		_, err := w.Seal()
		check(t, err)
		if got, want := failures(scan(t, b.String(), chain.Options{Strict: true})), "strict/"+reason+"@2"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAHopelessChainIsNotReadToItsEnd(t *testing.T) {
	text, heads := build(t, 1)
	endless := io.MultiReader(strings.NewReader(text+strings.Repeat("{}\n", 200_000)), iotest.ErrReader(io.ErrNoProgress))
	r, err := chain.Scan(endless, chain.Options{Expect: heads})
	check(t, err)
	if got := failures(r); got != "format/bad_value@4" || r.Intact || r.Pinned || r.LastGood != heads[0] {
		t.Errorf("%s, %+v", got, r)
	}
}

// A visitor makes a scan take each line alone. The chain is long enough for blocks of events only.
func TestRunsOfEventsAreTakenAsTheirLinesWouldBe(t *testing.T) {
	text, heads := build(t, 1100, 1, 1100)
	all := strings.SplitAfter(text, "\n")
	random := rand.New(rand.NewPCG(7, 8))
	for round := range 140 {
		lines, at := slices.Clone(all), 1+random.IntN(len(all)-3)
		switch round % 7 {
		case 1:
			lines = slices.Delete(lines, at, at+1)
		case 2:
			lines = lines[:at+1]
		case 3:
			lines[at] = strings.Replace(lines[at], "items", "other", 1)
		case 4:
			lines = slices.Insert(lines, at, lines[at])
		case 5:
			lines = lines[at:]
		case 6: // no later line holds its hash
			lines = append(lines[:at], strings.Replace(lines[at], `"seq":`, `"seq":1`, 1))
		}
		changed, opts := strings.Join(lines, ""), chain.Options{Expect: heads[:random.IntN(4)]}
		if round%4 == 0 {
			opts.Expect = []chain.Head{scan(t, strings.Join(all[:1+random.IntN(len(all)-1)], ""), chain.Options{}).Head}
		}
		got := scan(t, changed, opts)
		opts.Visit = func(*chain.Receipt) error { return nil }
		if diff := cmp.Diff(scan(t, changed, opts), got); diff != "" {
			t.Fatalf("round %d, line %d:\n%s", round, at, diff)
		}
	}
}
