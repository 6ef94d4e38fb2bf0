package manager

import (
	"cmp"
	"context"
	"path"
	"strings"
)

// A Model is an entry of Manager's model list, under the list's own keys.
type Model struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Base     string `json:"base"`
	SavePath string `json:"save_path"` // below ComfyUI's models folder; "default" goes by Type
	Filename string `json:"filename"`
	URL      string `json:"url"`
	Size     string `json:"size,omitempty"` // rounded, such as "4.71MB"
}

// Models returns the listed models with this file name, in any letter case and
// ignoring the folders in name. Different models can share a name.
func (x *Index) Models(ctx context.Context, name string) ([]Model, error) {
	all, err := x.models.get(func() ([]Model, error) {
		entries, err := x.source.items(ctx, modelFile, "models")
		models := make([]Model, len(entries))
		for i, entry := range entries {
			text := func(key string) string { return entry.Get(key).Str() }
			models[i] = Model{text("name"), text("type"), text("base"), text("save_path"), text("filename"), text("url"), text("size")}
		}
		return models, err
	})
	name = path.Base(strings.ReplaceAll(name, `\`, "/"))
	var found []Model
	for _, model := range all {
		if strings.EqualFold(model.Filename, name) {
			found = append(found, model)
		}
	}
	return found, err
}

// Folder returns where Manager saves the model, below ComfyUI's models folder.
func (m Model) Folder() string {
	if m.SavePath != "default" {
		return m.SavePath
	}
	switch kind := strings.ToLower(m.Type); kind {
	case "checkpoint", "unclip":
		return "checkpoints"
	case "clip":
		return "text_encoders"
	case "lora":
		return "loras"
	case "t2i-adapter", "t2i-style":
		return "controlnet"
	case "upscale":
		return "upscale_models"
	case "embedding":
		return "embeddings"
	case "unet", "diffusion_model":
		return "diffusion_models"
	default:
		return cmp.Or(kind, "etc")
	}
}
