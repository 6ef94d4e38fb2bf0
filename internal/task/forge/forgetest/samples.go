package forgetest

import (
	"os"
	"path/filepath"
	"strings"
)

// A Sample is a node of the outside test set.
type Sample struct {
	File, Ask string
	Expect    string // pass, fail-contract or fail-semantic
	Source    string
}

// Samples reads the nodes that a folder's index.tsv lists.
func Samples(dir string) (samples []Sample, _ error) {
	index, err := os.ReadFile(filepath.Join(dir, "index.tsv"))
	if err != nil {
		return nil, err
	}
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		source, err := os.ReadFile(filepath.Join(dir, fields[0]))
		if err != nil {
			return nil, err
		}
		samples = append(samples, Sample{fields[0], fields[1], fields[2], string(source)})
	}
	return samples, nil
}
