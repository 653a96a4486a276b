package jsontree

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestValuesMeanWhatTheirWritersMeant(t *testing.T) {
	v := Parse(`{"a":1,"\u0061":2,"big":123456789012345678901234567890,"odd":[NaN,-Infinity],"s":"\ud83d\n\\","bad":"\q"}`)
	for key, want := range map[string]string{"a": "2", "big": "123456789012345678901234567890", "s": "\ufffd\n\\", "bad": `\q`, "none": ""} {
		if got := v.Str(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if got := v.Get("odd").JSON(); got != "[NaN,-Infinity]" {
		t.Errorf("odd is %s", got)
	}
}

func TestRefusals(t *testing.T) {
	deep, wide := strings.Repeat("[", MaxDepth+1)+strings.Repeat("]", MaxDepth+1), "["+strings.Repeat("0,", MaxValues)+"0]"
	for _, s := range []string{"", "{", `{"a"}`, `{"a":}`, "[1,]", "[1}", "nul", `"a`, "{} x", "e1", deep, wide} {
		if Parse(s) != nil {
			t.Errorf("%.20q was accepted", s)
		}
	}
}

func FuzzParseAgreesWithAStrictParser(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,true,null,{"b\"":"\u00e9\\"}], "c":"x\ny"}`)
	f.Fuzz(func(t *testing.T, s string) {
		var want, got any
		v := Parse(s)
		if json.Unmarshal([]byte(s), &want) != nil {
			return
		}
		if err := json.Unmarshal([]byte(v.JSON()), &got); v == nil || err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s was read as %s", s, v.JSON())
		}
		if text, ok := want.(string); ok && (v.Text() != text || v.Len() != len(text)) {
			t.Errorf("%s has the text %q and the length %d", s, v.Text(), v.Len())
		}
	})
}

func TestRepeatsKey(t *testing.T) {
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, `"k%d":0,`, i)
	}
	for text, want := range map[string]bool{
		`{"a":{"a":1,"b":2},"b":[{"a":1},{"a":2}]}`: false,
		`{"axb":1,"ayb":2}`:                         false,
		`{"a":null,"\u0061":2}`:                     true,
		`{"x":[1,{"b":{},"c":1,"b":2}]}`:            true,
		`{` + many.String() + `"z":0}`:              false,
		`{` + many.String() + `"k99":0}`:            true,
	} {
		if got := Parse(text).RepeatsKey(); got != want {
			t.Errorf("%.60s: got %v", text, got)
		}
	}
}

func TestAValueThatNeverEndsIsRefused(t *testing.T) {
	line := `"` + strings.Repeat("a", 1<<20) + `",`
	p := Parser{Rest: "[", More: func() (string, bool) { return line, true }}
	if _, err := p.Next(); !errors.Is(err, errBytes) {
		t.Errorf("got %v", err)
	}
}
