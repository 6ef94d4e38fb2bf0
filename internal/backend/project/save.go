package project

import (
	"cmp"
	"os"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/safefile"
	"comfysmith/internal/workflow/doc"
)

// Contents is what [Project.Save] writes. A nil part is left as it is, except
// that a new Workflow without an Editor drops an original that it makes stale.
type Contents struct {
	Workflow *doc.Document // in API format
	Editor   *doc.Document // the original that gave Workflow
	Schema   *Schema
}

// Save creates or changes a skill under the project's lock. change is given the
// skill as it is now, or nil if there is none.
func (p *Project) Save(id ID, change func(old *Skill) (Contents, error)) error {
	if err := id.Check(); err != nil {
		return err
	}
	return p.changeData(func(data *os.Root) error {
		old, err := p.existing(id)
		if err != nil {
			return err
		}
		contents, err := change(old)
		if err != nil {
			return err
		}
		// The schema comes last: a folder without one is not listed.
		if contents.Workflow != nil {
			if err := writeWorkflow(data, id, contents); err != nil {
				return err
			}
		}
		if contents.Schema == nil {
			return nil
		}
		return writeTree(data, id.path(schemaFile), contents.Schema.Tree)
	})
}

// Rehearse is [Project.Save] without writing anything, for previews.
func (p *Project) Rehearse(id ID, change func(old *Skill) (Contents, error)) error {
	old, err := p.existing(id)
	if err == nil {
		_, err = change(old)
	}
	return err
}

// existing is [Project.Skill] with nil for a skill that is not there.
func (p *Project) existing(id ID) (*Skill, error) {
	if err := id.Check(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(p.SkillDir(id)); missing(err) {
		return nil, nil // without the cost of wording a hint
	}
	skill, err := p.Skill(id)
	if fault.Has(err, SkillNotFound) {
		return nil, nil
	}
	if fault.Has(err, fault.InvalidFormat) {
		return nil, fault.From(err).WithHint("mend the file, or remove the skill with `workflow delete %s`", id)
	}
	return skill, err
}

func writeWorkflow(data *os.Root, id ID, contents Contents) error {
	hash := contents.Workflow.Hash()
	if err := writeTree(data, id.path(workflowFile), contents.Workflow.Root); err != nil {
		return err
	}
	if contents.Editor != nil {
		return writeTree(data, id.path(editorFile), jsontree.NewObject().
			Set("version", jsontree.NewInt(editorVersion)).
			Set("prompt_hash", jsontree.NewString(hash)).
			Set("workflow", contents.Editor.Root))
	}
	if kept, err := readObject(data, id.path(editorFile)); err == nil && kept.Get("prompt_hash").Str() != hash {
		return data.Remove(id.path(editorFile))
	}
	return nil
}

// UpdateSchema changes an existing skill's schema under the project's lock.
func (p *Project) UpdateSchema(id ID, change func(*Schema) error) error {
	if _, err := p.Skill(id); err != nil {
		return err
	}
	return p.Save(id, func(old *Skill) (Contents, error) {
		if old == nil {
			return Contents{}, p.notFound(id)
		}
		return Contents{Schema: old.Schema}, change(old.Schema)
	})
}

// Delete removes a skill's folder with its history, readable or not.
func (p *Project) Delete(id ID) error {
	return p.move(id, "", func(data *os.Root) error {
		// Without its schema the skill is unlisted, should the rest be cut short.
		if info, err := data.Lstat(id.path()); err == nil && info.IsDir() {
			if err := data.Remove(id.path(schemaFile)); err != nil && !missing(err) {
				return err
			}
		}
		return data.RemoveAll(id.path())
	})
}

// Rename gives a skill another name on its server. It keeps its history and its
// place in the order.
func (p *Project) Rename(id ID, name string) error {
	renamed := ID{id.Server, name}
	if err := renamed.Check(); err != nil {
		return err
	}
	return p.move(id, name, func(data *os.Root) error {
		from, _ := data.Lstat(id.path())
		// Where letter case does not count, "a" may become "A".
		if to, err := data.Lstat(renamed.path()); err == nil && !os.SameFile(from, to) {
			return fault.New(AlreadyExists, "Skill %q already exists.", renamed)
		}
		return data.Rename(id.path(), renamed.path())
	})
}

// move runs change on an existing skill's folder, then gives its place in
// workflow_order to name, or to nobody if that is "".
func (p *Project) move(id ID, name string, change func(data *os.Root) error) error {
	if err := cmp.Or(id.Check(), p.Require()); err != nil {
		return err
	}
	return p.changeData(func(data *os.Root) error {
		if _, err := data.Lstat(id.path()); missing(err) {
			return p.notFound(id)
		}
		return p.updateConfig(func(config *Config) error {
			if server, _ := config.Server(id.Server); server != nil {
				server.replaceInOrder(id.Workflow, name)
			}
			return change(data)
		})
	})
}

func writeTree(data *os.Root, name string, tree *jsontree.Value) error {
	return safefile.WriteIn(data, name, tree.Indented(), 0o644)
}
