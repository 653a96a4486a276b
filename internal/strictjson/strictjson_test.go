package strictjson

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"strings"
	"testing"
	"testing/iotest"
)

type sample struct {
	Name  string `json:"name"`
	Ports []int  `json:"ports"`
	Extra any    `json:"extra"`
}

func TestSavedForms(t *testing.T) {
	for _, doc := range []string{
		`{"name":"a","other":1}`,
		"\xef\xbb\xbf{\r\n\"name\": \"a\"}\r\n\r\n",
		"\xff\xfe{\x00\"\x00n\x00a\x00m\x00e\x00\"\x00:\x00\"\x00a\x00\"\x00}\x00",
	} {
		var got sample
		if err := Unmarshal([]byte(doc), &got); err != nil || got.Name != "a" {
			t.Errorf("%q: got %+v, %v", doc, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for doc, want := range map[string]string{
		" \n":                               "the file is empty",
		"{\"name\":\"a\",\n\"name\":\"b\"}": `line 2: at /name: duplicate key "name"`,
		"{\"name\":\"\xff\"}":               "at /name: not JSON: invalid UTF-8",
		`{"ports":[1,`:                      "ends too soon",
		`{"extra":NaN}`:                     "at /extra: NaN and Infinity",
		`{"extra":-Infinity}`:               "at /extra: NaN and Infinity",
		`{} {}`:                             "after top-level value",
		"{\n\n\"ports\":[1,\"2\"]}":         "line 3: at /ports/1: expected a whole number, found a string",
		`{"ports":[1.5]}`:                   "at /ports/0: 1.5 is not a whole number",
		`{"other":1}`:                       `unknown key "other"`,
		`[]`:                                "expected an object, found a list",
		`{"extra":` + strings.Repeat("[", MaxDepth): "nested deeper than the limit",
	} {
		err := UnmarshalClosed([]byte(doc), new(sample))
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", doc, err, want)
		}
	}
}

func TestLineOf(t *testing.T) {
	doc := []byte("{\n\"a\": [\n1,\n{\"b/c\":\n2}],\n\"d\": null}")
	for pointer, want := range map[string]int{"": 1, "/a": 2, "/a/0": 3, "/a/1/b~1c": 5, "/d": 6, "/a/2": 0, "/x": 0, "/d/x": 0} {
		if got := LineOf(doc, pointer); got != want {
			t.Errorf("%q: line %d, want %d", pointer, got, want)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(`{"name":"a","ports":[1],"extra":{"b":[null]}}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		if e, ok := errors.AsType[*Error](UnmarshalClosed(doc, new(sample))); ok && (e.Line < 1 || e.Cause == "") {
			t.Errorf("no place or cause: %+v", e)
		}
	})
}

// A Stream words and places a fault as Explain does, however its input is cut up.
func FuzzStream(f *testing.F) {
	for _, doc := range []string{"", "\n{\n\"a\": [1,\n NaN]}", "{\"a\": 1,\n\"a\": 2}", "\n\n[\n\"x\"\n]\n", "[\n1,\n"} {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		s := NewStream(iotest.OneByteReader(bytes.NewReader(doc)), 1<<20)
		_, line, got := s.Next()
		_, want := jsontext.NewDecoder(bytes.NewBuffer(doc)).ReadValue()
		if want == nil && (got != nil || line != LineAt(doc, int64(len(doc)-len(bytes.TrimLeft(doc, " \t\r\n"))))) {
			t.Errorf("line %d, %v", line, got)
		}
		whole, _ := errors.AsType[*Error](Explain(doc, want))
		if streamed, _ := errors.AsType[*Error](s.Explain(got)); whole != nil && (streamed == nil || streamed.Line != whole.Line || streamed.Pointer != whole.Pointer) {
			t.Errorf("got %v, want %v", streamed, whole)
		}
	})
}

func TestAStreamNamesAFaultWhereverItsBufferEnds(t *testing.T) {
	for pad := range 300 {
		s := NewStream(strings.NewReader(`["`+strings.Repeat("a", pad)+`", {"outer": {"other": "some long text", "inner": ?}}]`), 1<<20)
		_, err := s.ReadToken()
		for err == nil {
			_, _, err = s.Next()
		}
		if got := s.Explain(err).Error(); !strings.Contains(got, "at /1/outer/inner: ") {
			t.Fatalf("after %d bytes: %s", pad, got)
		}
	}
}
