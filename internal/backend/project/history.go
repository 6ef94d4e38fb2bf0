package project

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"comfysmith/internal/base/jsontree"
)

const historyFolder = "history"

// A Record is one file of a skill's history, in comfyui-skill's format. One that
// its dashboard wrote is read into the same fields.
type Record struct {
	RunID      string          `json:"run_id"` // the job id, else the prompt id
	JobID      string          `json:"job_id"`
	PromptID   string          `json:"prompt_id"`
	ServerID   string          `json:"server_id"`
	WorkflowID string          `json:"workflow_id"`
	Status     string          `json:"status"`
	Timestamp  string          `json:"timestamp"` // see [Timestamp]
	DurationMS int             `json:"duration_ms"`
	Args       *jsontree.Value `json:"args"`
	Outputs    *jsontree.Value `json:"outputs,omitempty"`
	Error      string          `json:"error,omitempty"`

	// Stored is the file as it was read. When saving, it holds further keys.
	Stored *jsontree.Value `json:"-"`
}

// Timestamp writes a moment as history files have it.
func Timestamp(moment time.Time) string {
	return moment.UTC().Format("2006-01-02T15:04:05.000000-07:00")
}

// Time returns the record's moment, or the zero time if it has none.
func (r *Record) Time() time.Time { return parseTime(r.Timestamp) }

func parseTime(text string) time.Time {
	moment, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		moment, _ = time.Parse("2006-01-02T15:04:05.999999999", text)
	}
	return moment
}

// History returns the skill's records, newest first, without damaged files.
func (s *Skill) History() ([]*Record, error) {
	data, err := s.project.data()
	if err != nil {
		return nil, err
	}
	defer data.Close()
	entries, err := fs.ReadDir(data.FS(), filepath.ToSlash(s.ID.path(historyFolder)))
	if err != nil && !missing(err) {
		return nil, err
	}
	records := []*Record{}
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if tree, err := readObject(data, s.ID.path(historyFolder, entry.Name())); err == nil {
				records = append(records, s.readRecord(stem, tree))
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *Record) int { return b.Time().Compare(a.Time()) })
	return records, nil
}

// Record returns the record with exactly this run id, or nil.
func (s *Skill) Record(runID string) *Record {
	tree, err := s.read(historyFolder, recordFile(runID))
	if err != nil {
		return nil
	}
	return s.readRecord(runID, tree)
}

// SaveRecord writes or replaces a record. Any run id is safe.
func (s *Skill) SaveRecord(record Record) error {
	record.RunID = cmp.Or(record.RunID, record.JobID, record.PromptID)
	record.ServerID, record.WorkflowID = s.ID.Server, s.ID.Workflow
	record.Args = cmp.Or(record.Args, jsontree.NewObject())
	tree, err := jsontree.From(record)
	if err != nil {
		return err
	}
	for key, value := range record.Stored.Members() {
		if tree.Get(key) == nil {
			tree.Set(key, value)
		}
	}
	data, err := s.project.data()
	if err != nil {
		return err
	}
	defer data.Close()
	if _, err := data.Stat(s.ID.path()); err != nil {
		return err // a skill deleted during its run does not come back as a folder
	}
	return writeTree(data, s.ID.path(historyFolder, recordFile(record.RunID)), tree)
}

// recordFile names a record's file after its id, or after the id's hash where
// the id cannot be a file's name.
func recordFile(runID string) string {
	if plainName(runID) {
		return runID + ".json"
	}
	return fmt.Sprintf("%x.json", sha256.Sum256([]byte(runID)))
}

func (s *Skill) readRecord(stem string, tree *jsontree.Value) *Record {
	text := func(key string) string { return tree.Get(key).Text() }
	duration, timed := tree.Get("duration_ms").Float()
	if began, ended := parseTime(text("started_at")), parseTime(text("finished_at")); !timed && !began.IsZero() && ended.After(began) {
		duration = float64(ended.Sub(began).Milliseconds())
	}
	return &Record{
		RunID:      cmp.Or(text("run_id"), stem),
		JobID:      text("job_id"),
		PromptID:   text("prompt_id"),
		ServerID:   s.ID.Server,
		WorkflowID: s.ID.Workflow,
		Status:     text("status"),
		Timestamp:  cmp.Or(text("timestamp"), text("created_at"), text("started_at")),
		DurationMS: int(duration),
		Args:       cmp.Or(tree.Get("args"), tree.Get("raw_args"), tree.Get("resolved_args"), jsontree.NewObject()),
		Outputs:    cmp.Or(tree.Get("outputs"), dashboardOutputs(tree.Get("result").Get("images"))),
		Error:      cmp.Or(text("error"), tree.Get("error").Get("message").Text()),
		Stored:     tree,
	}
}

// dashboardOutputs turns the dashboard's list of saved pictures into outputs.
func dashboardOutputs(images *jsontree.Value) *jsontree.Value {
	if images.Len() == 0 {
		return nil
	}
	outputs := jsontree.NewArray()
	for _, image := range images.Items() {
		if path := image.Str(); path != "" {
			image = jsontree.NewObject().
				Set("filename", jsontree.NewString(path[strings.LastIndexAny(path, `/\`)+1:])).
				Set("subfolder", jsontree.NewString("")).
				Set("type", jsontree.NewString("output")).
				Set("media_type", jsontree.NewString("image")).
				Set("local_path", image)
		}
		outputs.Append(image)
	}
	return outputs
}
