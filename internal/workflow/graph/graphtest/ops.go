package graphtest

import (
	"math/rand/v2"
	"slices"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
)

// RandomOp returns an operation that makes sense for the graph, though the gate
// may refuse it. ok is false if the node that it picked offers none.
func RandomOp(g *graph.Graph, rnd *rand.Rand) (op edit.Op, ok bool) {
	if len(g.Nodes) == 0 {
		return op, false
	}
	n := g.Nodes[rnd.IntN(len(g.Nodes))]
	if !n.Live() || n.Def == nil || len(n.Inputs) == 0 {
		return op, false
	}
	in := n.Inputs[rnd.IntN(len(n.Inputs))]
	op = edit.Op{Node: n.ID, Input: in.Name}
	switch kind := rnd.IntN(8); {
	case in.Spec == nil:
		return op, false
	case kind == 0:
		return edit.Op{Op: edit.Mode, Node: n.ID, Mode: "bypass"}, true
	case kind == 1:
		return edit.Op{Op: edit.Remove, Node: n.ID}, true
	case kind == 2:
		return edit.Op{Op: edit.Replace, Node: n.ID, Class: n.Class}, true
	case in.Link == nil:
		op.Op, op.Value, op.Detach = edit.Set, otherValue(in, rnd), kind == 3
		return op, op.Value != nil
	case kind == 3:
		op.Op = edit.Disconnect
		return op, true
	case kind <= 5:
		op.Op, op.From = edit.Connect, otherSource(g, in, rnd)
		return op, op.From != nil
	}
	class := map[string]string{"IMAGE": "ImageInvert", "MODEL": "FreeU", "LATENT": "LatentFlip", "CLIP": "CLIPSetLastLayer", "CONDITIONING": "FluxGuidance"}[in.Spec.Type]
	return edit.Op{Op: edit.Insert, Node: "new", Class: class, From: in.Link}, class != ""
}

func otherValue(in *graph.Input, rnd *rand.Rand) *jsontree.Value {
	switch {
	case len(in.Spec.Choices) > 0:
		return in.Spec.Choices[rnd.IntN(len(in.Spec.Choices))]
	case in.Spec.Type == "STRING":
		return jsontree.NewString("changed")
	case in.Spec.Type == "BOOLEAN":
		return jsontree.NewBool(!in.Value.True())
	}
	return in.Spec.Min
}

func otherSource(g *graph.Graph, in *graph.Input, rnd *rand.Rand) *graph.Link {
	var links []*graph.Link
	after := g.Downstream(in.Node)
	for _, n := range g.Nodes {
		for slot, output := range n.Outputs {
			if output.Type == in.Spec.Type && n.Live() && !slices.Contains(after, n) {
				links = append(links, &graph.Link{Node: n.ID, Slot: slot})
			}
		}
	}
	if len(links) == 0 {
		return nil
	}
	return links[rnd.IntN(len(links))]
}
