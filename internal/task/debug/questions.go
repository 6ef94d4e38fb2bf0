package debug

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/suggest"
	"comfysmith/internal/workflow/repair"
)

// answer settles the questions that have answers, also those that only come up on
// the way. An answer to a question that never comes up is an error.
func answer(work *repair.Result, answers map[string]string) error {
	left, seen := maps.Clone(answers), map[string]bool{}
	for {
		for _, q := range work.Questions {
			seen[q.ID] = true
		}
		i := slices.IndexFunc(work.Questions, func(q repair.Question) bool { _, given := left[q.ID]; return given })
		if i < 0 {
			break
		}
		q := work.Questions[i]
		if err := work.Answer(q, left[q.ID]); err != nil {
			return fmt.Errorf("the answer to %s: %w", q.ID, err)
		}
		delete(left, q.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(left)) {
		if !seen[id] {
			return fault.New(fault.InvalidArgs, "there is no question %q", id).WithHint("%s", suggest.Hint(id, slices.Sorted(maps.Keys(seen))))
		}
	}
	return nil
}

// ask puts each question that can be answered to the person, once.
func ask(ctx context.Context, work *repair.Result, request Request, links *linker) error {
	asked := map[[2]string]bool{}
	for request.Ask != nil {
		i := slices.IndexFunc(work.Questions, func(q repair.Question) bool {
			return !asked[[2]string{q.ID, q.Code}] && (q.Typed || len(q.Options) > 0)
		})
		if i < 0 {
			break
		}
		links.attach(ctx, work)
		q := work.Questions[i]
		asked[[2]string{q.ID, q.Code}] = true
		var refused error
		for first := true; first || refused != nil; first = false {
			reply, err := request.Ask(ctx, q, refused)
			if err != nil {
				return err
			}
			if refused = nil; reply != "" {
				refused = work.Answer(q, reply)
			}
		}
	}
	return nil
}
