package run

import (
	"cmp"
	"context"
	"time"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/base/jsontree"
)

// Polling starts fast and slows down. With a websocket it is only the safety net.
const (
	firstPoll       = 20 * time.Millisecond
	firstSocketPoll = 250 * time.Millisecond
	slowestPoll     = time.Second
)

// A Job is a run in the hands of one goroutine. Other jobs, in any process, may be
// following the same run.
type Job struct {
	*entry
	session  *Session
	progress func(Event) // may be nil

	events    <-chan comfy.Event // nil unless this job posted the prompt
	prompt    *jsontree.Value    // likewise
	sends     int
	position  *int
	announced Event // the last word on its place in the queue
	nodesDone int
}

// Result returns what is known now.
func (j *Job) Result() *Result {
	result := j.record.Result
	switch result.Status {
	case Queued:
		result.Position = j.position
	case Prepared:
		result.Hint = "it never reached the server; `status " + j.PromptID + " --wait` sends it"
	}
	return &result
}

// Send posts the run once, if it is known not to be on the server. [Job.Wait] deals
// with a reply that does not come.
func (j *Job) Send(ctx context.Context) error {
	if j.Status != Prepared {
		return nil
	}
	return j.send(ctx)
}

// Submit returns when the server has the run, or the run has ended.
func (j *Job) Submit(ctx context.Context) error {
	return j.follow(ctx, func() bool { return j.Status != Prepared && j.Status != Submitting })
}

// Wait returns when the run has ended, whatever its outcome, and downloads nothing.
// A server that stays silent ends it as [Lost].
func (j *Job) Wait(ctx context.Context) error {
	defer func() { j.session.unwatch(j.PromptID) }()
	if j.announced.Event == "" {
		j.announce()
	}
	return j.follow(ctx, func() bool { return j.Status.Ended() })
}

func (j *Job) follow(ctx context.Context, enough func() bool) error {
	pause, answered := time.Duration(0), time.Now()
	for !enough() {
		if j.Status == Prepared {
			if err := j.send(ctx); err != nil {
				return err
			}
			answered = time.Now()
			continue
		}
		if j.events != nil && j.Status != Submitting && j.session.currentSocket() != nil {
			pause = max(pause, firstSocketPoll)
		}
		finished := j.relay(ctx, pause)
		pause = min(max(pause*3/2, firstPoll), slowestPoll)
		var err error
		if finished {
			finished, err = j.readHistory(ctx)
		}
		if !finished {
			err = j.look(ctx)
			j.announce()
		}
		if err == nil {
			answered = time.Now()
		} else if err := j.endure(ctx, err, time.Since(answered)); err != nil {
			return err
		}
	}
	return nil
}

// endure bears with a failed look until the server has been silent for too long.
// A refused connection says more than a gateway's error or a dropped one.
func (j *Job) endure(ctx context.Context, err error, silence time.Duration) error {
	patience := 2 * Grace()
	if comfy.Down(err) {
		patience = Grace() / 4
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case silence < patience:
		return nil
	case comfy.Unreachable(err):
		return j.lose(ctx, silentServer)
	}
	return err
}

func (j *Job) watch() { j.events = j.session.watch(j.PromptID) }

// relay passes on the websocket's events for a while. It returns early, with true,
// if one says that the run is in history.
func (j *Job) relay(ctx context.Context, duration time.Duration) bool {
	over := time.NewTimer(duration)
	defer over.Stop()
	for {
		select {
		case event := <-j.events:
			if event.Finished() {
				return true
			}
			j.translate(event)
		case <-over.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func (j *Job) translate(from comfy.Event) {
	event := Event{Node: from.Data.Get("node").Text(), NodesDone: j.nodesDone, NodesTotal: j.prompt.Len()}
	switch from.Type {
	case "execution_start":
		event.Event, j.announced = EventStarted, Event{Event: EventRunning}
	case "execution_cached":
		event.Event, event.Nodes = EventCached, from.Data.Get("nodes").Strings()
		if j.nodesDone += len(event.Nodes); len(event.Nodes) == 0 {
			return
		}
	case "executing":
		event.Event = EventNodeExecuting
		j.nodesDone = min(j.nodesDone+1, event.NodesTotal) // a node may expand into more
	case "progress":
		event.Event, event.Value, event.Max = EventProgress, from.Data.Get("value"), from.Data.Get("max")
		event.NodesDone = max(j.nodesDone-1, 0)
	case "executed":
		event.Event, event.Outputs = EventNodeCompleted, from.Data.Get("output")
	default:
		return
	}
	node := j.prompt.Get(cmp.Or(from.Data.Get("display_node").Text(), event.Node))
	event.NodeDisplay = cmp.Or(node.Get("_meta").Get("title").Str(), node.Get("class_type").Str(), event.Node)
	j.emit(event)
}

// announce reports the run's place in the queue when it has changed.
func (j *Job) announce() {
	if j.Status != Queued && j.Status != Running || j.announced.Event == EventRunning {
		return
	}
	before, now := j.announced, Event{Event: string(j.Status), Position: j.position}
	if now.Event != before.Event || now.Position != nil && (before.Position == nil || *before.Position != *now.Position) {
		j.announced = now
		j.emit(now)
	}
}

func (j *Job) warn(message string) { j.emit(Event{Event: EventWarning, Message: message}) }

func (j *Job) emit(event Event) {
	if j.progress != nil {
		event.PromptID = j.PromptID
		j.progress(event)
	}
}
