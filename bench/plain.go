package main

import (
	"fmt"
	"os"
	"path/filepath"

	"comfysmith/internal/base/testenv"
	"comfysmith/internal/task/rewrite"
	"comfysmith/internal/task/rewrite/rewritetest"
	"comfysmith/internal/workflow/catalog"
	"comfysmith/internal/workflow/edit"
	"comfysmith/internal/workflow/graph"
)

func init() {
	measures["plain-classify"] = measure{"the classifier that needs no model, by halves", plainClassify}
	measures["plain-edits"] = measure{"the grammar of plain edits, by halves", plainEdits}
}

func plainClassify(*rig) error {
	path, err := shared("eval", "classify.jsonl")
	if err != nil {
		return err
	}
	cases, err := testenv.JSONLines[struct {
		rewrite.Intent
		Query    string
		HasGraph bool `json:"has_graph"`
	}](path)
	if err != nil {
		return err
	}
	var right, all [2]int
	for i, c := range cases {
		if all[i%2]++; rewrite.Classify(c.Query, c.HasGraph) == c.Intent {
			right[i%2]++
		}
	}
	for half := range 2 {
		fmt.Printf("%-14s both flags right: %d of %d\n", halfOf(half), right[half], all[half])
	}
	return nil
}

func plainEdits(*rig) error {
	dir, err := shared()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(dir, "catalogs", "core-0.33.0.json"))
	if err != nil {
		return err
	}
	definitions, err := catalog.Parse(data, catalog.FromFile)
	if err != nil {
		return err
	}
	cases, err := rewritetest.Cases(filepath.Join(dir, "eval"))
	if err != nil {
		return err
	}
	counts := map[[3]string]int{}
	for i, c := range cases {
		g, err := c.Graph(definitions)
		if err != nil {
			return err
		}
		counts[[3]string{halfOf(i), c.Tier, plainOutcome(c, g)}]++
	}
	for half := range 2 {
		for _, tier := range []string{rewritetest.Literal, rewritetest.Structural, rewritetest.Refuse} {
			count := func(outcome string) int { return counts[[3]string{halfOf(half), tier, outcome}] }
			fmt.Printf("%-14s %-10s right %2d  left alone %2d  wrong %d\n", halfOf(half), tier, count("right"), count("left"), count("wrong"))
		}
	}
	return nil
}

func plainOutcome(c rewritetest.Case, before *graph.Graph) string {
	after := before
	if reading, err := rewrite.Read(before, c.Request); err == nil {
		if result, err := edit.Apply(before, reading.Ops); err == nil {
			after = result.Graph
		}
	}
	switch {
	case c.Judge(before, after) == nil:
		return "right"
	case after == before:
		return "left"
	}
	return "wrong"
}
