package ask

import (
	"context"
	"fmt"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/importer"
	"comfysmith/internal/task/run"
	"comfysmith/internal/task/versions"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/edit"
)

// The actions under which versions are stored.
const (
	startAction = "ask_start"
	editAction  = "workflow_rewrite"
)

// deliver keeps, saves and runs the result. Only the request's own fields decide
// that; nothing that a model or a workflow says does.
func (j *job) deliver(ctx context.Context) error {
	if err := j.remember(ctx); err != nil {
		return fmt.Errorf("no version was kept: %w", err)
	}
	if j.Output != "" && j.after != nil && (j.result.OK() || j.result.State.EditedGraph != nil) {
		if err := j.ws.WriteFile(j.Output, j.after.Doc); err != nil {
			return err
		}
		j.result.Output = j.Output
	}
	if !j.result.OK() || j.Save == "" && !j.Run {
		return nil
	}
	if j.after == nil {
		return fault.New(fault.InvalidArgs, "there is no workflow to save or run").WithHint("name one with --graph")
	}
	if j.Save != "" {
		if err := j.save(ctx); err != nil {
			return fmt.Errorf("the skill was not saved: %w", err)
		}
	}
	if !j.Run {
		return nil
	}
	var err error
	j.result.Run, err = run.Run(ctx, j.ws, run.Request{
		Workflow: "ask", Document: j.after.Doc, Server: j.server, Args: j.chosenSeeds(), Consent: j.Spend, Progress: j.OnRun,
	})
	if err != nil {
		return err
	}
	return j.result.Run.Err()
}

// chosenSeeds are the values that the request set where a run would draw them at random.
func (j *job) chosenSeeds() *jsontree.Value {
	args := jsontree.NewObject()
	for _, change := range j.result.Changes {
		if node := j.after.Node(change.Node); node != nil && node.Live() && change.Kind == edit.ValueChanged {
			if in := node.Input(change.Input); in != nil && in.Link == nil && in.Control == "randomize" {
				args.Set(in.Address(), in.Value)
			}
		}
	}
	return args
}

// remember adds to the session the workflow given, if it is new there, and the edited one.
func (j *job) remember(ctx context.Context) error {
	if j.Session == "" {
		return nil
	}
	if j.before != nil && (j.current == nil || j.current.Hash() != j.before.Doc.Hash()) {
		if _, err := versions.Record(ctx, j.ws, j.Session, j.before, startAction, "As given"); err != nil {
			return err
		}
	}
	if j.result.State.EditedGraph == nil {
		return nil
	}
	version, err := versions.Record(ctx, j.ws, j.Session, j.after, editAction, j.Query)
	if err == nil {
		j.result.VersionID = version.ID
	}
	return err
}

// save keeps the workflow of a skill that it replaces as a version.
func (j *job) save(ctx context.Context) error {
	request := importer.Request{Options: importer.Options{Server: j.server}, Workflow: j.after.Doc, Name: j.Save, Preview: true}
	planned, err := importer.Import(ctx, j.ws, request)
	if err != nil {
		return err
	}
	id := planned.ID.String()
	if planned.Replaced {
		old, err := j.ws.Load(ctx, id, doc.Editor)
		if err != nil {
			return err
		}
		version, err := versions.Save(ctx, j.ws, versions.SaveRequest{Session: id, Workflow: old.Doc, Description: "Before ask replaced it"})
		if err != nil {
			return err
		}
		j.warn(fmt.Sprintf("the skill %s existed; its workflow is kept as version:%d", id, version.ID))
	} else if j.before == nil {
		request.Description = j.Query // which then describes the workflow, not a change to it
	}
	request.Preview = false
	saved, err := importer.Import(ctx, j.ws, request)
	if err == nil {
		j.result.Skill, j.result.Warnings = id, append(j.result.Warnings, saved.Warnings...)
	}
	return err
}
