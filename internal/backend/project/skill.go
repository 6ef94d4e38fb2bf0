package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/suggest"
	"comfysmith/internal/workflow/doc"
)

const (
	workflowFile  = "workflow.json"
	schemaFile    = "schema.json"
	editorFile    = "editor.json"
	editorVersion = 1
)

// A Skill is a saved workflow with its schema. The workflow is read on demand.
type Skill struct {
	ID     ID
	Schema *Schema

	project *Project
}

// Skill reads a skill, or returns a [SkillNotFound] fault. A folder with only a
// workflow is a skill without parameters.
func (p *Project) Skill(id ID) (*Skill, error) {
	if err := id.Check(); err != nil {
		return nil, err
	}
	data, err := p.data()
	if missing(err) {
		return nil, p.notFound(id)
	}
	if err != nil {
		return nil, err
	}
	defer data.Close()
	tree, err := readObject(data, id.path(schemaFile))
	if missing(err) {
		if _, err := data.Stat(id.path(workflowFile)); err != nil {
			return nil, p.notFound(id)
		}
		return &Skill{id, NewSchema(), p}, nil
	}
	if err != nil {
		return nil, err
	}
	return &Skill{id, &Schema{tree}, p}, nil
}

func (p *Project) notFound(id ID) error {
	skills, _, _ := p.Skills(id.Server) // only for the hint
	var names []string
	for _, skill := range skills {
		names = append(names, skill.ID.Workflow)
	}
	hint := "`list` shows the skills"
	if near := suggest.Closest(id.Workflow, names, 1); len(near) > 0 {
		hint = fmt.Sprintf("did you mean %q?", ID{id.Server, near[0]})
	}
	return fault.New(SkillNotFound, "Skill %q not found.", id).WithHint("%s", hint)
}

// Skills returns a server's skills by name. One that cannot be read does not
// hide the others: its error is in unreadable.
func (p *Project) Skills(server string) (skills []*Skill, unreadable []error, err error) {
	if !plainName(server) {
		return nil, nil, fault.New(InvalidPath, "%q is not a server's id", server)
	}
	data, err := p.data()
	if missing(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer data.Close()
	entries, err := fs.ReadDir(data.FS(), server)
	if err != nil && !missing(err) {
		return nil, nil, err
	}
	trees, errs := make([]*jsontree.Value, len(entries)), make([]error, len(entries))
	var reading sync.WaitGroup
	const share = 32 // skills that are worth a goroutine
	for first := 0; first < len(entries); first += share {
		reading.Go(func() {
			for i := first; i < min(first+share, len(entries)); i++ {
				if id := (ID{server, entries[i].Name()}); !entries[i].Type().IsRegular() && id.Check() == nil {
					trees[i], errs[i] = readObject(data, id.path(schemaFile))
				}
			}
		})
	}
	reading.Wait()
	for i, entry := range entries {
		if trees[i] != nil {
			skills = append(skills, &Skill{ID{server, entry.Name()}, &Schema{trees[i]}, p})
		} else if errs[i] != nil && !missing(errs[i]) {
			unreadable = append(unreadable, errs[i])
		}
	}
	return skills, unreadable, nil
}

// ServerFolders returns the ids that have a folder in data/, configured or not.
func (p *Project) ServerFolders() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(p.Dir, dataFolder))
	if err != nil && !missing(err) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && plainName(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// SkillDir returns the folder that a skill has, or would have.
func (p *Project) SkillDir(id ID) string { return filepath.Join(p.Dir, dataFolder, id.path()) }

// Dir returns the skill's folder.
func (s *Skill) Dir() string { return s.project.SkillDir(s.ID) }

// Workflow reads workflow.json, which is what runs.
func (s *Skill) Workflow() (*doc.Document, error) {
	tree, err := s.read(workflowFile)
	if missing(err) {
		return nil, fault.New(SkillNotFound, "Skill %q has no %s.", s.ID, workflowFile).WithHint("import it again")
	}
	if err != nil {
		return nil, err
	}
	workflow, err := doc.From(tree)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(s.Dir(), workflowFile), err)
	}
	return workflow, nil
}

// Editor returns the editor's document that gave this prompt, which came from
// [Skill.Workflow]. It is nil if there was none, or the prompt has changed since.
func (s *Skill) Editor(prompt *doc.Document) *doc.Document {
	tree, _ := s.read(editorFile) // the skill works without it
	if version, _ := tree.Get("version").Int(); version != editorVersion || tree.Get("prompt_hash").Str() != prompt.Hash() {
		return nil
	}
	editor, _ := doc.From(tree.Get("workflow"))
	return editor
}

func (s *Skill) read(file ...string) (*jsontree.Value, error) {
	data, err := s.project.data()
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return readObject(data, s.ID.path(file...))
}
