package canvas

import (
	"slices"
	"strconv"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
)

// isViewer reports whether only a browser can fill the input: a 3D viewport, a
// webcam or a microphone.
func isViewer(spec *catalog.Input) bool {
	return strings.HasPrefix(spec.Type, "LOAD_3D") || spec.Type == "WEBCAM" || spec.Type == "AUDIO_RECORD"
}

// NeedsBrowser reports whether the editor makes the value anew for each run.
func (w *Widget) NeedsBrowser() bool { return w.Spec != nil && isViewer(w.Spec) }

// loadScripted adds what the JavaScript of the front end, or of a popular pack,
// does to a class beyond its definition.
func (n *Node) loadScripted(saved *jsontree.Value) {
	extra := func(name string, index int, value *jsontree.Value) {
		n.Widgets = append(n.Widgets, &Widget{Node: n, Name: name, Value: value, Sent: true, index: index})
	}
	switch n.Type {
	case "KSampler", "KSamplerAdvanced":
		if w := n.Widget("sampler_name"); w != nil && strings.HasPrefix(w.Value.Str(), "sample_") {
			w.Value = jsontree.NewString(strings.TrimPrefix(w.Value.Str(), "sample_"))
		}
	case "CustomCombo":
		options := saved.Items()[min(2, len(saved.Items())):]
		if len(options) == 0 || options[len(options)-1].Text() != "" {
			options = append(slices.Clone(options), jsontree.NewString(""))
		}
		extra("index", 1, jsontree.NewInt(slices.IndexFunc(options, saved.At(0).Equal)))
		for i, option := range options {
			extra("option"+strconv.Itoa(i+1), i+2, option)
		}
	case "ImageCompare":
		if w := n.Widget("compare_view"); w != nil {
			w.Value = jsontree.NewArray(jsontree.NewString(""), jsontree.NewString(""))
		}
	case "SaveGLB", "Preview3D":
		if n.Def != nil && n.Widget("image") == nil {
			extra("image", -1, jsontree.NewString(""))
		}
	case "LoadImageOutput":
		extra("refresh", -1, jsontree.NewString("refresh"))
	case "Seed (rgthree)", "Seed Everywhere":
		if n.Unnamed > 0 {
			n.Unnamed = 0
			extra("seed", 0, saved.At(0))
		}
	case "Power Lora Loader (rgthree)":
		n.Widgets, n.Unnamed = nil, 0
		for i, row := range saved.Items() {
			if row.Get("lora") != nil {
				extra("lora_"+strconv.Itoa(len(n.Widgets)+1), i, row)
			}
		}
	}
}
