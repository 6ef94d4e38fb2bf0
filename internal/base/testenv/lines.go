package testenv

import (
	"encoding/json"
	"fmt"
	"os"
)

// JSONLines reads a file of labelled cases, one JSON value a line.
func JSONLines[T any](path string) ([]T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var rows []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			return nil, fmt.Errorf("%s, case %d: %w", path, len(rows)+1, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
