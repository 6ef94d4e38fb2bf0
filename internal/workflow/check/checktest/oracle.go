// Package checktest reads the oracle: recorded verdicts of a real ComfyUI on
// prompts with known faults. The data is not part of the project.
package checktest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
)

// A Case is one prompt with what ComfyUI said to it.
type Case struct {
	ID           string
	Base         string // names the sound prompt that it was made from
	Prompt       *jsontree.Value
	Sites        []Site
	Verdict      *jsontree.Value
	Alternatives []*jsontree.Value `json:"verdict_alternatives"`
	Outputs      []string
	Offline      bool   // definitions alone decide the verdict
	Repair       string // restore, valid, ask or none
}

// A Site is where one fault was put.
type Site struct{ Kind, Node, Input, Repair string }

// An Oracle is the cases with the definitions of the server that judged them.
type Oracle struct {
	Catalog *catalog.Catalog
	Cases   []Case
	Bases   map[string]*jsontree.Value
}

// Load reads the oracle in a folder.
func Load(dir string) (*Oracle, error) {
	definitions, err := os.ReadFile(filepath.Join(dir, "object_info.json"))
	if err != nil {
		return nil, err
	}
	o := &Oracle{Bases: map[string]*jsontree.Value{}}
	if o.Catalog, err = catalog.Parse(definitions, catalog.FromFile); err != nil {
		return nil, err
	}
	lines, err := os.ReadFile(filepath.Join(dir, "cases.jsonl"))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines) {
		var c Case
		parsed, err := jsontree.Parse(line)
		if err == nil {
			err = parsed.Into(&c)
		}
		if err != nil {
			return nil, err
		}
		if o.Bases[c.Base] == nil {
			base, err := os.ReadFile(filepath.Join(dir, "bases", c.Base+".json"))
			if err != nil {
				return nil, err
			}
			if o.Bases[c.Base], err = jsontree.Parse(base); err != nil {
				return nil, err
			}
		}
		o.Cases = append(o.Cases, c)
	}
	return o, nil
}

// Agrees reports whether a verdict is one that ComfyUI gives for the case.
func (c Case) Agrees(verdict any) bool {
	got, err := jsontree.From(verdict)
	return err == nil && (got.Equal(c.Verdict) || slices.ContainsFunc(c.Alternatives, got.Equal))
}
