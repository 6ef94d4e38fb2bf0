package repairtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
	"comfysmith/internal/workflow/check"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/repair"
)

// A Corpus is public workflows by file name, and the definitions of a server that
// has no pack. For each workflow, it has just the files that the workflow names.
type Corpus struct {
	Files   map[string]*doc.Document
	Catalog *catalog.Catalog
}

// LoadCorpus reads the corpus from the folder of outside data.
func LoadCorpus(shared string) (*Corpus, error) {
	definitions, err := os.ReadFile(filepath.Join(shared, "catalogs", "core-0.33.0.json"))
	if err != nil {
		return nil, err
	}
	c := &Corpus{Files: map[string]*doc.Document{}}
	if c.Catalog, err = catalog.Parse(definitions, catalog.FromFile); err != nil {
		return nil, err
	}
	replacements, err := os.ReadFile(filepath.Join(shared, "oracle", "node_replacements.json"))
	if err != nil {
		return nil, err
	}
	if c.Catalog.Replacements, err = jsontree.Parse(replacements); err != nil {
		return nil, err
	}
	pairs, _ := filepath.Glob(filepath.Join(shared, "corpus", "pairs", "*.json"))
	others, _ := filepath.Glob(filepath.Join(shared, "corpus", "ui-only", "*.json"))
	for _, path := range slices.Concat(pairs, others) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if c.Files[filepath.Base(path)], err = doc.Parse(data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return c, nil
}

// install makes a graph's files, and no others, the choices of its inputs.
func install(g *graph.Graph) {
	files := map[*catalog.Input][]*jsontree.Value{}
	for _, node := range g.Nodes {
		for _, in := range node.Inputs {
			if in.Spec != nil && in.Spec.NamesFile() && in.Value.Str() != "" && !slices.ContainsFunc(files[in.Spec], in.Value.Equal) {
				files[in.Spec] = append(files[in.Spec], in.Value)
			}
		}
	}
	for spec, choices := range files {
		spec.Choices = choices
	}
}

func (c *Corpus) each(use func(name string, g *graph.Graph) error) error {
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		g, err := graph.Build(c.Files[name], c.Catalog)
		if err == nil {
			install(g)
			err = use(name, g)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// PacksKept counts the files with a pack's node in which no such node is replaced,
// removed or cut off from its readers.
func (c *Corpus) PacksKept(facts repair.Facts) (*Tally, error) {
	kept := &Tally{}
	return kept, c.each(func(name string, g *graph.Graph) error {
		ofPack := func(id string) bool {
			return g.Node(id) != nil && g.Node(id).Def == nil && check.ReplacementFor(c.Catalog, g.Node(id).Class) == nil
		}
		if !slices.ContainsFunc(g.Nodes, func(node *graph.Node) bool { return ofPack(node.ID) }) {
			return nil
		}
		r := repair.Graph(g, facts)
		kept.count(!slices.ContainsFunc(r.Changes, func(change edit.Change) bool {
			return ofPack(change.Node) || change.Input != "" && graph.AsLink(change.Before) != nil && ofPack(change.Before.At(0).Str())
		}), "%s: %s", name, Outcome(r))
		return nil
	})
}

// An EditorScore is how the rules do on one kind of fault in editor files.
type EditorScore struct {
	Restored Tally // the prompt is the sound file's again; the misses are asked about, or wrong
	// Harmless: restored with all else in the file as it was, or else only asked about.
	Harmless Tally
}

// ScoreEditor puts each kind of fault, at a seeded place, into every editor file
// that has no error, and repairs it. Repaired gets each result.
func (c *Corpus) ScoreEditor(seed uint64, repaired func(name string, g *graph.Graph)) (map[string]*EditorScore, error) {
	scores, random := map[string]*EditorScore{}, rand.New(rand.NewPCG(seed, 0))
	return scores, c.each(func(name string, sound *graph.Graph) error {
		if sound.Doc.Format != doc.Editor || len(check.Errors(check.Graph(sound))) > 0 || len(repair.Graph(sound, repair.Facts{}).Changes) > 0 {
			return nil
		}
		for _, fault := range editorFaults() {
			broken, place, err := withFault(sound, fault, random)
			if err != nil {
				return err
			}
			if broken == nil {
				continue
			}
			if scores[fault.name] == nil {
				scores[fault.name] = &EditorScore{}
			}
			r := repair.Graph(broken, repair.Facts{})
			restored, what := SamePrompt(r.Graph.Prompt(), sound.Prompt()), fmt.Sprintf("%s at %s: %s", name, place, Outcome(r))
			scores[fault.name].Restored.count(restored, "%s", what)
			scores[fault.name].Harmless.count(restored && withoutWiring(r.Graph.Doc.Root).Equal(withoutWiring(sound.Doc.Root)) || len(r.Changes) == 0, "%s", what)
			if repaired != nil && len(r.Changes) > 0 {
				repaired(fault.name+" in "+name, r.Graph)
			}
		}
		return nil
	})
}

// withoutWiring returns an editor document without what the prompt shows: how it
// is linked, and the two things that an edit writes as the editor itself would,
// the ids that clash between subgraphs and the values that an instance promotes.
func withoutWiring(root *jsontree.Value) *jsontree.Value {
	keys := []string{"link", "links", "outputs", "linkIds", "last_link_id", "lastLinkId", "reroutes", "linkExtensions"}
	var strip func(v *jsontree.Value)
	strip = func(v *jsontree.Value) {
		for _, key := range keys {
			if v.Kind() == jsontree.Object {
				v.Delete(key)
			}
		}
		for _, member := range v.Members() {
			strip(member)
		}
		for _, item := range v.Items() {
			strip(item)
		}
	}
	root = root.Clone()
	if subgraphs := root.Get("definitions").Get("subgraphs").Items(); len(subgraphs) > 0 {
		keys = append(keys, "id", "last_node_id", "lastNodeId", "proxyWidgets", "widgets_values")
	}
	strip(root)
	return root
}

// An editorFault writes straight into the JSON behind an input, and reports
// whether the input is of a kind that can have the fault.
type editorFault struct {
	name string
	put  func(g *graph.Graph, in *graph.Input) bool
}

// withFault returns a copy of a graph with one fault that makes an error, or nil.
func withFault(sound *graph.Graph, fault editorFault, random *rand.Rand) (*graph.Graph, string, error) {
	copied, err := doc.Parse(sound.Doc.Root.Bytes()) // a clone would share the values that a fault overwrites
	if err != nil {
		return nil, "", err
	}
	g, err := graph.Build(copied, sound.Catalog)
	if err != nil {
		return nil, "", err
	}
	needed := check.Needed(g)
	var inputs []*graph.Input
	for _, node := range g.Nodes {
		if needed[node] && !node.Box.Sheet.Group && !node.Box.Sheet.Shared() {
			inputs = append(inputs, node.Inputs...)
		}
	}
	for _, i := range random.Perm(len(inputs)) {
		if in := inputs[i]; in.Spec != nil && fault.put(g, in) {
			broken, err := graph.Build(g.Doc, g.Catalog)
			if err != nil || len(check.Errors(check.Graph(broken))) == 0 {
				return nil, "", err
			}
			return broken, in.Address(), nil
		}
	}
	return nil, "", nil
}

func editorFaults() []editorFault {
	value := func(name string, applies func(*graph.Input) bool, change func(string) string) editorFault {
		return editorFault{name, func(_ *graph.Graph, in *graph.Input) bool {
			if in.Origin.Widget == nil || !applies(in) || change(in.Value.Text()) == in.Value.Text() {
				return false
			}
			if held := in.Origin.Widget.Value; held == in.Spec.Default || slices.Contains(in.Spec.Choices, held) {
				return false // the file holds no value for it
			}
			*in.Origin.Widget.Value = *jsontree.NewString(change(in.Value.Text()))
			return true
		}}
	}
	choice := func(in *graph.Input) bool {
		return in.Spec.Type == catalog.Combo && !in.Spec.NamesFile() && len(in.Value.Str()) > 4 && strings.Trim(in.Value.Str()[:3], "abcdefghijklmnopqrstuvwxyz") == ""
	}
	model := func(in *graph.Input) bool {
		return in.Spec.NamesFile() && strings.HasSuffix(in.Value.Str(), ".safetensors")
	}
	// link changes the record of a required input's own link: [id, from, slot, to, slot, type], or an object.
	link := func(name, key string, index int, change func(g *graph.Graph, in *graph.Input) *jsontree.Value) editorFault {
		return editorFault{name, func(g *graph.Graph, in *graph.Input) bool {
			slot := in.Node.Box.Slot(in.Name)
			if in.Link == nil || !in.Spec.Required || in.Spec.IsWidget() || slot.Link == nil || graph.IDIn(in.Node.Parent, slot.Link.From) != in.Link.Node {
				return false
			}
			for _, record := range in.Node.Box.Sheet.Raw.Get("links").Items() {
				if record.At(0).Text() == slot.Link.ID {
					record.SetAt(index, change(g, in))
				} else if record.Get("id").Text() == slot.Link.ID {
					record.Set(key, change(g, in))
				}
			}
			return true
		}}
	}
	absent := func(*graph.Graph, *graph.Input) *jsontree.Value { return jsontree.NewInt(987654) }
	return []editorFault{
		value("choice in capitals", choice, strings.ToUpper),
		value("choice with a typo", choice, func(text string) string { return text[:2] + text[1:] }),
		value("number as text", func(in *graph.Input) bool { return in.Spec.Type == catalog.Int }, func(text string) string { return text + ".0" }),
		value("model's extension", model, func(text string) string { return strings.TrimSuffix(text, "safetensors") + "sft" }),
		value("model's folder", model, func(text string) string { return `D:\models\` + text }),
		link("link missing", "id", 0, absent),
		link("link from an absent node", "origin_id", 1, absent),
		link("link from a wrong output", "origin_slot", 2, func(_ *graph.Graph, in *graph.Input) *jsontree.Value { return jsontree.NewInt(in.Link.Slot + 1) }),
		{"class with a typo", func(_ *graph.Graph, in *graph.Input) bool {
			in.Node.Box.Raw.Set("type", jsontree.NewString(in.Node.Class[:3]+in.Node.Class[2:]))
			return true
		}},
	}
}
