package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"comfysmith/internal/backend/llm"
	"comfysmith/internal/base/testenv"
	"comfysmith/internal/task/ask"
	"comfysmith/internal/task/rewrite/rewritetest"
	"comfysmith/internal/task/workspace"
	"comfysmith/internal/workflow/graph"
)

func init() {
	measures["ask-classify"] = measure{"ask's plan, with the configured model", askClassify}
	measures["ask-edits"] = measure{"ask's edits and model calls, with the configured model", func(*rig) error { return askEdits("") }}
	// Words that the grammar cannot read send every request to the model.
	measures["ask-agent"] = measure{"the same with no edit left to the grammar", func(*rig) error { return askEdits("Here is what I need: ") }}
}

// withStages returns a context in which only these stages have their model.
func withStages(ws *workspace.Workspace, stages ...llm.Stage) (context.Context, error) {
	all, err := ws.Models(context.Background())
	if err != nil {
		return nil, err
	}
	some := &llm.Models{Stages: map[llm.Stage]llm.Model{}}
	for _, stage := range stages {
		if some.Stages[stage] = all.For(stage); all.For(stage) == nil {
			return nil, llm.ErrNoModel("this measure")
		}
		fmt.Printf("%s: %s\n", stage, all.For(stage).Name())
	}
	return workspace.WithModels(context.Background(), some), nil
}

// evalWorkspace returns the folder of labelled requests, and the definitions that they assume.
func evalWorkspace() (string, *workspace.Workspace, error) {
	dir, err := shared()
	options := workspace.Options{Catalog: filepath.Join(dir, "catalogs", "core-0.33.0.json"), Packs: filepath.Join(dir, "manager")}
	return filepath.Join(dir, "eval"), workspace.New(options), err
}

func askClassify(*rig) error {
	dir, ws, err := evalWorkspace()
	if err != nil {
		return err
	}
	defer ws.Close()
	ctx, err := withStages(ws, llm.Classify)
	if err != nil {
		return err
	}
	cases, err := testenv.JSONLines[struct {
		ID, Query           string
		HasGraph            bool `json:"has_graph"`
		Research, Implement bool
	}](filepath.Join(dir, "classify.jsonl"))
	if err != nil {
		return err
	}
	results := make([]*ask.Result, len(cases))
	var group errgroup.Group
	for i, c := range cases {
		request := ask.Request{Query: c.Query}
		if c.HasGraph {
			request.Graph = filepath.Join(dir, "workflows", "default.json")
		}
		group.Go(func() (err error) {
			results[i], err = ask.Ask(ctx, ws, request)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	right, byModel := 0, 0
	for i, c := range cases {
		if plan := results[i].Plan; plan.Research == c.Research && plan.Implement == c.Implement {
			right++
		} else {
			fmt.Printf("%s %q: %+v\n", c.ID, c.Query, plan)
		}
		if results[i].Usage[llm.Classify].OutputTokens > 0 {
			byModel++
		}
	}
	fmt.Printf("both flags right: %d of %d; the model answered %d\n", right, len(cases), byModel)
	return nil
}

// An editTally is what became of one tier's requests.
type editTally struct {
	cases, right, wrong int
	calls               []int // of the implement stage, where it called the model
	usage               llm.Usage
}

func askEdits(prefix string) error {
	dir, ws, err := evalWorkspace()
	if err != nil {
		return err
	}
	defer ws.Close()
	ctx, err := withStages(ws, llm.Classify, llm.Implement)
	if err != nil {
		return err
	}
	cases, err := rewritetest.Cases(dir)
	if err != nil {
		return err
	}
	definitions, err := ws.Definitions(ctx, "")
	if err != nil {
		return err
	}
	tallies := map[string]*editTally{rewritetest.Literal: {}, rewritetest.Structural: {}, rewritetest.Refuse: {}}
	var mu sync.Mutex
	var group errgroup.Group
	for _, c := range cases {
		group.Go(func() error {
			before, err := c.Graph(definitions)
			if err != nil {
				return err
			}
			result, failure := ask.Ask(ctx, ws, ask.Request{Query: prefix + c.Request, Workflow: before.Doc})
			after := before
			if failure == nil && result.State.EditedGraph != nil {
				if after, err = graph.Build(result.State.EditedGraph, definitions); err != nil {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			tallies[c.Tier].add(c, result, errors.Join(failure, c.Judge(before, after)), after != before)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, tier := range []string{rewritetest.Literal, rewritetest.Structural, rewritetest.Refuse} {
		t := tallies[tier]
		slices.Sort(t.calls)
		fmt.Printf("%-10s right %d of %d, wrong edits %d; %d reached the model, with calls %v and %d tokens\n",
			tier, t.right, t.cases, t.wrong, len(t.calls), t.calls, t.usage.InputTokens+t.usage.OutputTokens)
	}
	return nil
}

func (t *editTally) add(c rewritetest.Case, result *ask.Result, miss error, edited bool) {
	t.cases++
	if miss == nil {
		t.right++
	} else if fmt.Printf("%s %q: %v\n", c.ID, c.Request, miss); edited {
		t.wrong++
	}
	if result != nil && result.Usage[llm.Implement].Calls > 0 {
		t.calls = append(t.calls, result.Usage[llm.Implement].Calls)
		t.usage.Add(result.Usage[llm.Implement])
	}
}
