// Package graphtest writes small editor documents for tests.
package graphtest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/graph"
)

// Editor makes an editor document from an outline with a line for each node:
//
//	ID | TYPE | widgets_values | input=FROM.SLOT ... | more of the node's JSON
//
// A subgraph begins with a line that names its inputs and what feeds its outputs:
//
//	subgraph NAME | input:TYPE ... | FROM.SLOT ...
//
// Within it, FROM is "in" for the subgraph's own inputs.
func Editor(outline string) *doc.Document {
	root := jsontree.MustParse(`{"nodes":[],"links":[],"groups":[],"version":0.4}`)
	b := &builder{sheet: root}
	for line := range strings.Lines(outline) {
		fields := append(strings.Split(line, " | "), "", "", "", "")
		for i := range fields {
			fields[i] = strings.Trim(fields[i], " \t\n|")
		}
		if name, ok := strings.CutPrefix(fields[0], "subgraph "); ok {
			b.subgraph(name, fields[1], fields[2])
			root.EnsureObject("definitions").EnsureArray("subgraphs").Append(b.sheet)
		} else if fields[0] != "" {
			b.node(fields)
		}
	}
	return &doc.Document{Format: doc.Editor, Root: root}
}

type builder struct {
	sheet *jsontree.Value
	links int
}

func (b *builder) subgraph(name, inputs, outputs string) {
	b.sheet = jsontree.MustParse(`{"id":"` + name + `","name":"` + name + `","inputs":[],"outputs":[],"nodes":[],"links":[]}`)
	for input := range strings.FieldsSeq(inputs) {
		name, typ, _ := strings.Cut(input, ":")
		b.sheet.Get("inputs").Append(jsontree.MustParse(`{"name":"` + name + `","type":"` + typ + `","linkIds":[]}`))
	}
	for slot, from := range strings.Fields(outputs) {
		b.sheet.Get("outputs").Append(jsontree.MustParse(`{"name":"out","type":"*","linkIds":[` + b.link(from, "-20", slot) + `]}`))
	}
}

func (b *builder) node(fields []string) {
	n := jsontree.MustParse(`{"id":` + fields[0] + `,"type":"` + fields[1] + `","pos":[` + fields[0] + `00,0],"size":[90,90],"inputs":[],"outputs":[{"name":"out","type":"*"}]}`)
	if fields[2] != "" {
		n.Set("widgets_values", jsontree.MustParse(fields[2]))
	}
	for slot, input := range strings.Fields(fields[3]) {
		name, from, _ := strings.Cut(input, "=")
		n.Get("inputs").Append(jsontree.MustParse(`{"name":"` + name + `","type":"*","link":` + b.link(from, fields[0], slot) + `}`))
	}
	if fields[4] != "" {
		for key, value := range jsontree.MustParse(fields[4]).Members() {
			n.Set(key, value)
		}
	}
	b.sheet.Get("nodes").Append(n)
}

func (b *builder) link(from, to string, toSlot int) string {
	b.links++
	id := strconv.Itoa(b.links)
	node, slot, _ := strings.Cut(strings.Replace(from, "in.", "-10.", 1), ".")
	values := []string{id, node, slot, to, strconv.Itoa(toSlot), `"*"`}
	text := "[" + strings.Join(values, ",") + "]"
	if b.sheet.Get("name") != nil {
		for i, key := range []string{"id", "origin_id", "origin_slot", "target_id", "target_slot", "type"} {
			values[i] = `"` + key + `":` + values[i]
		}
		text = "{" + strings.Join(values, ",") + "}"
	}
	b.sheet.Get("links").Append(jsontree.MustParse(text))
	return id
}

// Catalog returns the built-in signatures together with the classes in extra, the
// members of an object_info body.
func Catalog(t testing.TB, extra string) *catalog.Catalog {
	t.Helper()
	text := strings.TrimSuffix(strings.TrimSpace(string(catalog.Embedded().Signatures())), "}")
	cat, err := catalog.ParseString(text+","+extra+"}", catalog.FromFile)
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

// Build returns a document's graph under the built-in signatures.
func Build(t testing.TB, d *doc.Document) *graph.Graph {
	t.Helper()
	g, err := graph.Build(d, catalog.Embedded())
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Expect fails the test unless the prompt has each input, written as
// "NODE.input=JSON", or as "NODE.input=" for one that is not sent.
func Expect(t testing.TB, prompt *jsontree.Value, inputs ...string) {
	t.Helper()
	for _, input := range inputs {
		address, want, _ := strings.Cut(input, "=")
		id, name, _ := strings.Cut(address, ".")
		got := prompt.Get(id).Get("inputs").Get(name)
		if got == nil && want != "" || got != nil && got.String() != want {
			t.Errorf("%s is %s, want %s, in\n%s", address, got, want, prompt)
		}
	}
}

// editorOnly are the buttons and previews that some front ends leak into a prompt.
var editorOnly = []string{"upload", "choose file to upload", "audioUI", "video-preview"}

// Differences compares a prompt with the front end's: the same nodes, classes and
// inputs, with numbers as the browser holds them.
func Differences(want, got *jsontree.Value) []string {
	var found []string
	for _, id := range union(want, got) {
		a, b := want.Get(id), got.Get(id)
		if a == nil || b == nil || !a.Get("class_type").Equal(b.Get("class_type")) {
			found = append(found, "node "+id+": "+a.Get("class_type").String()+" became "+b.Get("class_type").String())
			continue
		}
		for _, name := range union(a.Get("inputs"), b.Get("inputs")) {
			x, y := graph.Unwrap(a.Get("inputs").Get(name)), graph.Unwrap(b.Get("inputs").Get(name))
			fx, isNumber := x.Float()
			fy, _ := y.Float()
			if !x.Equal(y) && (!isNumber || y.Kind() != jsontree.Number || fx != fy) && !slices.Contains(editorOnly, name) && !strings.HasPrefix(name, "$$") {
				found = append(found, id+"."+name+" of "+a.Get("class_type").Str()+": "+x.Brief(60)+" became "+y.Brief(60))
			}
		}
	}
	return found
}

func union(a, b *jsontree.Value) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Keys(), b.Keys()))))
}
