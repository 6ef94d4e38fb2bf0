package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/debug"
	"comfysmith/internal/task/importer"
	"comfysmith/internal/task/inspect"
	"comfysmith/internal/task/run"
	"comfysmith/internal/task/skills"
	"comfysmith/internal/task/versions"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/edit"
)

func (s *Server) addWorkflowTools() {
	add(s, tool{name: "show", about: "Read a workflow: a line for each node, where model<-4.0 is a link from output 0 of node 4, and the parameters that run takes."}, showTool)
	add(s, tool{name: "check", about: "Give ComfyUI's verdict on a workflow and all its problems, in milliseconds. Queues nothing. With args, checks that run."}, checkTool)
	add(s, tool{name: "debug", effect: replaces, online: true, about: `Repair a workflow. status is valid, fixed or needs_input; "workflow" names the result for your next call. ` +
		`Settle the questions by calling again on that with answers, or with edit. Ask the person before you choose another model file or picture for them.`}, debugTool)
	add(s, tool{name: "edit", effect: replaces, about: `Change a workflow. The ops apply together, and are refused if they add a problem. The original stays as it is; "workflow" names the result for your next call. ` +
		edit.Examples}, editTool)
	add(s, tool{name: "import", effect: replaces, about: "Save a workflow or a template as a skill, to run by its id from then on. The other tools take a file or a picture without this."}, importTool)
}

// named is the argument of every tool that works on a workflow.
type named struct {
	Workflow string `json:"workflow" jsonschema_description:"Skill id, version:N, or path of a JSON file or of a picture that ComfyUI made"`
}

// filtered is the argument with which a long list is narrowed.
type filtered struct {
	Filter string `json:"filter,omitempty" jsonschema_description:"Only entries that contain this text"`
}

func (f filtered) rejects(entry string) bool {
	return !strings.Contains(strings.ToLower(entry), strings.ToLower(f.Filter))
}

type saved struct {
	Output string `json:"output,omitempty" jsonschema_description:"Also write the result to this .json file"`
}

type showArguments struct {
	named
	filtered
}

func showTool(ctx context.Context, c *call, a showArguments) (any, error) {
	shown, err := inspect.Show(ctx, c.ws, inspect.Request{File: a.Workflow})
	if err != nil {
		return nil, err
	}
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(shown.Text), "\n"), a.rejects)
	return struct {
		Text []string `json:"text"`
		*inspect.Shown
	}{lines, shown}, nil
}

type checkArguments struct {
	named
	Args *jsontree.Value `json:"args,omitempty" jsonschema_description:"As for run"`
}

func checkTool(ctx context.Context, c *call, a checkArguments) (any, error) {
	if a.Args != nil {
		return run.Validate(ctx, c.ws, run.Request{Workflow: a.Workflow, Args: a.Args})
	}
	return inspect.Check(ctx, c.ws, inspect.Request{File: a.Workflow})
}

type editArguments struct {
	named
	Ops []*jsontree.Value `json:"ops"`
	saved
}

func editTool(ctx context.Context, c *call, a editArguments) (any, error) {
	ops, err := edit.ParseOps(jsontree.NewArray(a.Ops...).Bytes())
	if err != nil {
		return nil, err
	}
	edited, err := inspect.Edit(ctx, c.ws, inspect.EditRequest{Request: inspect.Request{File: a.Workflow}, Ops: ops, Output: a.Output})
	if err != nil {
		return nil, err
	}
	reply := struct {
		Workflow string `json:"workflow"`
		*inspect.Edited
		Next string `json:"next,omitempty"`
	}{Workflow: a.Workflow, Edited: edited}
	if !edited.OK {
		reply.Next = `nothing was changed: mend what "introduced" lists and send all the ops again; node gives a class's inputs`
		return reply, nil
	}
	session := strings.TrimSuffix(filepath.Base(a.Workflow), filepath.Ext(a.Workflow))
	version, err := versions.Save(ctx, c.ws, versions.SaveRequest{Session: session, Workflow: edited.Workflow, Description: "Edited by an agent"})
	if err != nil {
		return nil, err
	}
	reply.Workflow = cmp.Or(a.Output, versionRef(version.ID))
	return reply, nil
}

func versionRef(id int64) string { return fmt.Sprint("version:", id) }

type debugArguments struct {
	named
	Answers *jsontree.Value `json:"answers,omitempty" jsonschema_description:"A question's id to an option's value, or to any value if it accepts one. A local picture is uploaded"`
	saved
}

func debugTool(ctx context.Context, c *call, a debugArguments) (any, error) {
	request := debug.Request{File: a.Workflow, Answers: map[string]string{}, Output: a.Output, Progress: c.say}
	for id, answer := range a.Answers.Members() {
		request.Answers[id] = answer.Text()
	}
	result, err := debug.Debug(ctx, c.ws, request)
	if err != nil {
		return nil, err
	}
	ref := a.Workflow
	if result.Versions != nil {
		ref = versionRef(result.Versions.After)
	}
	return struct {
		Workflow string `json:"workflow"`
		*debug.Result
	}{cmp.Or(a.Output, ref), result}, nil
}

type importArguments struct {
	Workflow    string `json:"workflow,omitempty" jsonschema_description:"version:N, or path of a JSON file or of a picture that ComfyUI made"`
	Template    string `json:"template,omitempty" jsonschema_description:"An id from templates, in place of workflow"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty" jsonschema_description:"When to use the skill"`
	Replace     bool   `json:"replace,omitempty" jsonschema_description:"Replace the workflow of a skill of this name"`
}

func importTool(ctx context.Context, c *call, a importArguments) (any, error) {
	request := importer.Request{File: a.Workflow, Template: a.Template, Name: a.Name, Description: a.Description}
	request.NoOverwrite, request.CheckDeps = !a.Replace, true
	if strings.HasPrefix(a.Workflow, "version:") {
		loaded, err := c.ws.Load(ctx, a.Workflow, doc.Editor)
		if err != nil {
			return nil, err
		}
		request.File, request.Workflow = "", loaded.Doc
	}
	result, err := importer.Import(ctx, c.ws, request)
	if err != nil {
		return nil, err
	}
	detail, err := skills.Info(ctx, c.ws, skills.Request{ID: result.ID.String()})
	if err != nil {
		return nil, err
	}
	result.Parameters = detail.Parameters
	return struct {
		Workflow string `json:"workflow"`
		*importer.Result
	}{result.ID.String(), result}, nil
}
