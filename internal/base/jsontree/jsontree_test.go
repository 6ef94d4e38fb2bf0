package jsontree

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"comfysmith/internal/base/fault"
)

func TestWritesBackWhatWasRead(t *testing.T) {
	for _, text := range []string{
		`{"z":1,"a":[18446744073709551615,1.0,1e-07,-0],"":{}}`,
		`["é 猫 <&>","\"\\\n\t\u0001","\ud83d cut",true,null,[]]`,
	} {
		value := MustParse(text)
		if got := value.String(); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
		if got := MustParse(string(value.Indented())).String(); got != text {
			t.Errorf("indented: got %s, want %s", got, text)
		}
	}
}

func TestReadsWhatPythonAndWindowsWrite(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":NaN,"b":[-Infinity],"c":"NaN"}`: `{"a":null,"b":[null],"c":"NaN"}`,
		"\ufeff{\r\n\"a\": 1\r\n}\r\n":        `{"a":1}`,
		"\xff\xfe[\x001\x00]\x00":             `[1]`,
		`{"a":1,"b":2,"a":3}`:                 `{"a":3,"b":2}`,
		`"\ud83d\ude00\/"`:                    `"😀/"`,
	} {
		value, err := Parse([]byte(text))
		if err != nil || value.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, value, err, want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "empty",
		`{"a": [1,`:                     "truncated",
		"{\n\"a\": 1,\n}":               "line 3, column 1",
		`{"a": "C:\models"}`:            "backslash",
		`{"a": 01}`:                     "column 8",
		"\"caf\xe9\"":                   "not UTF-8",
		strings.Repeat("[", MaxDepth+1): "limit of 200 levels",
		strings.Repeat("9", 5000):       "digits",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
	_, err := ParseString("[" + strings.Repeat("0,", MaxValues) + "0]")
	if !fault.Has(err, fault.LimitExceeded) {
		t.Errorf("too many values: got %v", err)
	}
}

func TestEqualIsExact(t *testing.T) {
	if !MustParse(`{"a":1,"b":[2.50]}`).Equal(MustParse(`{"b":[2.5],"a":1.0}`)) {
		t.Error("order and number text must not count")
	}
	if MustParse("9007199254740993").Equal(MustParse("9007199254740992")) {
		t.Error("large integers were rounded")
	}
}

func TestLargeObjectsStayConsistent(t *testing.T) {
	object := NewObject()
	for i := range 100 {
		object.Set(fmt.Sprint(i), NewInt(i))
	}
	clone := object.Clone()
	object.Delete("3")
	if object.Get("3") != nil || object.Get("99").Text() != "99" || clone.Get("3").Text() != "3" {
		t.Errorf("lookups are wrong after a delete: %s", object)
	}
}

func TestSplitObject(t *testing.T) {
	members, err := SplitObject(`{"a": {"x": "}\\", "y": ["\","]}, "b" : 2 }`)
	if got := fmt.Sprint(members); err != nil || got != `[{a {"x": "}\\", "y": ["\","]}} {b 2}]` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := SplitObject(`{"a": {"x": "`); err == nil {
		t.Error("a truncated object was accepted")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,NaN,"\ud83d\u00e9"],"b":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = SplitObject(text)
		value, err := Parse([]byte(text))
		if err != nil {
			return
		}
		written := value.Bytes()
		if !json.Valid(written) || MustParse(string(written)).String() != string(written) {
			t.Errorf("%q was written as %q", text, written)
		}
	})
}
