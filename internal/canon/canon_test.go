package canon

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"strings"
	"testing"
)

func write(f Form, src string) (string, error) {
	v, err := Parse([]byte(src))
	if err != nil {
		return "", err
	}
	out, err := f.Append(nil, v)
	return string(out), err
}

func TestForms(t *testing.T) {
	const (
		numbers = `[1.0, -0, -0.0, 1e-7, 0.000001, 0.0001, 1e16, 1E21, 9007199254740993, 2.50]`
		doubles = `[1,0,0,1e-7,0.000001,0.0001,10000000000000000,1e+21,9007199254740992,2.5]`
		keys    = `{"b":0, "10":0, "9":0, "09":0, "4294967295":0, "\uff5e":0, "\ud83d\ude00":0}`
		text    = `"<\/\u007f\u2028\u00e9\u0001\b\"\\"`
	)
	for _, c := range []struct {
		form      Form
		src, want string
	}{
		{JCS, numbers, doubles},
		{JavaScript, numbers, doubles},
		{Python, numbers, `[1.0,0,-0.0,1e-07,1e-06,0.0001,1e+16,1e+21,9007199254740993,2.5]`},
		{JCS, keys, `{"09":0,"10":0,"4294967295":0,"9":0,"b":0,"😀":0,"～":0}`},
		{JavaScript, keys, `{"9":0,"10":0,"09":0,"4294967295":0,"b":0,"😀":0,"～":0}`},
		{Python, keys, `{"09":0,"10":0,"4294967295":0,"9":0,"b":0,"～":0,"😀":0}`},
		{PythonASCII, keys, `{"09":0,"10":0,"4294967295":0,"9":0,"b":0,"\uff5e":0,"\ud83d\ude00":0}`},
		{Python, text, "\"</\x7f\u2028é" + `\u0001\b\"\\"`},
		{PythonASCII, text, `"</\u007f\u2028\u00e9\u0001\b\"\\"`},
		{JavaScript, `"\uD800x\udc00"`, `"\ud800x\udc00"`},
		{JCS, ` { "a" : [ { } , [ ] , null , true , false ] } `, `{"a":[{},[],null,true,false]}`},
	} {
		if got, err := write(c.form, c.src); err != nil || got != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.src, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for src, want := range map[string]error{
		`{"a":1,"\u0061":2}`: ErrDuplicate, `[{"x":{"a":1,"a":1}}]`: ErrDuplicate,
		"\"\xff\"": ErrUTF8, `"\ud800"`: ErrUTF8, `1e999`: errRange,
		``: nil, `{} {}`: nil, `NaN`: nil, `{"a":`: nil,
		strings.Repeat("[", 20000): nil, "[[" + strings.Repeat("0,", mostValues) + "0]]": nil,
	} {
		for _, form := range []Form{JCS, Python} {
			if _, err := write(form, src); err == nil || want != nil && !errors.Is(err, want) {
				t.Errorf("%.40q: got %v, want %v", src, err, want)
			}
		}
	}
}

// FuzzJCS holds the writer to the JSON library's own RFC 8785.
func FuzzJCS(f *testing.F) {
	f.Add([]byte(`{"é":[1.5e3,"\n\ud83d\ude00"],"a":{"c":null,"b":-0}}`))
	f.Fuzz(func(t *testing.T, src []byte) {
		got, err := write(JCS, string(src))
		if err != nil {
			return
		}
		want := jsontext.Value(bytes.Clone(src))
		if err := want.Canonicalize(); err != nil || got != string(want) {
			t.Errorf("got %s, want %s, %v", got, want, err)
		}
	})
}

func TestParseFramedFindsAKeyTwice(t *testing.T) {
	for _, others := range []int{0, 40} {
		text := `{"twice":1`
		for i := range others {
			text += `,"` + strings.Repeat("k", i) + `":0`
		}
		if _, err := new(Parser).ParseFramed([]byte(text + `}`)); err != nil {
			t.Error(err)
		}
		if _, err := new(Parser).ParseFramed([]byte(text + `,"twice":2}`)); !errors.Is(err, ErrDuplicate) {
			t.Errorf("among %d others: %v", others, err)
		}
	}
}
