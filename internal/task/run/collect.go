package run

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/base/fault"
)

const parallelDownloads = 4

// Collect downloads those outputs that are not on this machine: all at first, and
// later the ones that were deleted. If dir is given they go there, even if they
// were once saved elsewhere.
func (j *Job) Collect(ctx context.Context, dir string) error {
	outputs, moved := slices.Clone(j.Outputs), dir != "" && dir != j.OutputDir
	if !moved {
		dir = j.OutputDir
	}
	var downloads errgroup.Group
	downloads.SetLimit(parallelDownloads)
	for i := range outputs {
		if _, err := os.Stat(outputs[i].LocalPath); err != nil || moved {
			downloads.Go(func() error { return j.download(ctx, &outputs[i], dir) })
		}
	}
	if err := downloads.Wait(); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fault.New(DownloadFailed, "the run has ended, but saving its outputs failed: %w", err).
			WithHint("they are still on the server: `status %s` tries again, with --output-dir for another folder", j.PromptID).WithDetails(j.reference())
	}
	if slices.Equal(outputs, j.Outputs) {
		return nil
	}
	return j.insist(ctx, func(r *record) {
		delivered := slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.LocalPath != "" || o.Gone })
		r.Outputs, r.OutputDir = outputs, dir
		if !delivered {
			r.noteGone()
		}
	})
}

func (j *Job) download(ctx context.Context, output *Output, dir string) (err error) {
	output.LocalPath, err = j.session.client.Download(ctx, output.File, dir, j.Prefix)
	if output.Gone = comfy.Status(err) == http.StatusNotFound; output.Gone {
		return nil
	}
	return err
}

// noteGone takes back a success whose files cannot be had.
func (r *record) noteGone() {
	var gone []string
	for _, output := range r.Outputs {
		if output.Gone {
			gone = append(gone, output.Name)
		}
	}
	if len(gone) == 0 || r.Status != Success {
		return
	}
	r.end(Partial, fmt.Sprintf("the server lists %s, but the file is gone", strings.Join(gone, ", ")), "")
	if r.Cached {
		r.Hint = "the server answered from its cache; to make the file again, change the seed or filename_prefix, or run `free --memory` first"
	}
}
