package llm_test

import (
	"errors"
	"strings"
	"testing"

	"comfysmith/internal/backend/llm"
	"comfysmith/internal/backend/llm/llmtest"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
)

func TestDecodeJSON(t *testing.T) {
	const want = `{"seed":18446744073709551615}`
	for _, text := range []string{
		want,
		"```json\n" + want + "\n```",
		"As [1] says {roughly}: " + want + " Done.",
		`<think>{"seed": "a longer first thought, later dropped"}</think>` + want,
	} {
		if got, err := llm.DecodeJSON[*jsontree.Value](text); err != nil || got.String() != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "no", `{"all": [{"seed": 1}, {"seed"`} {
		if got, err := llm.DecodeJSON[*jsontree.Value](text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func FuzzDecodeJSON(f *testing.F) {
	f.Add("so {x} ```json\n{\"a\":[1]}```")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := llm.DecodeJSON[map[string]any](text); err == nil && !strings.Contains(text, "{") {
			t.Errorf("found an object in %q", text)
		}
	})
}

func TestJSONGivesOneMoreTry(t *testing.T) {
	type count struct{ N int }
	positive := func(c count) error {
		if c.N <= 0 {
			return errors.New("n must be positive")
		}
		return nil
	}
	model := llmtest.Script(llmtest.Say(`{"n":0}`), llmtest.Say(`{"n":2}`), llmtest.Say("no"), llmtest.Turn{Text: `{"n":1}`, Truncated: true})
	if got, err := llm.JSON(t.Context(), model, llm.Prompt("", "go"), positive); err != nil || got.N != 2 {
		t.Errorf("got %v, %v", got, err)
	}
	if shown := llmtest.Transcript(model.Requests()[1]); !strings.Contains(shown, "n must be positive") {
		t.Errorf("the model was not told why: %s", shown)
	}
	if _, err := llm.JSON(t.Context(), model, llm.Prompt("", "go"), positive); !fault.Has(err, llm.BadAnswer) {
		t.Errorf("got %v", err)
	}
}

func TestAMeterHoldsItsBudget(t *testing.T) {
	for budget, calls := range map[llm.Budget]int{{Calls: 3}: 3, {Tokens: 150}: 2} {
		meter := &llm.Meter{Budget: budget}
		model := meter.Watch(llmtest.Func(func(llm.Request) llmtest.Turn { return llmtest.Say(strings.Repeat("word", 100)) }))
		var err error
		for err == nil {
			_, err = model.Complete(t.Context(), llm.Prompt("", "go"))
		}
		if used := meter.Usage(); !fault.Has(err, llm.BudgetSpent) || used.Calls != calls || used.OutputTokens != 101*calls {
			t.Errorf("%+v: used %+v, %v", budget, used, err)
		}
	}
}
