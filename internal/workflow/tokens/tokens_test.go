package tokens

import (
	"strings"
	"testing"
	"time"
)

func last(options int) int { return options - 1 }

func TestChoices(t *testing.T) {
	for _, c := range []struct{ text, editor, chosen string }{
		{"a {red|blue} fox", "a blue fox", "a blue fox"},
		{"{a|{b|c}d}", "cd", "cd"},
		{"{a} {b|}", "a ", "{a} "},
		{`\{a|b\}`, "{a|b}", `\{a|b\}`},
		{"a /* b */c // d\ne", "a c \ne", "a /* b */c // d\ne"},
		{"open {a|b", "open b", "open {a|b"},
		{`{"mood": "calm|warm"}`, `"mood": "calm|warm"`, `{"mood": "calm|warm"}`},
	} {
		if editor, chosen := Editor(c.text, last), Choose(c.text, last); editor != c.editor || chosen != c.chosen {
			t.Errorf("%q gives %q in the editor and %q elsewhere", c.text, editor, chosen)
		}
	}
}

func FuzzEscape(f *testing.F) {
	for _, text := range []string{"https://example.org///a", `{"a": {"b": 1}}`, `a\|b \} \\`, "/* a */ /*/", `\(artist\)`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Editor(Escape(text), last); got != text && !strings.Contains(text, `\{`) {
			t.Errorf("%q is escaped as %q, which gives %q", text, Escape(text), got)
		}
	})
}

func TestFileNames(t *testing.T) {
	now := time.Date(2030, 3, 4, 17, 6, 7, 0, time.UTC)
	if got := Dates("%date:yyyy%/%date:yy-MM-d_hhmmss%_%width%_5%", now); got != "2030/30-03-4_170607_%width%_5%" {
		t.Error(got)
	}
	lookup := func(node, widget string) (string, bool) { return "sd/a:b", node == "Loader" && widget == "name" }
	if got := Values("%Loader.name%-%Other.name%", lookup); got != "sd_a_b-%Other.name%" {
		t.Error(got)
	}
}
