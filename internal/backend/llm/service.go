package llm

// Service returns the URL and key of something that is not a model but is set up
// in the same places. As with a model's, both come from the first place that sets
// either, so that a folder's file cannot redirect another's key.
func Service(dir, urlVariable, keyVariable string) (url, key string, err error) {
	all, err := readSources(dir)
	for _, s := range all {
		if url, key = s.first(urlVariable), s.first(keyVariable); url != "" || key != "" {
			break
		}
	}
	return url, key, err
}
