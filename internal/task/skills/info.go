package skills

import (
	"cmp"
	"context"
	"slices"
	"time"

	"comfysmith/internal/backend/project"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/workspace"
	"comfysmith/internal/workflow/catalog"
	"comfysmith/internal/workflow/graph"
)

// A Detail is all that a caller needs to run a skill.
type Detail struct {
	project.ID
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
	// Parameters has each name's whole entry; see [Describe].
	Parameters  *jsontree.Value `json:"parameters"`
	Tags        []string        `json:"tags,omitempty"`
	Origin      string          `json:"origin,omitempty"`
	SourceLabel string          `json:"source_label,omitempty"`
	Warnings    []string        `json:"warnings,omitempty"`
}

// Info describes a skill. It needs no server, but takes choices and ranges from
// one that answers promptly.
func Info(ctx context.Context, ws *workspace.Workspace, request Request) (*Detail, error) {
	skill, err := ws.Skill(request.ID)
	if err != nil {
		return nil, cmp.Or(ws.Project().Require(), err)
	}
	schema := skill.Schema
	detail := &Detail{
		ID: skill.ID, Description: schema.Description(), Enabled: schema.Enabled(), Tags: schema.Tree.Get("tags").Strings(),
		Origin: schema.Tree.Get("origin").Text(), SourceLabel: schema.Tree.Get("source_label").Text(),
	}
	g, err := graphOf(ctx, ws, skill)
	if err != nil {
		detail.Warnings = append(detail.Warnings, err.Error())
	}
	detail.Parameters = Describe(schema, g)
	for _, p := range schema.Parameters() {
		if target := p.Targets[0]; g != nil && g.Node(target.NodeID) == nil {
			detail.Warnings = append(detail.Warnings, "parameter "+p.Name+" sets node "+target.NodeID+", which the workflow does not have")
		}
	}
	return detail, nil
}

// graphOf builds what a skill runs, without waiting long for its server.
func graphOf(ctx context.Context, ws *workspace.Workspace, skill *project.Skill) (*graph.Graph, error) {
	prompt, err := skill.Workflow()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	definitions, err := ws.Definitions(ctx, skill.ID.Server)
	if err != nil && ws.Catalog != "" {
		return nil, err
	} else if err != nil {
		definitions = catalog.Embedded() // the server is slow, or no longer configured
	}
	return graph.Build(prompt, definitions)
}

// Describe returns a schema's entries with what the workflow knows of them: the
// stored value as default, and min, max and choices unless the schema has its own.
// These are not kept in the schema, where they would go stale. g may be nil.
func Describe(schema *project.Schema, g *graph.Graph) *jsontree.Value {
	entries := jsontree.NewObject()
	for _, p := range schema.Parameters() {
		entries.Set(p.Name, p.Entry)
		if in := InputAt(g, p.Targets[0]); in != nil {
			describeInput(p.Entry, in)
		}
		if secretInput(p.Targets[0].Field) {
			for _, key := range valueKeys() {
				p.Entry.Delete(key)
			}
		}
	}
	return entries
}

func describeInput(entry *jsontree.Value, in *graph.Input) {
	if in.Value != nil {
		entry.Set("default", graph.Unwrap(in.Value))
	}
	if in.Spec == nil {
		return
	}
	offer := func(key string, value *jsontree.Value) {
		if own := entry.Get(key); value != nil && own.Text() == "" && own.Len() == 0 {
			entry.Set(key, value)
		}
	}
	offer("min", in.Spec.Min)
	offer("max", in.Spec.Max)
	if kind := in.Spec.Upload(); kind != "" {
		offer("upload", jsontree.NewString(kind))
	} else if len(in.Spec.Choices) > 0 {
		offer("choices", jsontree.NewArray(slices.Clone(in.Spec.Choices)...))
	}
}

// InputAt returns the input that a target names, or nil if g has none.
func InputAt(g *graph.Graph, target project.Target) *graph.Input {
	if g == nil || g.Node(target.NodeID) == nil {
		return nil
	}
	return g.Node(target.NodeID).Input(target.Field)
}

// TargetOf is the inverse of [InputAt].
func TargetOf(in *graph.Input) project.Target {
	return project.Target{NodeID: in.Node.ID, Field: in.Name}
}

// NewEntry returns an optional parameter's entry for an input that holds a value.
func NewEntry(in *graph.Input) *jsontree.Value {
	return project.SetTargets(jsontree.NewObject(), TargetOf(in)).
		Set("required", jsontree.NewBool(false)).
		Set("type", jsontree.NewString(schemaType(in))).
		Set("description", jsontree.NewString(in.Name+" of "+in.Node.Name()))
}

// schemaType names an input's type as schemas do. The declaration wins over the
// value, since a float of 8 is written as an integer.
func schemaType(in *graph.Input) string {
	if in.Spec != nil {
		if in.Spec.Upload() == "image" {
			return "image"
		}
		if name, ok := map[string]string{catalog.Int: "int", catalog.Float: "float", catalog.Boolean: "boolean", catalog.String: "string"}[in.Spec.Type]; ok {
			return name
		}
	}
	if _, whole := in.Value.Big(); whole {
		return "int"
	}
	return cmp.Or(map[jsontree.Kind]string{jsontree.Number: "float", jsontree.Bool: "boolean"}[in.Value.Kind()], "string")
}

// An Input is a value of a skill's workflow that a parameter could set.
type Input struct {
	Class      string          `json:"class_type"`
	Title      string          `json:"title"`
	Entry      *jsontree.Value `json:"entry"`                // what a new parameter would be, as in [Describe]
	Parameters []string        `json:"parameters,omitempty"` // those that set it now
}

// Inputs lists every value of a skill's workflow, for choosing what to expose.
func Inputs(ctx context.Context, ws *workspace.Workspace, request Request) ([]Input, error) {
	skill, err := ws.Skill(request.ID)
	if err != nil {
		return nil, err
	}
	g, err := graphOf(ctx, ws, skill)
	if err != nil {
		return nil, err
	}
	names := map[project.Target][]string{}
	for _, p := range skill.Schema.Parameters() {
		for _, target := range p.Targets {
			names[target] = append(names[target], p.Name)
		}
	}
	inputs := []Input{}
	for _, node := range g.Nodes {
		for _, in := range node.Inputs {
			if in.Value == nil {
				continue
			}
			entry := NewEntry(in)
			if !secretInput(in.Name) {
				describeInput(entry, in)
			}
			inputs = append(inputs, Input{node.Class, node.Name(), entry, names[TargetOf(in)]})
		}
	}
	return inputs, nil
}
