package skills

import (
	"slices"

	"comfysmith/internal/backend/project"
	"comfysmith/internal/base/jsontree"
)

// Omitted returns the required parameters that the arguments set under no name.
// A run uses their stored values and warns, since comfyui-skill's importer marks
// every text as required.
func Omitted(skill *project.Skill, args *jsontree.Value) []string {
	var given []project.Target
	for name := range args.Members() {
		if p, found := skill.Schema.Parameter(name); found {
			given = append(given, p.Targets...)
		}
	}
	var omitted []string
	for _, p := range skill.Schema.Parameters() {
		if target := p.Targets[0]; p.Required && !slices.Contains(given, target) && args.Get(target.NodeID+"."+target.Field) == nil {
			omitted = append(omitted, p.Name)
		}
	}
	return omitted
}
