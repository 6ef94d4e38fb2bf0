package repair_test

import (
	"strings"
	"testing"

	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/graph/graphtest"
	"comfysmith/internal/workflow/repair"
)

func TestRules(t *testing.T) {
	const blank, saved = "1 | EmptyImage | [64,64,1,0]\n", "\n9 | SaveImage | [\"x\"] | images=2.0"
	for _, c := range []struct {
		name, outline string
		inputs        []string
		asks          string
	}{
		{name: "a choice in another case", outline: blank + `2 | ImageScaleBy | ["Bi-cubic",2] | image=1.0` + saved, inputs: []string{`2.upscale_method="bicubic"`}},
		{name: "a number out of range", outline: blank + `2 | ImageBlur | [99,1] | image=1.0` + saved, inputs: []string{"2.blur_radius=31"}},
		{name: "a percentage", outline: blank + `2 | ImageAddNoise | [1,"fixed","75%"] | image=1.0` + saved, inputs: []string{"2.strength=0.75"}},
		{name: "a colour", outline: `2 | EmptyImage | ["64px",64,1,"#ff0000"]` + saved, inputs: []string{"2.width=64", "2.color=16711680"}},
		{name: "values without the seed's control", outline: blank + `2 | ImageAddNoise | [7,0.08] | image=1.0` + saved, inputs: []string{"2.seed=7", "2.strength=0.08"}},
		{name: "a missing link with one source", outline: blank + `2 | ImageInvert` + saved, inputs: []string{`2.image=["1",0]`}},
		{name: "a missing output node", outline: blank + `2 | ImageInvert |  | image=1.0`},
		{name: "a step unplugged on both sides", outline: blank + "2 | ImageInvert\n9 | SaveImage | [\"x\"]", asks: "9.images"},
		{name: "two unused sources", outline: blank + "2 | EmptyImage | [8,8,1,0]\n9 | SaveImage | [\"x\"]", asks: "9.images"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, err := graph.Build(graphtest.Editor(c.outline), graphtest.Catalog(t, `"Unused": {"input": {}, "output": []}`))
			if err != nil {
				t.Fatal(err)
			}
			result := repair.Graph(g, repair.Facts{})
			var asked []string
			for _, q := range result.Questions {
				asked = append(asked, q.ID)
			}
			if strings.Join(asked, " ") != c.asks || (len(result.Changes) == 0) != (c.asks != "") {
				t.Errorf("it asks %q and changes %v", asked, result.Changes)
			}
			graphtest.Expect(t, result.Graph.Prompt(), c.inputs...)
		})
	}
}
