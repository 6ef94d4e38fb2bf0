package ask

import (
	"encoding/json"
	"strings"

	"comfysmith/internal/base/fault"
)

// ParseInputs reads "query=TEXT,graph=FILE,draft=FILE", in any order. Prose and
// inline JSON hold commas, so a value ends only where a key begins that has not
// been given yet, and never inside the graph's JSON or between double quotes.
func ParseInputs(text string) (map[string]string, error) {
	inputs := map[string]string{}
	for strings.TrimSpace(text) != "" {
		key, rest, ok := cutKey(text, inputs)
		if !ok {
			return nil, fault.New(fault.Usage, "--inputs takes query=, graph= and draft=, and cannot read %.40q", text).
				WithHint("write --inputs 'query=set the seed to 7,graph=workflow.json'")
		}
		inputs[key] = ""
		end := valueEnd(key, rest, inputs)
		inputs[key], text = strings.TrimSpace(rest[:end]), strings.TrimPrefix(rest[end:], ",")
	}
	return inputs, nil
}

// cutKey takes a key that is not among those given off the front of the text.
func cutKey(text string, given map[string]string) (key, rest string, ok bool) {
	text = strings.TrimSpace(text)
	for _, key := range []string{"query", "graph", "draft"} {
		if _, seen := given[key]; !seen && len(text) > len(key) && strings.EqualFold(text[:len(key)], key) {
			if rest, ok := strings.CutPrefix(strings.TrimLeft(text[len(key):], " "), "="); ok {
				return key, rest, true
			}
		}
	}
	return "", "", false
}

func valueEnd(key, text string, given map[string]string) int {
	at := 0
	if decoder := json.NewDecoder(strings.NewReader(text)); key == "graph" && decoder.Decode(new(json.RawMessage)) == nil {
		at = int(decoder.InputOffset())
	}
	for ; at < len(text); at++ {
		if text[at] == '"' && key == "query" {
			at += 1 + strings.IndexByte(text[at+1:], '"') // a quote that never closes is a plain character
		} else if text[at] == ',' {
			if _, _, ok := cutKey(text[at+1:], given); ok || strings.TrimSpace(text[at+1:]) == "" {
				return at
			}
		}
	}
	return len(text)
}
