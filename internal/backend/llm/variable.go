package llm

// Variable returns a setting that ComfyUI-Copilot's users keep beside their keys:
// from the environment, else from the first .env.llm that has it.
func Variable(dir, name string) (string, error) {
	all, err := readSources(dir)
	for _, s := range all {
		if value := s.first(name); value != "" {
			return value, nil
		}
	}
	return "", err
}
