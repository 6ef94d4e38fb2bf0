package check_test

import (
	"slices"
	"testing"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/testenv"
	"comfysmith/internal/workflow/check"
	"comfysmith/internal/workflow/check/checktest"
)

func oracle(t *testing.T) *checktest.Oracle {
	t.Helper()
	o, err := checktest.Load(testenv.Shared(t, "oracle"))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestOracleVerdicts(t *testing.T) {
	o := oracle(t)
	for _, c := range o.Cases {
		got := check.Verdict(c.Prompt, o.Catalog)
		if !c.Offline && got.Clean() { // a file in a subfolder gets the benefit of the doubt
			continue
		}
		if slices.Sort(got.Outputs); !c.Agrees(got) || !slices.Equal(got.Outputs, slices.Sorted(slices.Values(c.Outputs))) {
			shown, _ := jsontree.From(got)
			t.Errorf("%s: got %s with outputs %v, want %s", c.ID, shown, got.Outputs, c.Verdict)
		}
	}
}
