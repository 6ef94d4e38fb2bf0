package forge

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"comfysmith/internal/backend/sandbox"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/task/workspace"
)

// A Site is the ComfyUI on this machine that nodes are tried with and installed
// in. Each field is optional. It names a program to run, so it must come from the
// person at this machine and never from an HTTP or MCP request.
type Site struct {
	ComfyUI     string `json:"comfyui,omitempty"`
	Python      string `json:"python,omitempty"`
	CustomNodes string `json:"custom_nodes,omitempty"`
}

// resolve fills in what was not named.
func (s Site) resolve(_ *workspace.Workspace) (Site, error) {
	if s.ComfyUI != "" {
		if _, err := os.Stat(s.ComfyUI); err != nil {
			return s, fault.New(fault.FileNotFound, "there is no folder %s", s.ComfyUI)
		}
	}
	s.ComfyUI = cmp.Or(s.ComfyUI, os.Getenv("COMFYUI_DIR"))
	s.Python = cmp.Or(s.Python, os.Getenv("NODEFORGE_PYTHON"), os.Getenv("COMFYUI_PYTHON"))
	s.CustomNodes = cmp.Or(s.CustomNodes, os.Getenv("NODEFORGE_CUSTOM_NODES"))
	if s.CustomNodes == "" && s.ComfyUI != "" {
		s.CustomNodes = filepath.Join(s.ComfyUI, "custom_nodes")
	}
	if s.Python == "" {
		s.Python, _ = exec.LookPath("python3")
	}
	return s, nil
}

func (s Site) sandbox() sandbox.Options { return sandbox.Options{Python: s.Python, ComfyUI: s.ComfyUI} }
