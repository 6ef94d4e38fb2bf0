package workspace

import (
	"cmp"
	"fmt"

	"comfysmith/internal/backend/comfy"
)

// Client returns the client of a server, where "" is the default one.
func (w *Workspace) Client(serverID string) (*comfy.Client, error) {
	return w.ClientFor(comfy.Config{URL: cmp.Or(w.URL, "http://127.0.0.1:8188")})
}

// ClientFor returns the one client for an address and its credentials.
func (w *Workspace) ClientFor(config comfy.Config) (*comfy.Client, error) {
	config.Log = w.Log
	return Keep(w, fmt.Sprintf("client %q %q %q %q", config.URL, config.Auth, config.Headers, config.APIKey),
		func() (*comfy.Client, error) { return comfy.New(config) })
}
