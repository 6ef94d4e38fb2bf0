package importer

import (
	"slices"

	"comfysmith/internal/backend/project"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/skills"
	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/params"
)

// generate makes a workflow's schema. Parameters are named by role, and each name
// that comfyui-skill would have made still sets the input that it set there.
func generate(g *graph.Graph, preset []string) *project.Schema {
	list, old := params.Of(g), legacyNames(g, preset)
	taken, oldTargets := map[string]bool{}, map[string]params.Target{}
	for _, legacy := range old {
		taken[legacy.name], oldTargets[legacy.name] = true, targetOf(legacy.input)
	}
	for i := range list {
		p := &list[i]
		p.Required = p.Upload != "" || p.Name == params.Prompt
		if meaning := roleMeaning(p.Role); meaning != "" {
			p.Description = meaning + " (" + p.Description + ")"
		}
		if target, isOld := oldTargets[p.Name]; !isOld || !slices.Contains(p.Targets, target) {
			p.Name = claim(p.Name, taken)
		}
	}
	alone := func(in *graph.Input, name string) params.Param {
		p := params.Describe(g, in)
		p.Name, p.Role = name, ""
		return p
	}
	for _, legacy := range old {
		if _, named := params.Find(list, legacy.name); named {
			continue
		}
		only := []params.Target{targetOf(legacy.input)}
		if i := slices.IndexFunc(list, func(p params.Param) bool { return slices.Equal(p.Targets, only) }); i >= 0 {
			list[i].Aliases = append(list[i].Aliases, legacy.name)
		} else {
			list = append(list, alone(legacy.input, legacy.name))
		}
	}
	// The preset also reaches into subgraphs and through constants, as the old names do not.
	for _, node := range g.Running() {
		for _, in := range node.Inputs {
			holder := g.Holder(in)
			if slices.Contains(preset, in.Name) && holder != nil && holder.Value != nil &&
				!slices.ContainsFunc(list, func(p params.Param) bool { return slices.Contains(p.Targets, targetOf(holder)) }) {
				list = append(list, alone(in, claim(in.Name, taken)))
			}
		}
	}
	schema := project.NewSchema()
	for _, p := range list {
		entry := skills.NewEntry(p)
		if p.Role != "" {
			entry.Set("role", jsontree.NewString(p.Role))
		}
		schema.Tree.Get("parameters").Set(p.Name, entry)
	}
	return schema
}

func targetOf(in *graph.Input) params.Target { return params.Target{Node: in.Node.ID, Input: in.Name} }

// roleMeaning explains the roles whose names leave a caller guessing.
func roleMeaning(role string) string {
	switch role {
	case params.Prompt:
		return "What to generate"
	case params.NegativePrompt:
		return "What to avoid"
	case params.Seed:
		return `A number, or "random"`
	case "image", "mask", "audio", "video", "file":
		return "A local file, or the name of one on the server"
	case "batch_size":
		return "How many results at once"
	case "cfg", "guidance":
		return "How closely to follow the prompt"
	case "denoise":
		return "How much to change the input, from 0 to 1"
	case "filename_prefix":
		return "The start of saved files' names"
	}
	return ""
}
