// Package forgeoracle judges forged nodes apart from the pipeline that made
// them, and holds the cases of NodeForge's benchmark. All of it is model-written.
package forgeoracle

import (
	"context"
	"embed"
	"encoding/json"
	"errors"

	"comfysmith/internal/backend/sandbox"
)

//go:embed harness/*.py
var harness embed.FS

// An Oracle is a sandbox with the oracles in it.
type Oracle struct{ *sandbox.Box }

// Open returns an oracle, which must be closed.
func Open(ctx context.Context, python string) (*Oracle, error) {
	box, err := sandbox.Open(ctx, sandbox.Options{Python: python, Program: harness})
	return &Oracle{box}, err
}

// Fault says what is wrong with the node for an ask or probe, or "" if nothing is.
func (o *Oracle) Fault(ctx context.Context, id, source string) (string, error) {
	request, _ := json.Marshal(map[string]string{"id": id, "source": source}) // strings always marshal
	answer, err := o.Run(ctx, sandbox.Trial{Request: request, Preload: []string{"torch"}})
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
		return failure.Reason, nil
	}
	if string(answer) == "ok" {
		return "", nil
	}
	return string(answer), err
}
