package llm

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"comfysmith/internal/backend/home"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/safefile"
)

// Settings describe the models in force. They hold no key.
type Settings struct {
	File      string             `json:"file"`   // where [Save] writes
	Stages    map[Stage]string   `json:"stages"` // empty if there is no model
	Model     string             `json:"model,omitempty"`
	Profile   string             `json:"profile,omitempty"`
	Embedding string             `json:"embedding_model,omitempty"`
	Profiles  []string           `json:"profiles"`
	Providers []ProviderSettings `json:"providers"`
	Problem   *fault.Error       `json:"problem,omitempty"` // why the settings cannot be used
}

// ProviderSettings say how a provider would be reached.
type ProviderSettings struct {
	Name    string `json:"name"`
	BaseURL string `json:"base_url"`
	HasKey  bool   `json:"has_key"`
	Source  string `json:"source,omitempty"` // the environment or a file; empty if it is not configured
}

// Describe reports the settings, broken ones too.
func Describe(options Options) Settings {
	settings := Settings{Stages: map[Stage]string{}, Profiles: []string{}, Providers: []ProviderSettings{}}
	settings.File, _ = settingsFile() // without a home folder nothing can be saved
	r, err := newResolver(options)
	if r != nil {
		settings.Model, settings.Profile = r.sources.first(modelVariable), r.sources.first(profileVariable)
		settings.Embedding = r.sources.first(embeddingVariable)
		settings.Profiles = slices.Sorted(maps.Keys(r.profiles))
		for _, p := range providers() {
			described := ProviderSettings{Name: p.name, BaseURL: p.baseURL}
			if s, ok := r.sources.of(p); ok {
				baseURL, key := s.address(p)
				described.BaseURL, described.HasKey, described.Source = publicURL(cmp.Or(baseURL, p.baseURL)), key != "", s.name
			}
			settings.Providers = append(settings.Providers, described)
		}
	}
	var models *Models
	if err == nil {
		models, err = r.models()
	}
	if err != nil {
		settings.Problem = fault.From(err)
		return settings
	}
	for stage, model := range models.Stages {
		settings.Stages[stage] = model.Name()
	}
	return settings
}

// A Change alters the user's saved settings. A nil field stays as it is, and an
// empty one is removed.
type Change struct {
	Provider  string  `json:"provider,omitempty"` // whose BaseURL and Key these are
	BaseURL   *string `json:"base_url,omitempty"`
	Key       *string `json:"key,omitempty"`
	Model     *string `json:"model,omitempty"`
	Profile   *string `json:"profile,omitempty"`
	Embedding *string `json:"embedding_model,omitempty"`
}

// Save applies a change to the settings folder's .env.llm, which only the user
// can read. A new base URL drops the saved key unless the change brings one.
func Save(change Change) error {
	path, err := settingsFile()
	if err != nil {
		return err
	}
	variables, err := readVariables(path)
	if err != nil {
		return err
	}
	updates, err := change.variables(variables)
	if err != nil {
		return err
	}
	for name, value := range updates {
		if value == nil {
			continue
		}
		if variables[name] = strings.TrimSpace(*value); strings.ContainsAny(variables[name], "'\\\r\n") {
			return fault.New(fault.InvalidArgs, "%s cannot hold a quote, a backslash or a line break", name)
		}
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		// Single quotes keep a value literal; godotenv's writer would turn 007 into 7.
		if value := variables[name]; strings.Contains(value, "'") {
			fmt.Fprintf(&text, "%s=%q\n", name, value)
		} else if value != "" {
			fmt.Fprintf(&text, "%s='%s'\n", name, value)
		}
	}
	return safefile.Write(path, []byte(text.String()), 0o600)
}

// variables checks the change and spells it as variables.
func (c Change) variables(saved map[string]string) (map[string]*string, error) {
	updates := map[string]*string{modelVariable: c.Model, profileVariable: c.Profile, embeddingVariable: c.Embedding}
	for _, name := range []*string{c.Model, c.Embedding} {
		if name != nil && *name != "" {
			if _, err := parseChoice(*name); err != nil {
				return nil, err
			}
		}
	}
	if c.Profile != nil && *c.Profile != "" && c.Model == nil {
		updates[modelVariable] = new("") // a saved model would win over the profile
	}
	if c.BaseURL == nil && c.Key == nil {
		return updates, nil
	}
	p, ok := providerNamed(c.Provider)
	if !ok {
		return nil, unknownProvider(c.Provider)
	}
	urlName, keyName := p.usualPrefix()+"_BASE_URL", p.usualPrefix()+"_API_KEY"
	updates[urlName], updates[keyName] = c.BaseURL, c.Key
	if c.BaseURL == nil {
		return updates, nil
	}
	address := cmp.Or(strings.TrimSpace(*c.BaseURL), p.baseURL)
	if c.Key == nil && address != cmp.Or(saved[urlName], p.baseURL) {
		updates[keyName] = new("")
	}
	return updates, checkBaseURL(address)
}

func settingsFile() (string, error) {
	folder, err := home.Settings()
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, variablesFile), nil
}
