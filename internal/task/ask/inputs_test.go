package ask

import (
	"maps"
	"strings"
	"testing"

	"comfysmith/internal/base/fault"
)

func TestParseInputs(t *testing.T) {
	const inline = `{"1":{"inputs":{"text":"a,query=b,draft=c"}},"2":{}}`
	for text, want := range map[string]map[string]string{
		"query=hello": {"query": "hello"},
		"query=seed=5, steps=30, cfg 4,graph=a.js": {"query": "seed=5, steps=30, cfg 4", "graph": "a.js"},
		" Graph = a,b.json , QUERY=x,":             {"query": "x", "graph": "a,b.json"},
		"graph=" + inline + ",query=why,draft=d":   {"query": "why", "graph": inline, "draft": "d"},
		`query=prompt "a,graph=b",graph=c`:         {"query": `prompt "a,graph=b"`, "graph": "c"},
		`query=a 5" disk,graph=c`:                  {"query": `a 5" disk`, "graph": "c"},
		"query=a,query=b":                          {"query": "a,query=b"},
		"query=a,graph=":                           {"query": "a", "graph": ""},
	} {
		if got, err := ParseInputs(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("ParseInputs(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"set the seed", "qeury=a,graph=b", ",query=a"} {
		if _, err := ParseInputs(text); !fault.Has(err, fault.Usage) {
			t.Errorf("ParseInputs(%q): %v, want a usage error", text, err)
		}
	}
}

func FuzzParseInputs(f *testing.F) {
	f.Add(`query=a, "b",graph={"x":[1,2]},draft=c`)
	f.Fuzz(func(t *testing.T, text string) {
		inputs, _ := ParseInputs(text)
		for key, value := range inputs {
			if !strings.Contains(text, value) {
				t.Errorf("%s = %q is no part of %q", key, value, text)
			}
		}
	})
}
