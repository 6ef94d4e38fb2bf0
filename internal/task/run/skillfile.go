package run

import (
	"cmp"

	"comfysmith/internal/backend/project"
	"comfysmith/internal/base/jsontree"
)

// stateKey holds a history file's exact state. Its "status" keeps to the four words
// that comfyui-skill knows.
const stateKey = "state"

// writeHistoryFile mirrors a skill's run into its history folder. The ledger has
// the run whether or not that works, so a failure is only a warning.
func (j *Job) writeHistoryFile() {
	if j.SkillID == "" || j.BatchID != "" || j.row.ID == 0 {
		return
	}
	id, err := project.ParseID(j.SkillID, "")
	if err != nil {
		return
	}
	skill, err := project.At(j.row.Project).Skill(id)
	if err != nil {
		return // deleted or renamed since
	}
	file := fileOfResult(&j.record.Result)
	if before := skill.Record(file.RunID); before != nil {
		if before.PromptID == file.PromptID && before.Stored.Get(stateKey).Str() == string(j.Status) && before.Outputs.Equal(file.Outputs) {
			return
		}
	}
	if err := skill.SaveRecord(*file); err != nil {
		j.warn("the skill's history was not written: " + err.Error())
	}
}

func fileOfResult(result *Result) *project.Record {
	status := Submitted
	switch result.Status {
	case Success, Interrupted:
		status = result.Status
	case Cancelled:
		status = Interrupted
	case Failed, Partial, Rejected, Lost:
		status = Failed
	}
	whole, _ := jsontree.From(result) // it was read from JSON or stored as JSON
	more := jsontree.NewObject().Set(stateKey, whole.Get("status"))
	for _, key := range []string{"seeds", "texts"} {
		if whole.Get(key).Len() > 0 {
			more.Set(key, whole.Get(key))
		}
	}
	return &project.Record{
		RunID: result.RunID, JobID: result.JobID, PromptID: result.PromptID, ServerID: result.ServerID, WorkflowID: result.WorkflowID,
		Status: string(status), Timestamp: project.Timestamp(result.Timestamp), DurationMS: result.DurationMS,
		Args: cmp.Or(result.Args, jsontree.NewObject()), Outputs: whole.Get("outputs"), Error: result.Error, Stored: more,
	}
}

func resultOfFile(skill *project.Skill, file *project.Record) Result {
	result := Result{
		Status: State(cmp.Or(file.Stored.Get(stateKey).Str(), file.Status)), PromptID: file.PromptID, Error: file.Error,
		ServerID: skill.ID.Server, WorkflowID: skill.ID.Workflow, SkillID: skill.ID.String(),
		Timestamp: file.Time(), DurationMS: file.DurationMS, Args: file.Args, Seeds: file.Stored.Get("seeds"),
	}
	if !result.Status.Ended() {
		result.Status = Queued
	}
	_ = file.Outputs.Into(&result.Outputs) // a list of another shape counts as none
	return result
}
