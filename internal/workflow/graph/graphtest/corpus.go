package graphtest

import (
	"os"
	"path/filepath"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/graph"
)

// A Sample is a public editor workflow, under the definitions of ComfyUI 0.33.0.
type Sample struct {
	Name  string
	Path  string
	Bytes []byte
	Graph *graph.Graph
	// Exported is the real front end's prompt for it, or nil.
	Exported *jsontree.Value
}

// Corpus reads the editor workflows of the outside data in a folder.
func Corpus(shared string) ([]Sample, error) {
	data, err := os.ReadFile(filepath.Join(shared, "catalogs", "core-0.33.0.json"))
	if err != nil {
		return nil, err
	}
	cat, err := catalog.Parse(data, catalog.FromFile)
	if err != nil {
		return nil, err
	}
	paired, _ := filepath.Glob(filepath.Join(shared, "corpus", "pairs", "*.ui.json")) // the patterns are well formed
	alone, _ := filepath.Glob(filepath.Join(shared, "corpus", "ui-only", "*.json"))
	var samples []Sample
	for _, path := range append(paired, alone...) {
		s := Sample{Path: path, Name: strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".json"), ".ui")}
		if s.Bytes, err = os.ReadFile(path); err != nil {
			return nil, err
		}
		d, err := doc.Parse(s.Bytes)
		if err == nil {
			s.Graph, err = graph.Build(d, cat)
		}
		if data, missing := os.ReadFile(filepath.Join(shared, "corpus", "editor", s.Name+".api.json")); err == nil && missing == nil {
			s.Exported, err = jsontree.Parse(data)
		}
		if err != nil {
			return nil, &os.PathError{Op: "reading", Path: path, Err: err}
		}
		samples = append(samples, s)
	}
	return samples, nil
}
