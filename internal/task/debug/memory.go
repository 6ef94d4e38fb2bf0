package debug

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/run"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/repair"
)

// memoryQuestion is the id of the question that running out of memory raises. Every
// way to save memory costs size, speed or quality, so the choice is the user's.
const memoryQuestion = "memory"

func outOfMemory(result *run.Result) bool {
	if result.Failure == nil {
		return false
	}
	text := strings.ToLower(result.Failure.Exception + " " + result.Failure.Message)
	return slices.ContainsFunc([]string{"memoryerror", "out of memory", "allocate memory", "not enough memory", "allocation on device"},
		func(sign string) bool { return strings.Contains(text, sign) })
}

// memoryAdvice returns a question's text and its options: what this very workflow
// could do without, at the node that failed and upstream of it.
func memoryAdvice(g *graph.Graph, failed *graph.Node, cause *comfy.Failure) (string, []repair.Option) {
	concerned := g.Running()
	if failed != nil {
		concerned = g.Upstream(failed)
	}
	options := savings(g, concerned)
	first, _, _ := strings.Cut(cause.Message, "\n")
	text := fmt.Sprintf("%s %s ran out of memory: %.200s.", cause.Class, cause.Node, strings.TrimRight(first, ". "))
	if lower := strings.ToLower(cause.Message); strings.Contains(lower, "cpuallocator") || strings.HasSuffix(cause.Exception, "MemoryError") && !strings.Contains(cause.Exception, "OutOf") {
		text += " That is system memory: close other programs, or start ComfyUI with --cache-none."
	} else {
		text += " Unload other models with `comfysmith free`, close other programs on the GPU, or start ComfyUI with --reserve-vram 2 or --novram."
	}
	if len(options) > 0 {
		text += " Or which of these should the workflow give up?"
	}
	return text, options
}

// savings lists edits of the nodes that need less memory and pass the gate.
func savings(g *graph.Graph, nodes []*graph.Node) []repair.Option {
	options := []repair.Option{}
	for _, node := range nodes {
		for _, option := range savingsAt(g, node) {
			for i := range option.Ops {
				option.Ops[i].Reason = "needs less memory"
			}
			if edited, err := edit.Apply(g, option.Ops); err == nil && edited.Passed() {
				option.Value, option.Label = node.ID+"-"+option.Value, fmt.Sprintf("%s %s: %s", node.Class, node.ID, option.Label)
				options = append(options, option)
			}
		}
	}
	return options
}

func savingsAt(g *graph.Graph, node *graph.Node) []repair.Option {
	var options []repair.Option
	offer := func(value, label string, ops ...edit.Op) {
		options = append(options, repair.Option{Value: value, Label: label, Ops: ops})
	}
	holder := func(name string) *graph.Input {
		if in := node.Input(name); in != nil && g.Holder(in) != nil {
			return g.Holder(in)
		}
		return &graph.Input{}
	}
	number := func(name string) int {
		n, _ := holder(name).Value.Int()
		return n
	}
	set := func(name string, value *jsontree.Value) edit.Op {
		return edit.Op{Op: edit.Set, Node: holder(name).Node.ID, Input: holder(name).Name, Value: value}
	}

	if tiled := node.Class + "Tiled"; g.Catalog.Has(tiled) {
		offer("tiled", "work in tiles, as "+tiled+" (slower)", edit.Op{Op: edit.Replace, Node: node.ID, Class: tiled})
	}
	if batch := number("batch_size"); batch > 1 {
		offer("batch", fmt.Sprintf("a batch of 1, not %d", batch), set("batch_size", jsontree.NewInt(1)))
	}
	if frames := number("length"); frames > 16 {
		fewer := (frames-1)/16*8 + 1 // video models take 4n+1 or 8n+1 frames
		offer("frames", fmt.Sprintf("%d frames, not %d", fewer, frames), set("length", jsontree.NewInt(fewer)))
	}
	if width, height := number("width"), number("height"); min(width, height) > 256 {
		smaller := func(side int) int { return (side*707/1000 + 16) / 32 * 32 }
		offer("size", fmt.Sprintf("%dx%d, half the pixels of %dx%d", smaller(width), smaller(height), width, height),
			set("width", jsontree.NewInt(smaller(width))), set("height", jsontree.NewInt(smaller(height))))
	}
	if scale, _ := holder("scale_by").Value.Float(); scale > 1.5 {
		less := max(1.25, float64(int(scale*2))/4)
		offer("scale", "scale by "+strconv.FormatFloat(less, 'f', -1, 64), set("scale_by", jsontree.NewFloat(less)))
	}
	if holder("weight_dtype").Value.Str() == "default" {
		offer("fp8", "hold the weights in 8 bits (a little less detail)", set("weight_dtype", jsontree.NewString("fp8_e4m3fn")))
	}
	if holder("device").Value.Str() == "default" {
		offer("cpu", "keep it on the CPU (slower)", set("device", jsontree.NewString("cpu")))
	}
	return options
}
