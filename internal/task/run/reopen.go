package run

import (
	"context"
	"slices"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/backend/project"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/task/workspace"
)

// recordOn begins the record of a run on a server.
func recordOn(server *project.Server) record {
	return record{Result: Result{ServerID: server.ID}, Address: server.PublicURL(), Configured: server.Configured, OutputDir: server.OutputDir}
}

// reopen connects a recorded run with the server that took it, whichever one the
// workspace would choose.
func reopen(ctx context.Context, ws *workspace.Workspace, e *entry, progress func(Event)) (*Job, error) {
	session, err := Connect(ws, e.server(ws))
	if err != nil {
		return nil, err
	}
	if ws.URL != "" && (!e.Status.Ended() || e.Status == Lost) {
		// Tunnels change their address. The new one counts if it proves to be the same server.
		named, err := Connect(ws, ws.Project().Unconfigured(e.ServerID, ws.URL))
		if err == nil && named.client != session.client && e.isOn(ctx, named.client) {
			session = named
		}
	}
	return &Job{entry: e, session: session, progress: progress}, nil
}

// server finds the run's server again. Credentials are not in the ledger: they
// come from the project that the run was made in, or from the workspace.
func (e *entry) server(ws *workspace.Workspace) *project.Server {
	current, err := ws.ResolveServer("")
	if err == nil && current.PublicURL() == e.Address && (ws.URL != "" || !e.Configured) {
		return current
	}
	if config, err := project.At(e.row.Project).Config(); err == nil && e.Configured {
		if server, err := config.Server(e.ServerID); err == nil {
			return server
		}
	}
	return ws.Project().Unconfigured(e.ServerID, e.Address)
}

func (e *entry) isOn(ctx context.Context, client *comfy.Client) bool {
	if queue, _ := client.Queue(ctx); queue == nil || slices.Contains(slices.Concat(queue.Running, queue.Pending), e.PromptID) {
		return queue != nil
	}
	outcome, _ := client.History(ctx, e.PromptID)
	remembers, _ := client.Remembers(ctx, e.Witness)
	return outcome != nil || remembers
}

// recorded is [findEntry] for a run that must be in the ledger.
func recorded(ctx context.Context, ws *workspace.Workspace, id string) (*entry, error) {
	s, err := ws.Store(ctx)
	if err != nil {
		return nil, err
	}
	e, err := findEntry(ctx, s, id)
	if e == nil && err == nil {
		return nil, fault.New(fault.NotFound, "no run has the id %q", id).WithHint("`history list` shows the runs")
	}
	return e, err
}
