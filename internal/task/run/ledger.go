package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/backend/store"
	"comfysmith/internal/base/fault"
)

// A record is a run as the ledger keeps it. Its JSON is a stored format: keys are
// added, never changed.
type record struct {
	Result `json:"result"`

	Address    string `json:"address"` // see [Place]
	Configured bool   `json:"configured,omitempty"`
	Source     string `json:"source,omitempty"` // what loads the workflow again, if anything
	OutputDir  string `json:"output_dir"`
	Prefix     string `json:"prefix,omitempty"` // of its downloaded files

	// With Args and Only, these tell a retry from another request.
	WorkflowHash string            `json:"workflow_hash,omitempty"`
	Uploads      map[string]string `json:"uploads,omitempty"` // argument to its file's content name

	Only     []string `json:"only,omitempty"`
	Priority float64  `json:"priority,omitempty"`
	Targets  []string `json:"targets,omitempty"` // the output nodes that should run

	Witness     comfy.Witness `json:"witness,omitempty"`     // picked before the last submission
	AbsentSince time.Time     `json:"absent_since,omitzero"` // when a submission was first missed on the server
	Cancelling  bool          `json:"cancelling,omitempty"`  // so that its absence is no loss
}

// end sets an outcome other than success.
func (r *record) end(state State, message, hint string) {
	r.Status, r.Error, r.Hint = state, message, hint
}

// An entry is one process's view of a row of the ledger. Every change is made
// only if the row is still as it was read, so that any number of processes can
// work on one run.
type entry struct {
	record
	store *store.Store // nil for a prompt that is not ours
	row   store.Run
	input *store.RunInput // read on demand
}

func entryOf(s *store.Store, row *store.Run) (*entry, error) {
	e := &entry{store: s, row: *row}
	if err := json.Unmarshal([]byte(row.Record), &e.record); err != nil {
		return nil, fmt.Errorf("the record of run %s: %w", row.PromptID, err)
	}
	return e, nil
}

func findEntries(ctx context.Context, s *store.Store, filter store.RunFilter) ([]*entry, error) {
	rows, err := s.Runs(ctx, filter)
	entries := make([]*entry, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		entries[i], err = entryOf(s, rows[i])
	}
	return entries, err
}

// shortestPrefix keeps a mistyped word from matching a prompt id by chance.
const shortestPrefix = 6

// findEntry looks a run up by its prompt id, its job id or the start of its
// prompt id. It returns nil if there is none.
func findEntry(ctx context.Context, s *store.Store, id string) (*entry, error) {
	if id == "" {
		return nil, fault.New(fault.InvalidArgs, "name a run by its prompt id or job id")
	}
	filters := []store.RunFilter{{PromptID: id}, {JobID: id, Limit: 2}}
	if len(id) >= shortestPrefix {
		filters = append(filters, store.RunFilter{PromptPrefix: id, Limit: 2})
	}
	for _, filter := range filters {
		switch found, err := findEntries(ctx, s, filter); {
		case err != nil:
			return nil, err
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return nil, fault.New(fault.InvalidArgs, "%q fits more than one run", id).
				WithHint("give the whole prompt id, such as %s or %s", found[0].PromptID, found[1].PromptID)
		}
	}
	return nil, nil
}

// findJob returns the run that holds a job id for a skill, or for files if skillID
// is empty. A job id taken on another route holds for everything.
func findJob(ctx context.Context, s *store.Store, jobID, skillID string) (*entry, error) {
	found, err := findEntries(ctx, s, store.RunFilter{JobID: jobID})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(found, func(e *entry) bool { return e.SkillID == skillID || e.Route != "" }); i >= 0 {
		return found[i], nil
	}
	return nil, nil
}

// update stores a change, adding the row if it is new. It returns false if someone
// else was first; the entry then holds what they stored.
func (e *entry) update(ctx context.Context, change func(*record)) (bool, error) {
	next, row := e.record, e.row
	change(&next)
	next.RunID = cmp.Or(next.JobID, next.PromptID)
	if e.store == nil {
		e.record = next
		return true, nil
	}
	text, err := json.Marshal(next)
	if err != nil {
		return false, err
	}
	row.PromptID, row.JobID, row.SkillID, row.BatchID = next.PromptID, next.JobID, next.SkillID, next.BatchID
	row.State, row.HasOutputs, row.Record = string(next.Status), len(next.Outputs) > 0, string(text)

	// What has happened on the server is written down even after Ctrl-C.
	ctx = context.WithoutCancel(ctx)
	var stored bool
	if row.ID == 0 {
		stored, err = e.store.AddRun(ctx, &row, *cmp.Or(e.input, &store.RunInput{}))
	} else {
		stored, err = e.store.UpdateRun(ctx, &row)
	}
	switch {
	case err != nil:
		return false, err
	case stored:
		e.record, e.row = next, row
		return true, nil
	}
	return false, e.reload(ctx)
}

// insist repeats a change until it is stored. The change sees what others did meanwhile.
func (e *entry) insist(ctx context.Context, change func(*record)) error {
	for {
		if stored, err := e.update(ctx, change); stored || err != nil {
			return err
		}
	}
}

// errJobTaken is the fate of a new run whose job id another caller recorded first.
var errJobTaken = fault.New(JobConflict, "the job id is taken")

func (e *entry) reload(ctx context.Context) error {
	if e.store == nil {
		return nil
	}
	if e.row.ID == 0 {
		return errJobTaken
	}
	found, err := findEntries(ctx, e.store, store.RunFilter{ID: e.row.ID})
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fault.New(fault.NotFound, "run %s was deleted from the database", e.PromptID)
	}
	e.record, e.row = found[0].record, found[0].row
	return nil
}

// sent returns the prompt and the editor document that the run sends.
func (e *entry) sent(ctx context.Context) (*store.RunInput, error) {
	if e.input == nil {
		input, err := e.store.RunInput(ctx, e.row.ID)
		if err != nil {
			return nil, err
		}
		e.input = &input
	}
	return e.input, nil
}

// lockName names the lock that is held while the run is being posted. Runs share
// 256 names, which at worst delays one by another's POST.
func (e *entry) lockName() string { return fmt.Sprintf("run-%.2s", e.PromptID) }

// CheckJobID refuses a job id that is too long.
func CheckJobID(id string) error {
	const longest = 200
	if len(id) > longest {
		return fault.New(fault.InvalidArgs, "a job id has at most %d bytes, and this one has %d", longest, len(id))
	}
	return nil
}
