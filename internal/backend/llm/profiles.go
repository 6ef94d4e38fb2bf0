package llm

import (
	"cmp"
	_ "embed" // the shipped profiles
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"comfysmith/internal/backend/home"
	"comfysmith/internal/base/fault"
)

//go:embed profiles.toml
var shippedProfiles string

const (
	profilesFile   = "profiles.toml"
	defaultProfile = "default"
)

// A profile gives stages their models. It holds no address and no key.
type profile map[Stage]choice

// choose returns the stage's own model, else that of the stage most like it.
func (p profile) choose(stage Stage) choice {
	if stage == Find {
		return cmp.Or(p[Find], p[Classify], p[Implement])
	}
	return cmp.Or(p[stage], p[Implement])
}

// readProfiles returns the shipped profiles, overlaid by the user's and then the project's.
func readProfiles(dir string) (map[string]profile, error) {
	all, err := parseProfiles(shippedProfiles)
	if err != nil {
		return nil, err
	}
	folders := []string{cmp.Or(dir, ".")}
	if settings, err := home.Settings(); err == nil {
		folders = slices.Insert(folders, 0, settings)
	}
	for _, folder := range folders {
		own, err := readProfileFile(filepath.Join(folder, profilesFile))
		if err != nil {
			return nil, err
		}
		maps.Copy(all, own)
	}
	return all, nil
}

func readProfileFile(path string) (map[string]profile, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	all, err := parseProfiles(text)
	if err != nil {
		return nil, fault.New(BadSettings, "%s: %w", path, err).WithHint("%s", fault.From(err).Hint)
	}
	return all, nil
}

// findProfile resolves NAME, @vibecomfy-executor:NAME, or a TOML file that holds
// one profile or a default one.
func findProfile(name string, known map[string]profile) (profile, error) {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		own, err := readProfileFile(name)
		if err != nil {
			return nil, err
		}
		for key, p := range own {
			if key == defaultProfile || len(own) == 1 {
				return p, nil
			}
		}
		return nil, fault.New(BadSettings, "%s must exist and hold one profile, or one named default", name)
	}
	name = strings.TrimPrefix(name, "@vibecomfy-executor:")
	if p, ok := known[name]; ok {
		return p, nil
	}
	if name == defaultProfile {
		return known[providerDeepSeek], nil
	}
	return nil, fault.New(BadSettings, "there is no profile %q", name).
		WithHint("the profiles are %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
}

// parseProfiles reads [profiles.NAME] tables. Stage keys at the top are the default profile.
func parseProfiles(text string) (map[string]profile, error) {
	var top map[string]any
	if err := toml.Unmarshal([]byte(text), &top); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	tables, ok := top["profiles"].(map[string]any)
	if ok {
		delete(top, "profiles")
	} else {
		tables = map[string]any{}
	}
	if len(top) > 0 {
		tables[defaultProfile] = top
	}
	all := map[string]profile{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		stages, _ := tables[name].(map[string]any)
		p, err := parseProfile(stages)
		if err != nil {
			return nil, fmt.Errorf("profile %q: %w", name, err)
		}
		all[name] = p
	}
	return all, nil
}

func parseProfile(stages map[string]any) (profile, error) {
	p := profile{}
	for _, key := range slices.Sorted(maps.Keys(stages)) {
		stage := Stage(strings.ToLower(key))
		if !slices.Contains(Stages(), stage) {
			return nil, fault.New(BadSettings, "there is no stage %q", key).WithHint("the stages are %v", Stages())
		}
		text, _ := stages[key].(string)
		if table, ok := stages[key].(map[string]any); ok {
			var parts []string
			for _, field := range []string{"agent", "model", "effort"} {
				if part, _ := table[field].(string); part != "" {
					parts = append(parts, part)
				}
			}
			text = strings.Join(parts, ":")
		}
		c, err := parseChoice(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		p[stage] = c
	}
	if _, ok := p[Implement]; !ok {
		return nil, errors.New("it needs a model for implement, which the stages left out use too")
	}
	return p, nil
}
