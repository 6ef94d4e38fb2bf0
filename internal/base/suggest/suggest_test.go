package suggest

import "testing"

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{{"", "abc", 3}, {"seed", "seed", 0}, {"sead", "seed", 1}, {"eluer", "euler", 1}, {"kitten", "sitting", 3}} {
		if got := Distance(c.a, c.b); got != c.want {
			t.Errorf("Distance(%q, %q) = %d, want %d", c.a, c.b, got, c.want)
		}
	}
}

func TestHint(t *testing.T) {
	names := []string{"prompt", "negative_prompt", "seed", "steps"}
	for name, want := range map[string]string{
		"sead":     `did you mean "seed"?`,
		"Negative": `did you mean "negative_prompt"?`,
		"zoom":     "choose from: prompt, negative_prompt, seed, steps",
	} {
		if got := Hint(name, names); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
