package forgeoracle

import (
	"fmt"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/forge/spec"
)

// A Case is one operation of NodeForge's benchmark, with its right and wrong nodes.
type Case struct {
	ID            string
	Spec          *spec.Spec // without examples: the checks are written from its words alone
	Right, Broken []string
	Ambiguous     bool // the method is left open, and there is no probe
}

const (
	lumaText = "Luma is 0.2126 R + 0.7152 G + 0.0722 B."
	lumaCode = "luma = 0.2126 * image[..., 0] + 0.7152 * image[..., 1] + 0.0722 * image[..., 2]\n"
	blurCode = `radius = math.ceil(3 * sigma)
weights = torch.exp(-torch.arange(-radius, radius + 1) ** 2 / (2 * sigma**2))
blur = image
for axis in (1, 2):
    size = image.shape[axis]
    at = torch.arange(-radius, size + radius) % (2 * size - 2)
    padded = blur.index_select(axis, torch.minimum(at, 2 * size - 2 - at))
    blur = padded.unfold(axis, 2 * radius + 1, 1) @ (weights / weights.sum())
`
	mosaicCode = `out = image.clone()
rows, columns = ([side * i // grid for i in range(grid + 1)] for side in image.shape[1:3])
for top, bottom in zip(rows, rows[1:]):
    for left, right in zip(columns, columns[1:]):
        out[:, top:bottom, left:right] = image[:, top:bottom, left:right].mean((1, 2), keepdim=True)
return (out,)`
	resizeCode = `size = (image.shape[1] // 2, image.shape[2] // 2)
return (torch.nn.functional.interpolate(image.movedim(3, 1), size, mode=%q).movedim(1, 3),)`
)

// Cases returns the six operations.
func Cases() []Case {
	image, mask := spec.Port{Name: "image", Type: "IMAGE"}, spec.Port{Name: "mask", Type: "MASK"}
	threshold := number("threshold", "FLOAT", "0.5", "0", "1")
	cases := []Case{{
		ID:     "channel_shuffle",
		Spec:   &spec.Spec{Behavior: "Swap the red and blue channels of an RGB image.", Outputs: []spec.Port{image}},
		Right:  []string{"return (image[..., [2, 1, 0]],)"},
		Broken: []string{"return (image[..., [1, 0, 2]],)"},
	}, {
		ID: "luma_key_mask",
		Spec: &spec.Spec{Behavior: "The mask is 1 where luma is strictly above the threshold, else 0. " + lumaText,
			Inputs: []spec.Port{threshold}, Outputs: []spec.Port{mask}},
		Right:  []string{lumaCode + "return ((luma > threshold).float(),)"},
		Broken: []string{lumaCode + "return ((luma > threshold).float()[..., None],)", "return ((image.mean(3) > threshold).float(),)"},
	}, {
		ID: "tile_mosaic",
		Spec: &spec.Spec{Behavior: "Cut the image into grid x grid tiles and fill each with its own mean, channel by channel. " +
			"Along a side of n pixels, tile i begins at floor(i * n / grid).",
			Inputs: []spec.Port{number("grid", "INT", "8", "1", "32")}, Outputs: []spec.Port{image}},
		Right:  []string{mosaicCode},
		Broken: []string{"return (image.mean((1, 2), keepdim=True).expand_as(image).clone(),)"},
	}, {
		ID: "unsharp_mask",
		Spec: &spec.Spec{Behavior: "Add amount x (image - blur) to the image and clamp to 0..1. The blur is a separable, normalised Gaussian " +
			"of radius ceil(3 sigma). Edges are reflected without repeating the edge pixel, as often as needed.",
			Inputs:  []spec.Port{number("sigma", "FLOAT", "2", "0.1", "10"), number("amount", "FLOAT", "1", "0", "5")},
			Outputs: []spec.Port{image}, Traits: spec.Traits{MinSize: 2}},
		Right:  []string{blurCode + "return ((image + amount * (image - blur)).clamp(0, 1),)"},
		Broken: []string{blurCode + "return (blur.clamp(0, 1),)"},
	}, {
		ID: "luma_split",
		Spec: &spec.Spec{Behavior: "Highlights has the pixels whose luma is strictly above the threshold and shadows has the others; " +
			"each is black elsewhere, so they sum to the input. " + lumaText,
			Inputs: []spec.Port{threshold}, Outputs: []spec.Port{{Name: "shadows", Type: "IMAGE"}, {Name: "highlights", Type: "IMAGE"}}},
		Right:  []string{lumaCode + "bright = (luma > threshold)[..., None]\nreturn (image * ~bright, image * bright)"},
		Broken: []string{lumaCode + "return (image.clone(), image * (luma > threshold)[..., None])"},
	}, {
		ID: "downscale_2x", Ambiguous: true,
		Spec:   &spec.Spec{Behavior: "Downscale the image to half its height and width, rounded down.", Outputs: []spec.Port{image}, Traits: spec.Traits{MinSize: 2}},
		Right:  []string{fmt.Sprintf(resizeCode, "bilinear"), fmt.Sprintf(resizeCode, "area")},
		Broken: []string{"return (image.clone(),)"},
	}}
	for _, c := range cases {
		s := c.Spec
		s.Version, s.Class, s.Title, s.Inputs, s.Traits.Batch = spec.Version, "Operation", c.ID, append([]spec.Port{image}, s.Inputs...), "independent"
		for _, bodies := range [][]string{c.Right, c.Broken} {
			for i, body := range bodies {
				bodies[i] = node(s, body)
			}
		}
	}
	return cases
}

func number(name, kind, initial, low, high string) spec.Port {
	parse := func(text string) *jsontree.Value {
		value, _ := jsontree.ParseString(text) // a literal number
		return value
	}
	return spec.Port{Name: name, Type: kind, Default: parse(initial), Min: parse(low), Max: parse(high)}
}

// node wraps a function's body in the class that a spec declares.
func node(s *spec.Spec, body string) string {
	var names, inputs, outputs string
	for _, port := range s.Inputs {
		var limits string
		if port.Default != nil {
			limits = fmt.Sprintf(`{"default": %s, "min": %s, "max": %s}`, port.Default, port.Min, port.Max)
		}
		names, inputs = names+", "+port.Name, inputs+fmt.Sprintf("%q: (%q, %s), ", port.Name, port.Type, limits)
	}
	for _, port := range s.Outputs {
		outputs += fmt.Sprintf("%q, ", port.Type)
	}
	return fmt.Sprintf(`import math

import torch


class Operation:
    FUNCTION = "run"
    RETURN_TYPES = (%s)

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {%s}}

    def run(self%s):
        %s


NODE_CLASS_MAPPINGS = {"Operation": Operation}
`, outputs, inputs, names, strings.ReplaceAll(body, "\n", "\n        "))
}
