package httpapi

import (
	"context"

	"comfysmith/internal/task/ask"
	"comfysmith/internal/task/debug"
	"comfysmith/internal/task/inspect"
	"comfysmith/internal/task/research"
	"comfysmith/internal/task/versions"
)

func (s *Server) addWorkflowRoutes() {
	task(s, route{path: "/v1/workflows/convert", summary: "Give a workflow in the editor's format or the API's"}, inspect.Convert)
	task(s, route{path: "/v1/workflows/show", summary: "Give a workflow's text view and parameters"}, inspect.Show)
	task(s, route{path: "/v1/workflows/graph", summary: "Give a workflow's flat graph and its problems"}, inspect.Outline)
	task(s, route{path: "/v1/workflows/check", summary: "Give ComfyUI's verdict and every problem, and queue nothing"}, inspect.Check)
	task(s, route{path: "/v1/workflows/edit", summary: "Apply operations through the gate"}, inspect.Edit)
	post(s, route{path: "/v1/workflows/debug", summary: "Repair a workflow", progress: ""},
		func(ctx context.Context, c *call, request debug.Request) (*debug.Result, error) {
			request.Spend, request.Progress = c.consent, progress[string](c)
			return debug.Debug(ctx, s.ws, request)
		})
	post(s, route{path: "/v1/ask", summary: "Answer a question about a workflow, or change it as asked", progress: ask.Event{}},
		func(ctx context.Context, c *call, request ask.Request) (*ask.Result, error) {
			request.Spend, request.OnEvent = c.consent, progress[ask.Event](c)
			return ask.Ask(ctx, s.ws, request)
		})

	task(s, route{path: "/v1/versions/list", summary: "List stored versions, newest first"}, versions.List)
	task(s, route{path: "/v1/versions/show", summary: "Give a version with its workflow"}, versions.Show)
	task(s, route{path: "/v1/versions/save", summary: "Store a workflow as a version"}, versions.Save)
	task(s, route{path: "/v1/versions/diff", summary: "List the changes between two versions"}, versions.Diff)
	task(s, route{path: "/v1/versions/restore", summary: "Make an earlier version the current one"}, versions.Restore)

	task(s, route{path: "/v1/research", summary: "Find passages that bear on a question"}, research.Search)
}
