package search

import (
	"slices"
	"strings"
	"testing"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Upscaling the upscalers": "upscal upscal",
		"ControlNetLoader":        "control net controlnet load netload controlnetload",
		"VAEDecode, VAEs":         "vae decod vaedecod vae",
		"Florence2":               "florenc 2 florence2",
		"去除背景node":                "去除 除背 背景 node",
		"\xff":                    "",
	} {
		if got := strings.Join(Terms(text), " "); got != want {
			t.Errorf("Terms(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRank(t *testing.T) {
	docs := [][2]string{{"SaveImage", "writes what was loaded"}, {"LoadImage", "reads a file"}, {"KSampler", "denoises"}}
	hits := Rank(docs, "image loader", 5, func(d [2]string) []Field { return []Field{{d[0], 3}, {d[1], 1}} })
	if len(hits) != 2 || hits[0].Doc != 1 || hits[1].Doc != 0 || hits[0].Coverage != 1 {
		t.Errorf("hits = %+v", hits)
	}
}

func FuzzIndex(f *testing.F) {
	var b Builder
	b.Add(Field{"LoadImage 背景", 1})
	f.Add(b.Index().Bytes(), "load an image")
	f.Fuzz(func(t *testing.T, stored []byte, text string) {
		Open(stored).Search(text, 3)
		var b Builder
		b.Add(Field{"other", 1})
		b.Add(Field{text, 1})
		hits := Open(b.Index().Bytes()).Search(text, 3)
		if found := slices.ContainsFunc(hits, func(h Hit) bool { return h.Doc == 1 }); found != (len(Terms(text)) > 0) {
			t.Errorf("%q finds %+v", text, hits)
		}
	})
}
