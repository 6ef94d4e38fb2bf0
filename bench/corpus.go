package main

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"comfysmith/internal/workflow/graph/graphtest"
)

func init() {
	measures["corpus"] = measure{"`convert` on the corpus, judged by its compare.py, and the size of the text view", measureCorpus}
}

func measureCorpus(r *rig) error {
	ours, err := r.binary()
	if err != nil {
		return err
	}
	dir, err := shared()
	if err != nil {
		return err
	}
	samples, err := graphtest.Corpus(dir)
	if err != nil {
		return err
	}
	var compared, matched, text, minified int
	for _, s := range samples {
		text, minified = text+len(s.Graph.Text()), minified+len(s.Graph.Prompt().Bytes())
		if s.Exported == nil {
			continue
		}
		compared++
		got := filepath.Join(r.dir, s.Name+".json")
		output, err := exec.Command(ours, "convert", s.Path, "--to", "api", "-o", got, "--catalog", filepath.Join(dir, "catalogs", "core-0.33.0.json")).CombinedOutput()
		if err == nil {
			output, err = exec.Command("python3", filepath.Join(dir, "corpus", "compare.py"), filepath.Join(dir, "corpus", "editor", s.Name+".api.json"), got).CombinedOutput()
		}
		if err != nil {
			fmt.Printf("%s: %s", s.Name, output)
			continue
		}
		matched++
	}
	fmt.Printf("%d of %d match the front end's prompt\n", matched, compared)
	fmt.Printf("over %d workflows the text view is %.0f%% of the minified prompt\n", len(samples), 100*float64(text)/float64(minified))
	return nil
}
