package forge

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"comfysmith/internal/backend/home"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/safefile"
	"comfysmith/internal/task/forge/bank"
	"comfysmith/internal/task/forge/spec"
	"comfysmith/internal/task/forge/verify"
)

// doubt adds caveats that keep a result from being confident.
func (r *Report) doubt(caveats ...string) {
	r.Caveats, r.Limited = append(r.Caveats, caveats...), r.Limited || len(caveats) > 0
}

// weigh adds the caveats that follow from the results alone. A nil spec is none.
func (r *Report) weigh(s *spec.Spec) {
	for _, check := range r.Checks.Failed() {
		r.doubt(fmt.Sprintf("It fails %s: %s", check.Name, check.Detail))
	}
	if s == nil || len(s.Examples) == 0 {
		r.doubt("No worked example says what it should give.")
	}
	if !r.Reference {
		r.doubt("It was not compared with a reference implementation.")
	}
	for _, question := range r.Questions {
		r.doubt("The checks leave open: " + question)
	}
	if m := r.Mutants; m != nil && len(m.Survivors) > 0 {
		r.Caveats = append(r.Caveats, fmt.Sprintf("The checks missed %d of %d deliberate changes.", len(m.Survivors), m.Killed+len(m.Survivors)))
		r.Limited = r.Limited || m.KillRate < enoughKilled
	}
	for _, touch := range r.Touches {
		r.doubt(fmt.Sprintf("Line %d may touch %s, and an installed node is not sandboxed: %s", touch.Line, touch.Kind, touch.Code))
	}
}

// gate assembles the pack, completes the report and waits for approval.
func (w *worker) gate(ctx context.Context, report *Report, tried *spec.Spec, checks string) error {
	written := w.Job.Spec // nil for a node that came without one
	report.Class, report.Caveats = tried.Class, append([]string{}, report.Caveats...)
	report.weigh(written)
	picture, err := w.store.ForgePicture(ctx, w.Job.ID)
	if err != nil {
		return err
	}
	w.say(ctx, "making the before and after")
	views, reason, err := w.verifier.Preview(ctx, verify.Source(report.Source), tried, picture)
	if err != nil {
		return err
	}
	if report.Views = append([]verify.View{}, views...); reason != "" {
		report.doubt("It did not run on the picture: " + reason)
	}
	manifest := bank.Manifest{Class: tried.Class, Title: cmp.Or(tried.Title, tried.Class), Ask: w.Job.Ask, Limited: report.Limited, Caveats: report.Caveats}
	if w.Round.Pack, err = bank.Assemble(manifest, report.Source, written, checks); err != nil {
		return err
	}
	report.Hash, report.Files = w.Round.Pack.Hash(), w.Round.Pack.Names()
	if folder, err := w.Site.bank(ctx, w.ws); err == nil { // an unknown folder matters only at approval
		if old, err := folder.Entry(report.Class); err == nil {
			report.Replaces = old.Path
		}
	}
	w.Job.Report = report
	w.await(StepApproval, "approve or reject "+report.Class+map[bool]string{true: ", of limited verification"}[report.Limited])
	return nil
}

// inspect verifies a node that came written, and takes it to the gate.
func (w *worker) inspect(ctx context.Context) error {
	v, err := w.sandbox(ctx)
	if err != nil || !w.mayExecute(v, w.Request.Source, w.Request.Checks) {
		return err
	}
	subject, err := VerifyRequest{Source: w.Request.Source, Spec: w.Request.Spec, Checks: w.Request.Checks}.subject()
	if err != nil {
		return err
	}
	w.say(ctx, "trying the node in the sandbox (%s)", strings.Join(v.Confinement.Layers, ", "))
	verified, err := v.Verify(ctx, subject)
	if err != nil {
		return err
	}
	report := &Report{Report: *verified, Source: w.Request.Source, Files: []string{}, Caveats: []string{}, Views: []verify.View{}}
	if !report.OK {
		w.Job.Report = report
		w.end(Rejected, "it fails "+report.Checks.Failed()[:1].String())
		return nil
	}
	tried := verified.Tried
	if verified.Defined != 1 || !spec.IsName(tried.Class) {
		return fault.New(fault.InvalidArgs, "a forged pack has one node, whose id is a Python name such as SwapChannels").
			WithHint("put each node in a file of its own")
	}
	if err := w.clash(ctx, w.ws, tried.Class); err != nil {
		return err
	}
	if w.Job.Ask = cmp.Or(w.Job.Ask, tried.Class); subject.Spec != nil {
		w.Job.Spec = tried
	}
	return w.gate(ctx, report, tried, w.Request.Checks)
}

// mayExecute reports whether the code may run now. If not, the job waits for the
// person to read it.
func (w *worker) mayExecute(v *verify.Verifier, code ...string) bool {
	unseen := slices.DeleteFunc(code, func(text string) bool { return text == "" || slices.Contains(w.Allowed, bank.Sum(text)) })
	if len(v.Confinement.Open) == 0 || len(unseen) == 0 {
		return true
	}
	w.Job.Execution = &Execution{Question: exposure(v.Confinement), Open: v.Confinement.Open, Code: unseen, Hash: bank.Sum(strings.Join(unseen, "\x00"))}
	w.await(StepExecution, w.Job.Execution.Question)
	return false
}

// SaveViews moves the job's before and after pictures into files in the cache
// folder, for a surface that shows paths.
func (j *Job) SaveViews() error {
	if j.Report == nil {
		return nil
	}
	cache, err := home.Cache()
	if err != nil {
		return err
	}
	for i := range j.Report.Views {
		if view := &j.Report.Views[i]; len(view.PNG) > 0 {
			path := filepath.Join(cache, "forge", j.ID, fmt.Sprintf("%d-%s.png", i+1, view.Side))
			if err := safefile.Write(path, view.PNG, 0o600); err != nil {
				return err
			}
			view.Path, view.PNG = path, nil
		}
	}
	return nil
}
