package forge

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/task/forge/author"
	"comfysmith/internal/task/forge/spec"
	"comfysmith/internal/task/forge/verify"
)

// A grade says how far a candidate got.
type grade int

const (
	broken  grade = iota // it fails the contract
	working              // it fails a confirmed example
	sound                // it fails only what the model wrote: the reference or a property
	passing
)

// An entrant is a candidate that was tried.
type entrant struct {
	*verify.Trial
	number int // from 1
	source string
	grade  grade
}

// A contest is every candidate held to one spec and its checks.
type contest struct {
	battery  *verify.Battery
	unusable string     // why the checks were left out
	entrants []*entrant // the best first
}

func hold(ctx context.Context, v *verify.Verifier, s *spec.Spec, checks string, candidates []author.Draft) (*contest, error) {
	battery, err := v.Prepare(ctx, s, checks)
	c := &contest{entrants: make([]*entrant, len(candidates))}
	if fault.Has(err, verify.CodeBadChecks) {
		c.unusable = err.Error()
		battery, err = v.Prepare(ctx, s, "")
	}
	if err != nil {
		return nil, err
	}
	c.battery, battery.Alone = battery, true
	group, ctx := errgroup.WithContext(ctx)
	for i, candidate := range candidates {
		group.Go(func() error {
			trial, err := battery.Try(ctx, verify.Source(candidate.Source))
			if err == nil {
				c.entrants[i] = &entrant{trial, i + 1, candidate.Source, gradeOf(trial.Checks)}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.entrants, func(a, b *entrant) int {
		return cmp.Or(int(b.grade-a.grade), len(a.Survey.Touches)-len(b.Survey.Touches), len(a.source)-len(b.source))
	})
	return c, nil
}

func gradeOf(checks verify.Checks) grade {
	switch {
	case len(checks.Failed(verify.KindContract)) > 0:
		return broken
	case len(checks.Failed(verify.KindExample)) > 0:
		return working
	case len(checks.Failed()) > 0:
		return sound
	}
	return passing
}

func (c *contest) best() *entrant { return c.entrants[0] }

// clear reports whether a candidate passed checks that could be used.
func (c *contest) clear() bool { return c.unusable == "" && c.best().grade == passing }

func (c *contest) graded(g grade) []*entrant {
	return slices.DeleteFunc(slices.Clone(c.entrants), func(e *entrant) bool { return e.grade != g })
}

// A disagreement is between the best candidate and another program.
type disagreement struct {
	rival *entrant // nil for the checks
	where string
}

// disagreement returns what casts doubt on the best candidate, or nil. One that
// the checks and most of the others outvote does not.
func (c *contest) disagreement(ctx context.Context) (*disagreement, error) {
	best, rivals := c.best(), c.graded(passing)
	if best.grade == sound {
		return &disagreement{where: best.Checks.Failed().String()}, nil
	}
	if dissenters := c.graded(sound); len(dissenters) > len(rivals) {
		rivals = append(rivals, dissenters...)
	}
	for _, rival := range rivals {
		if rival == best {
			continue
		}
		if where, err := c.battery.Disagreement(ctx, rival.Trial, best.Trial); where != "" || err != nil {
			return &disagreement{rival, where}, err
		}
	}
	return nil, nil
}
