package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"comfysmith/bench/forgeoracle"
	"comfysmith/internal/backend/llm"
	"comfysmith/internal/backend/sandbox"
	"comfysmith/internal/task/forge"
	"comfysmith/internal/task/forge/forgetest"
	"comfysmith/internal/task/forge/spec"
	"comfysmith/internal/task/forge/verify"
	"comfysmith/internal/task/workspace"
)

func init() {
	measures["forge"] = measure{"the evaluation asks through the whole forge, held to oracles (needs a model)", measureForge}
}

// A forgeAsk is a line of eval/forge.jsonl.
type forgeAsk struct {
	ID, Ask, Question, Answer string
	Inputs, Outputs           []spec.Port
	Ambiguous                 bool
}

func forgeAsks() (asks []forgeAsk, err error) {
	path, err := shared("eval", "forge.jsonl")
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	for lines := json.NewDecoder(bytes.NewReader(text)); err == nil && lines.More(); {
		var ask forgeAsk
		err = lines.Decode(&ask)
		asks = append(asks, ask)
	}
	return asks, err
}

func forgePython() (string, error) {
	if python := os.Getenv("COMFYUI_PYTHON"); python != "" {
		return python, nil
	}
	return "", errors.New("set COMFYUI_PYTHON to a Python with torch")
}

func forgeVerifier(ctx context.Context, fresh bool) (*verify.Verifier, error) {
	python, err := forgePython()
	if err != nil {
		return nil, err
	}
	return verify.Open(ctx, sandbox.Options{Python: python, Fresh: fresh})
}

// twoAuthors gives the checks to another model than the rest.
type twoAuthors struct {
	llm.Model
	checks llm.Model
}

func (m twoAuthors) Complete(ctx context.Context, request llm.Request) (*llm.Response, error) {
	if forgetest.Role(request) == "checks" {
		return m.checks.Complete(ctx, request)
	}
	return m.Model.Complete(ctx, request)
}

// forgeModel returns the configured model, or nil. FORGE_CHECKS_MODEL names
// another to write the checks.
func forgeModel() (llm.Model, error) {
	main, err := llm.Load(llm.Options{})
	if err != nil || main.For(llm.Forge) == nil {
		return nil, err
	}
	second, err := llm.Load(llm.Options{Model: os.Getenv("FORGE_CHECKS_MODEL")})
	if err != nil {
		return nil, err
	}
	return twoAuthors{main.For(llm.Forge), second.For(llm.Forge)}, nil
}

// A forging is one ask taken to the gate and held to its oracle.
type forging struct {
	job       *forge.Job
	questions []string
	fault     string
}

// forgeAll takes all asks to the gate at once. It confirms every spec, and gives a
// first question the ask's own answer if it has one, else the first option.
func forgeAll(ctx context.Context, r *rig, model llm.Model, asks []forgeAsk, candidates int) ([]forging, error) {
	python, err := forgePython()
	if err != nil {
		return nil, err
	}
	oracle, err := forgeoracle.Open(ctx, python)
	if err != nil {
		return nil, err
	}
	defer oracle.Close()
	definitions, err := shared("catalogs", "core-0.33.0.json")
	if err != nil {
		return nil, err
	}
	ws := workspace.New(workspace.Options{Dir: r.dir, Catalog: definitions})
	defer ws.Close()
	ctx = workspace.WithModels(ctx, llm.Only(model))
	results := make([]forging, len(asks))
	var group errgroup.Group
	for i, ask := range asks {
		f := &results[i]
		person := func(_ context.Context, job *forge.Job) (*forge.Answer, error) {
			if job.Awaiting == forge.StepApproval {
				return nil, nil
			}
			choice := "1"
			if job.Awaiting == forge.StepQuestion {
				if f.questions = append(f.questions, job.Question.Question); len(f.questions) == 1 {
					choice = cmp.Or(ask.Answer, choice)
				}
			}
			return &forge.Answer{Choice: choice}, nil
		}
		group.Go(func() (err error) {
			f.job, err = forge.Start(ctx, ws, forge.Request{Ask: ask.Ask, Inputs: ask.Inputs, Outputs: ask.Outputs, N: candidates,
				NoPrecheck: true, Site: forge.Site{Python: python, CustomNodes: r.dir}})
			if err == nil {
				f.job, err = forge.Drive(ctx, ws, forge.WorkRequest{ID: f.job.ID, Progress: func(line string) { fmt.Fprintln(os.Stderr, ask.ID, line) }}, person)
			}
			if err == nil && f.job.Report == nil {
				f.fault = f.job.Detail
			} else if err == nil {
				f.fault, err = oracle.Fault(ctx, ask.ID, f.job.Report.Source)
			}
			return err
		})
	}
	return results, group.Wait()
}

// tally counts the cases for which something holds.
type tally struct{ yes, of int }

func (t *tally) add(holds bool) {
	if t.of++; holds {
		t.yes++
	}
}

func (t tally) String() string { return fmt.Sprintf("%d/%d", t.yes, t.of) }

func measureForge(r *rig) error {
	asks, err := forgeAsks()
	if err != nil {
		return err
	}
	model, err := forgeModel()
	if model == nil {
		return cmp.Or(err, error(llm.ErrNoModel("this measure")))
	}
	const usualCalls = 1 + forge.DefaultCandidates + 1 // the spec, and then the rest at once
	results, err := forgeAll(context.Background(), r, model, asks, forge.DefaultCandidates)
	if err != nil {
		return err
	}
	var right, confident, wrong, asked, needless, usual, killed tally
	for i, f := range results {
		sure := f.job.Report != nil && !f.job.Report.Limited
		right.add(f.fault == "")
		confident.add(sure)
		wrong.add(sure && f.fault != "")
		usual.add(f.job.Usage.Calls == usualCalls)
		map[bool]*tally{true: &asked, false: &needless}[asks[i].Ambiguous].add(len(f.questions) > 0)
		fmt.Printf("%s  %s; confident %v; %d calls\n", asks[i].ID, cmp.Or(f.fault, "matches"), sure, f.job.Usage.Calls)
		if len(f.questions) > 0 {
			fmt.Printf("     asked %q; expected %q\n", f.questions, asks[i].Question)
		}
		if report := f.job.Report; report != nil && len(report.Caveats) > 0 {
			fmt.Printf("     caveats: %s\n", strings.Join(report.Caveats, " | "))
		}
		if report := f.job.Report; report != nil && report.Mutants != nil {
			killed.yes += report.Mutants.Killed
			killed.of += report.Mutants.Killed + len(report.Mutants.Survivors)
		}
	}
	fmt.Printf("%s: %s match the oracle; %s confident; %s confident and wrong\n", model.Name(), right, confident, wrong)
	fmt.Printf("questions on %s ambiguous asks and %s others; %s jobs in two rounds of calls; %s mutants killed\n", asked, needless, usual, killed)
	return nil
}
