package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
)

// editTool sends a batch of operations through the gate. A batch that passes ends the
// run unless the model asks to go on, so a usual edit takes one call.
func editTool() Tool {
	return Tool{
		Name:        "edit",
		Description: "Apply operations, all or none. If the checker accepts them your work is over, unless more is true.",
		Schema: `{"type":"object","properties":{"ops":{"type":"array","items":{"type":"object","properties":{` +
			`"op":{"type":"string","enum":["set","connect","disconnect","add","remove","insert","replace","mode"]}},"required":["op"],"additionalProperties":true}},` +
			`"summary":{"type":"string","description":"for the user, in their language: what you did and why, in a sentence or two"},` +
			`"more":{"type":"boolean","description":"true to see the result and go on"}},"required":["ops","summary"]}`,
		Call: func(_ context.Context, d *Draft, arguments *jsontree.Value) (string, error) {
			summary, last := strings.TrimSpace(arguments.Get("summary").Str()), !arguments.Get("more").True()
			batch, err := d.try(arguments.Get("ops"))
			if err == nil && last {
				err = allUsed(batch.Graph, slices.Concat(d.Changes, batch.Changes))
			}
			if err != nil {
				return "", fmt.Errorf("the batch was not applied: %w%s", err, d.signaturesOf(arguments.Get("ops")))
			}
			d.Graph, d.Changes, d.Done = batch.Graph, append(d.Changes, batch.Changes...), last
			d.Summary = strings.TrimSpace(d.Summary + " " + summary)
			if last {
				return "Applied.", nil
			}
			return "Applied.\n\n" + View(d.Graph), nil
		},
	}
}

// try returns the result of operations that both the gate and the agent accept.
func (d *Draft) try(list *jsontree.Value) (*edit.Result, error) {
	if list.Kind() != jsontree.Array {
		return nil, errors.New("ops must be a list of operations")
	}
	if list.Len() == 0 {
		return &edit.Result{Graph: d.Graph}, nil
	}
	ops, err := edit.ParseOps(list.Bytes())
	if err != nil {
		return nil, err
	}
	batch, err := edit.Apply(d.Graph, ops)
	if err != nil {
		return nil, err
	}
	if !batch.Passed() {
		return nil, fmt.Errorf("it would add these problems:\n%s", ListProblems(batch.Introduced))
	}
	if d.agent.Veto != nil {
		return batch, d.agent.Veto(d.Graph, batch)
	}
	return batch, nil
}

// signaturesOf describes the classes that operations name, which saves a model that
// guessed their inputs a turn of looking them up.
func (d *Draft) signaturesOf(ops *jsontree.Value) string {
	var classes []string
	for _, op := range ops.Items() {
		classes = append(classes, op.Get("class").Str())
	}
	if text := signatures(d.Graph.Catalog, classes); text != "" {
		return "\n\n" + text
	}
	return ""
}

// allUsed refuses new nodes that lead nowhere. ComfyUI accepts and ignores them,
// so the user would be told of a change that has no effect.
func allUsed(g *graph.Graph, changes []edit.Change) error {
	for _, change := range changes {
		node := g.Node(change.Node)
		if change.Kind == edit.Added && node != nil && node.Live() && node.Def != nil && !node.Def.OutputNode && len(g.Readers(node.ID)) == 0 {
			return fmt.Errorf("nothing would read the new %s, so it would have no effect; connect its output", node.Class)
		}
	}
	return nil
}
