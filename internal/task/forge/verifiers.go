package forge

import (
	"context"
	"sync"

	"comfysmith/internal/backend/sandbox"
	"comfysmith/internal/task/forge/verify"
)

// verifiers are the sandboxes in use. Jobs that run at once share one, so that
// torch is in memory once and their trials queue for the processors in place of
// timing out. Its warm process holds nothing of any trial.
var verifiers struct {
	sync.Mutex
	open map[sandbox.Options]*usedVerifier
}

type usedVerifier struct {
	*verify.Verifier
	users int
}

// openVerifier returns a verifier with these options. The last release closes it.
func openVerifier(ctx context.Context, options sandbox.Options) (_ *verify.Verifier, release func(), _ error) {
	verifiers.Lock()
	defer verifiers.Unlock()
	used := verifiers.open[options]
	if used == nil {
		v, err := verify.Open(ctx, options)
		if err != nil {
			return nil, nil, err
		}
		if verifiers.open == nil {
			verifiers.open = map[sandbox.Options]*usedVerifier{}
		}
		used = &usedVerifier{Verifier: v}
		verifiers.open[options] = used
	}
	used.users++
	return used.Verifier, func() {
		verifiers.Lock()
		defer verifiers.Unlock()
		if used.users--; used.users == 0 {
			delete(verifiers.open, options)
			_ = used.Close() // at worst a temporary folder is left
		}
	}, nil
}
