package flat_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
	"receipts/internal/flat"
)

type Inner struct {
	N int `json:"n"`
}

type sample struct {
	Inner
	S       string       `json:"s,omitempty"`
	Longer  string       `json:"s2,omitempty"`
	Count   int          `json:"count,omitzero"`
	List    []string     `json:"list,omitempty"`
	Map     event.Fields `json:"map,omitempty"`
	Ignored float64      `json:"-"`
}

var (
	codec flat.Codec[sample]
	spare flat.Spare
	after = []string{`"`, "a", ",", "]", "}", `"s":"`, `\`}
)

// agrees fails if the codec reads s and the library refuses it or reads otherwise.
func agrees(t *testing.T, s string) bool {
	t.Helper()
	var got, want sample
	if !strings.HasPrefix(s, "{") || !strings.HasSuffix(s, "}") {
		return false
	}
	spare.Reset()
	// What follows the members must never become part of them.
	if !codec.Read(s[:len(s)-1]+strings.Repeat(after[len(s)%len(after)], 24), 1, len(s)-1, &got, []*flat.Spare{nil, &spare}[len(s)%2]) {
		return false
	}
	if err := json.Unmarshal([]byte(s), &want, json.RejectUnknownMembers(true)); err != nil {
		t.Fatalf("read %q, which the library refuses: %v", s, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%q:\n%s", s, diff)
	}
	return true
}

func TestAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Split("a|plain text |\"|\\|\n|\x00|\x7f|é|\u2028|😀|\xff|,|:|{|}|[|]|0|\\u|\\ud800|-|.", "|")
	piece := func() string { return pieces[random.IntN(len(pieces))] }
	text := func() (s string) {
		for range random.IntN(6) {
			s += piece()
		}
		return s
	}
	for range 20000 {
		v := sample{Inner: Inner{random.IntN(1000)}, S: text(), Longer: text(), Count: random.IntN(3)}
		for i := range random.IntN(3) {
			v.List = append(v.List, text())
			v.Map = event.FieldsOf(map[string]string{"a": text(), strings.Repeat("b", i+1): text()})
		}
		want, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		got := string(codec.Append(nil, &v))
		if err != nil || got != string(want) || !agrees(t, got) {
			t.Fatalf("wrote %q, or could not read it; the library writes %q (%v)", got, want, err)
		}
		at := random.IntN(len(got))
		agrees(t, got[:at]+piece()+got[at+random.IntN(2):])
		agrees(t, got[:at]+got[at+1:])
		agrees(t, strings.Replace(got, `"b"`, `"a"`, 1))
		agrees(t, strings.Replace(got, `"a":`, `"c":`, 1))
	}
}

func TestEditTextLeavesSharedValuesAlone(t *testing.T) {
	list, m := []string{"x"}, event.Fields{{Name: "key", Value: "y"}}
	v := sample{S: "z", List: list, Map: m}
	codec.EditText(&v, func(name, value string) string { return name + "=" + value })
	want := sample{S: "s=z", List: []string{"list=x"}, Map: event.Fields{{Name: "key", Value: "key=y"}}}
	if diff := cmp.Diff(want, v); diff != "" || list[0] != "x" || m.Get("key") != "y" {
		t.Errorf("%s %v %v", diff, list, m)
	}
}

func TestMoveLetsGoOfTheOldText(t *testing.T) {
	for _, text := range []string{"a", "four", "longer than eight", "with \"quotes\"", "\xff"} {
		old := []byte(text)
		s := unsafe.String(&old[0], len(old))
		v := sample{S: s, List: []string{s, ""}, Map: event.Fields{{Name: s, Value: s}}}
		want := sample{S: text, List: []string{text, ""}, Map: event.Fields{{Name: text, Value: text}}}
		written := codec.Move(make([]byte, 0, 20), &v)
		clear(old)
		if diff := cmp.Diff(want, v); diff != "" || string(written) != string(codec.Append(nil, &want)) {
			t.Errorf("wrote %s; %s", written, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"n":1,"s":"a\n\u00e9","count":20,"list":["a","b"],"map":{"k":"v","l":""}}`)
	f.Fuzz(func(t *testing.T, s string) { agrees(t, s) })
}
