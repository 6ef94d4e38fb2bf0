package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/task/forge/author"
	"comfysmith/internal/task/forge/verify"
)

const (
	maxRepairs = 2
	// enoughKilled is the share of the mutants that the checks of a confident result notice.
	enoughKilled = 0.9
)

// judge holds the contest, and then sends work back, asks the person or goes to
// the gate. Neither side is bent to fit the other unnoticed: candidates are sent
// back only for failing the contract or a confirmed example, and checks only for
// contradicting an example or themselves. Between the two, a ruling decides.
func (w *worker) judge(ctx context.Context) error {
	v, err := w.sandbox(ctx)
	if err != nil {
		return err
	}
	code := []string{w.Round.Checks.Source}
	for _, candidate := range w.Round.Candidates {
		code = append(code, candidate.Source)
	}
	if !w.mayExecute(v, code...) {
		return nil
	}
	w.say(ctx, "trying the candidates in the sandbox (%s)", strings.Join(v.Confinement.Layers, ", "))
	c, err := hold(ctx, v, w.Job.Spec, w.Round.Checks.Source, w.Round.Candidates)
	if err != nil {
		return err
	}
	w.say(ctx, "%d of %d pass on %d inputs", len(c.graded(passing)), len(c.entrants), c.battery.Cases)
	for _, step := range []func(context.Context, *contest) (done bool, err error){
		w.revertChecks, w.disputeExamples, w.repair, w.settle,
	} {
		if done, err := step(ctx, c); done || err != nil {
			return err
		}
	}
	return w.conclude(ctx, c)
}

// revertChecks undoes a strengthening that went wrong.
func (w *worker) revertChecks(_ context.Context, c *contest) (bool, error) {
	if c.clear() || w.Round.Weaker == "" || w.Round.Weaker == w.Round.Checks.Source {
		return false, nil
	}
	if c.unusable == "" {
		w.doubt("It fails a stricter version of the checks: %s", c.best().Checks.Failed())
	}
	w.Round.Checks.Source = w.Round.Weaker
	return true, nil
}

// disputeExamples asks about examples that the reference and a candidate, written
// apart, both contradict in the same way. They were probably worked out wrongly.
func (w *worker) disputeExamples(ctx context.Context, c *contest) (bool, error) {
	if c.best().grade != working || c.unusable == "" {
		return false, nil
	}
	failed := c.best().Checks.Failed(verify.KindExample)
	var ids []string
	for _, check := range failed {
		ids = append(ids, strings.TrimPrefix(check.Name, "example "))
	}
	without, err := hold(ctx, w.verifier, w.Job.Spec.Without(ids), w.Round.Checks.Source, w.Round.Candidates)
	if err != nil || !without.clear() || !without.battery.Reference {
		return false, err
	}
	w.ask(&author.Question{
		Question: fmt.Sprintf("The code and the reference, written apart, agree with each other and not with %s. Which is right?", strings.ReplaceAll(failed.String(), "\n", "; ")),
		Options:  []string{"The code: drop the example", "The example: correct the specification to fit it"},
	}, stageJudge, ids)
	return true, nil
}

// repair sends back checks that cannot be used, and the candidates if none is sound.
func (w *worker) repair(ctx context.Context, c *contest) (bool, error) {
	mendNodes := c.best().grade < sound
	if w.Round.Repairs >= maxRepairs || (c.unusable == "" && !mendNodes) {
		if c.best().grade > broken {
			return false, nil
		}
		w.Round, w.Next = round{Candidates: make([]author.Draft, w.Request.N)}, stageWrite
		return true, fault.New(CodeNoCandidate, "no candidate is a working node: %s", c.best().Checks.Failed(verify.KindContract)).
			WithHint("try again, or with a stronger model: comfysmith forge resume %s --model NAME", w.Job.ID)
	}
	if w.Round.Checks.Objection = c.unusable; c.unusable != "" {
		w.say(ctx, "%s", c.unusable)
	}
	for _, e := range c.entrants {
		if failed := e.Checks.Failed(verify.KindContract, verify.KindExample); mendNodes {
			w.Round.Candidates[e.number-1].Objection = "It fails these checks:\n" + failed.String()
			w.say(ctx, "candidate %d fails %s: %s", e.number, failed[0].Name, failed[0].Detail)
		}
	}
	w.Round.Repairs++
	w.Next = stageWrite
	return true, nil
}

// settle turns a disagreement into a question, a caveat or another attempt.
func (w *worker) settle(ctx context.Context, c *contest) (bool, error) {
	d, err := c.disagreement(ctx)
	if d == nil || err != nil || w.Round.Ruled {
		return false, err
	}
	model, err := w.model(ctx)
	if err != nil {
		return false, err
	}
	second := w.Round.Checks.Source
	if d.rival != nil {
		second = d.rival.source
	}
	w.say(ctx, "weighing a disagreement %s", d.where)
	ruling, err := author.Rule(ctx, model, w.brief(), c.best().source, second, d.where)
	if err != nil {
		return false, err
	}
	w.Round.Ruled = true
	switch {
	case ruling.Question != nil:
		w.ask(ruling.Question, "", nil)
		return true, nil
	case d.rival != nil:
		if w.doubt("Of two candidates that disagree, the model preferred one: %s", ruling.Why); ruling.Right == "second" {
			at := slices.Index(c.entrants, d.rival)
			c.entrants[0], c.entrants[at] = d.rival, c.best()
		}
		return false, nil
	case ruling.Right == "first":
		w.doubt("The checks were rewritten after they disagreed with the code: %s", ruling.Why)
		w.Round.Checks.Objection = "These checks fail a right node. " + ruling.Why
	default:
		w.doubt("The code was rewritten after it disagreed with the checks: %s", ruling.Why)
		for _, e := range c.entrants {
			w.Round.Candidates[e.number-1].Objection = ruling.Why + "\nIt fails these checks:\n" + e.Checks.Failed().String()
		}
	}
	w.Next = stageWrite
	return true, nil
}

func (w *worker) doubt(format string, args ...any) {
	w.Round.Doubts = append(w.Round.Doubts, fmt.Sprintf(format, args...))
}

// conclude tries mutants of the best candidate. Survivors go back, once, for
// stronger checks; otherwise the candidate goes to the gate.
func (w *worker) conclude(ctx context.Context, c *contest) (err error) {
	best := c.best()
	report := &Report{Source: best.source, Report: verify.Report{
		OK: best.grade == passing, Classes: []string{w.Job.Spec.Class}, Checks: best.Checks, Survey: best.Survey,
		Reference: c.battery.Reference, Questions: c.battery.Questions, Sandbox: w.verifier.Confinement,
	}}
	if report.OK {
		w.say(ctx, "trying mutants of candidate %d", best.number)
		if report.Mutants, err = c.battery.Mutate(ctx, best.Trial); err != nil {
			return err
		}
		if survivors := report.Mutants.Survivors; len(survivors) > 0 && c.clear() && w.Round.Weaker == "" {
			w.say(ctx, "%d survived, so the checks go back to be strengthened", len(survivors))
			w.Round.Weaker, w.Round.Checks.Objection, w.Next = w.Round.Checks.Source, tooWeak(survivors), stageWrite
			return nil
		}
	}
	d, err := c.disagreement(ctx)
	if err != nil {
		return err
	}
	report.doubt(w.Round.Doubts...)
	if d != nil && d.rival != nil {
		report.doubt(fmt.Sprintf("It disagrees with candidate %d %s", d.rival.number, d.where))
	}
	for _, e := range c.graded(sound) {
		if report.OK && (d == nil || e != d.rival) {
			report.Caveats = append(report.Caveats, fmt.Sprintf("Candidate %d was set aside, as it fails %s", e.number, e.Checks.Failed()[:1]))
		}
	}
	checks := w.Round.Checks.Source
	if c.unusable != "" {
		checks = ""
		report.doubt("It was tried without the model's checks, as " + c.unusable)
	}
	return w.gate(ctx, report, w.Job.Spec, checks)
}

func tooWeak(survivors []verify.Survivor) string {
	lines := []string{"These checks passed versions of the node that were changed on purpose. Where the specification decides " +
		"between a version and the original, add the cases and checks that tell them apart. Where it does not, change nothing."}
	for _, survivor := range survivors {
		lines = append(lines, "- "+survivor.Change+"; it differs "+survivor.Differs)
	}
	return strings.Join(lines, "\n")
}
