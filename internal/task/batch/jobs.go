package batch

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"comfysmith/internal/backend/store"
	"comfysmith/internal/task/run"
)

// A laneJob asks some process to work one lane for one term.
type laneJob struct {
	Batch  int64  `json:"batch"`
	Server string `json:"server"`
	Term   int    `json:"term"`
}

// Kind names the job in River's table.
func (laneJob) Kind() string { return "comfysmith_lane" }

// riverClient is what both databases' clients have in common.
type riverClient interface {
	Start(context.Context) error
	StopAndCancel(context.Context) error
	Queues() *river.QueueBundle
}

// jobs hands lanes to the processes that work on a batch. Each batch has a queue of
// its own, so that `batch run` takes no part in other people's.
type jobs struct {
	client riverClient
	insert func(context.Context, []river.InsertManyParams) error

	mu      sync.Mutex
	started bool
}

func openJobs(ctx context.Context, db *store.Store, log *slog.Logger, work func(laneJob)) (*jobs, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[laneJob]) error {
		work(job.Args)
		return nil
	}))
	config := &river.Config{
		Workers: workers, Logger: slog.New(warnings{log.Handler()}),
		// A lane lasts as long as its batch, and its lease replaces it within seconds.
		// River's defaults would end it after a minute and replace it after an hour.
		// With no limit at all, it would never clear away the jobs of a dead process.
		JobTimeout: 30 * 24 * time.Hour, MaxAttempts: 1,
		FetchCooldown: river.FetchCooldownMin,
	}
	unlock, err := db.Lock(ctx, "river")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if db.Pool != nil {
		return openWith(ctx, riverpgxv5.New(db.Pool), config)
	}
	return openWith(ctx, riversqlite.New(db.DB), config)
}

func openWith[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], config *river.Config) (*jobs, error) {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: config.Logger})
	if err == nil {
		_, err = migrator.Migrate(context.WithoutCancel(ctx), rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("preparing River's tables: %w", err)
	}
	// River sets a client up to work only if it has a queue from the first.
	config.Queues = map[string]river.QueueConfig{"comfysmith": {MaxWorkers: 1, FetchPollInterval: time.Hour}}
	client, err := river.NewClient(driver, config)
	return &jobs{client: client, insert: func(ctx context.Context, jobs []river.InsertManyParams) error {
		_, err := client.InsertMany(ctx, jobs)
		return err
	}}, err
}

func queueOf(batch int64) string { return fmt.Sprintf("batch_%d", batch) }

// add offers lanes to whoever listens to their batch.
func (j *jobs) add(ctx context.Context, lanes []laneJob) error {
	if len(lanes) == 0 {
		return nil
	}
	var params []river.InsertManyParams
	for _, lane := range lanes {
		params = append(params, river.InsertManyParams{Args: lane, InsertOpts: &river.InsertOpts{Queue: queueOf(lane.Batch)}})
	}
	return j.insert(ctx, params)
}

// listen takes a batch's jobs until leave is called.
func (j *jobs) listen(b *stored) (leave func(), err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.started {
		if err := j.client.Start(context.Background()); err != nil {
			return nil, err
		}
		j.started = true
	}
	// A lane's next term can begin before its last has wound up.
	config := river.QueueConfig{MaxWorkers: min(2*len(b.Servers), river.QueueNumWorkersMax), FetchPollInterval: heartbeat()}
	leave = func() {
		ctx, stop := context.WithTimeout(context.Background(), run.Grace())
		defer stop()
		_ = j.client.Queues().Remove(ctx, queueOf(b.Serial)) // its jobs find nothing to do
	}
	if err := j.client.Queues().Add(queueOf(b.Serial), config); err != nil {
		leave() // River keeps a queue that failed to start, and would refuse the next try
		return nil, err
	}
	return leave, nil
}

func (j *jobs) stop() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.started {
		return nil
	}
	ctx, stop := context.WithTimeout(context.Background(), run.Grace())
	defer stop()
	return j.client.StopAndCancel(ctx)
}

// warnings keeps River's routine out of the log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
