package httpapi

import (
	"context"

	"comfysmith/internal/task/run"
)

// An AgainRequest names a run to repeat.
type AgainRequest struct {
	ID    string `json:"id"`
	JobID string `json:"job_id,omitempty"` // of the new run
}

func (s *Server) addRunRoutes() {
	// A run's outputs are fetched even if whoever asked for it has closed the page.
	post(s, route{path: "/v1/runs/run", summary: "Check a workflow, run it and fetch its outputs", progress: run.Event{}, outlives: true},
		func(ctx context.Context, c *call, request run.Request) (*run.Result, error) {
			return run.Run(ctx, s.ws, c.follow(request))
		})
	post(s, route{path: "/v1/runs/submit", summary: "Check a workflow and queue it", outlives: true},
		func(ctx context.Context, c *call, request run.Request) (*run.Result, error) {
			return run.Submit(ctx, s.ws, c.follow(request))
		})
	post(s, route{path: "/v1/runs/again", summary: "Make a new run with an earlier one's arguments", progress: run.Event{}, outlives: true},
		func(ctx context.Context, c *call, again AgainRequest) (*run.Result, error) {
			request, err := run.Repeat(ctx, s.ws, again.ID)
			if err != nil {
				return nil, err
			}
			request.JobID = again.JobID
			return run.Run(ctx, s.ws, c.follow(request))
		})
	post(s, route{path: "/v1/runs/status", summary: "Say how a run stands, or wait for its end", progress: run.Event{}},
		func(ctx context.Context, c *call, request run.StatusRequest) (*run.Result, error) {
			request.Progress = progress[run.Event](c)
			return run.Status(ctx, s.ws, request)
		})
	task(s, route{path: "/v1/runs/validate", summary: "Check a run's arguments and workflow, and queue nothing"}, run.Validate)
	task(s, route{path: "/v1/runs/cancel", summary: "Stop one run"}, run.Cancel)
	task(s, route{path: "/v1/runs/list", summary: "List a page of runs, newest first"}, run.History)
	task(s, route{path: "/v1/runs/upload", summary: "Put a file or an earlier output into a server's input folder"}, run.Upload)
	s.add(route{
		method: "GET", path: "/v1/runs/{id}/outputs/{index}", query: []string{"size"}, produces: "*/*",
		summary: "Give a run's output file, counting from 0; a picture is shrunk to size pixels if that is given",
	}, 0, s.serveOutput)
}

// follow has a run report to the caller and ask them before it spends.
func (c *call) follow(request run.Request) run.Request {
	request.Consent, request.Progress = c.consent, progress[run.Event](c)
	return request
}
