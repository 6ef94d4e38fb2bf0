package debug

import (
	"errors"
	"fmt"
	"slices"

	"comfysmith/internal/task/agent"
	"comfysmith/internal/workflow/check"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/repair"
)

// A specialist is an agent and the kinds of fault that it is handed.
type specialist struct {
	name, instructions string
	codes              []string
}

// specialists are called in this order. No agent takes a missing file or pack:
// only the user may choose another.
func specialists() []specialist {
	return []specialist{
		{
			"structure agent",
			"Your part is the wiring: links that are lost, malformed, of the wrong type or in a circle, and nodes that are lacking. " +
				"Titles, unused outputs and the way such workflows are usually built tell what was meant.",
			[]string{check.DanglingLink, check.MalformedLink, check.BadSlot, check.TypeMismatch, check.UndeclaredLink,
				check.Cycle, check.NoOutput, check.MissingClass, check.MissingInputs},
		},
		{
			"parameter agent",
			"Your part is the values: those that are missing, misnamed, of the wrong type, out of range or not among the choices.",
			[]string{check.MissingInput, check.MisnamedInput, check.WrongType, check.OutOfRange, check.UnknownChoice},
		},
	}
}

// runtimeSpecialist is handed a workflow that passed the checks and failed on the server.
func runtimeSpecialist() specialist {
	return specialist{name: "runtime agent", instructions: "The workflow passed every check and then failed on the server. " +
		"The node that raised may only have met a fault made upstream: mend the cause. The workflow is run again after your edit."}
}

const principles = `You repair ComfyUI workflows whose faults exact rules could not settle. Make the smallest change that lets the workflow do what its author evidently meant, and touch nothing else. Give each operation a "reason" of a few words.

Edit when the intent is plain: a slip in a name, a link or a syntax; a node of the wrong kind; a value just past what works, where the nearest working one gives much the same result.

Call ask_user when you would have to invent what only the author knows: a value that makes no sense at all, so that any replacement is your own choice of what the result should be, or two readings that are equally likely. Never choose a model file or input file for them. Never make a fault go away by dropping the step that has it.`

func (s specialist) agent(veto func(*graph.Graph, *edit.Result) error) agent.Agent {
	return agent.Agent{Name: s.name, Instructions: principles + "\n\n" + s.instructions, Tools: agent.Tools(), Veto: veto}
}

// takes reports whether a question is this specialist's to look into.
func (s specialist) takes(g *graph.Graph, q repair.Question) bool {
	code := q.Code
	if node := g.Node(q.Node); node != nil {
		if spec := node.Spec(q.Input); spec != nil && spec.NamesFile() {
			return false
		} else if spec != nil && code == check.MissingInput && !spec.IsWidget() {
			code = check.DanglingLink
		}
	}
	return slices.Contains(s.codes, code)
}

// harmless refuses what no repair may do unasked, whatever a model thinks: drop an
// output, a file or a pack's node, name another file, or bring in a paid node.
func harmless(before *graph.Graph, batch *edit.Result) error {
	ran, runs := before.Running(), batch.Graph.Running()
	known := map[string]bool{}
	for _, old := range before.Nodes {
		files := filesOf(old)
		for _, file := range files {
			known[file] = true
		}
		if len(files) == 0 && old.Def != nil && old.Def.Builtin() && !old.Def.OutputNode || old.Class == "" {
			continue
		}
		now := batch.Graph.Node(old.ID)
		if id, renumbered := batch.IDs[old.ID]; renumbered {
			now = batch.Graph.Node(id)
		}
		if now == nil || now.Class != old.Class || now.Mode != old.Mode || slices.Contains(ran, old) && !slices.Contains(runs, now) {
			return fmt.Errorf("%s %s must stay in use as it is; only the user may drop it", old.Class, old.ID)
		}
		if !slices.Equal(filesOf(now), files) {
			return fmt.Errorf("only the user may choose the files of %s %s", old.Class, old.ID)
		}
	}
	paid := func(nodes []*graph.Node) int {
		return len(slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return n.Def == nil || !n.Def.Paid }))
	}
	if paid(runs) > paid(ran) && len(ran) > 0 || paid(batch.Graph.Nodes) > paid(before.Nodes) {
		return errors.New("only the user may bring in a paid node")
	}
	for _, node := range batch.Graph.Nodes {
		for _, file := range filesOf(node) {
			if !known[file] {
				return fmt.Errorf("only the user may choose the file %s", file)
			}
		}
	}
	return nil
}

func filesOf(node *graph.Node) []string {
	var files []string
	for _, in := range node.Inputs {
		if in.Spec != nil && in.Spec.NamesFile() && in.Value != nil {
			files = append(files, in.Value.String())
		}
	}
	return files
}
