package sandbox

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"comfysmith/internal/base/fault"
)

// An interpreter is where a Python keeps its own files.
type interpreter struct {
	Executable string
	Prefixes   []string
	Path       []string
	Missing    []string
}

const inspectScript = `import importlib.util as u, json, sys
print(json.dumps({"Executable": sys.executable, "Prefixes": [sys.prefix, sys.base_prefix],
  "Path": [p for p in sys.path if p], "Missing": [m for m in ("torch", "numpy") if not u.find_spec(m)]}))`

func inspect(ctx context.Context, python, dir string) (*interpreter, error) {
	const hint = "name ComfyUI's own Python with --python"
	path, err := exec.LookPath(python)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fault.New(CodeUnavailable, "there is no Python at %s", python).WithHint(hint)
	}
	command := exec.CommandContext(ctx, path, "-E", "-c", inspectScript)
	command.Dir = dir
	var found interpreter
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &found)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fault.New(CodeUnavailable, "%s does not work as a Python: %w", python, err).WithHint(hint)
	case len(found.Missing) > 0:
		return nil, fault.New(CodeUnavailable, "%s has no %s", python, strings.Join(found.Missing, " and no ")).WithHint(hint)
	}
	return &found, nil
}

// files lists what the interpreter reads. A .pth file can put the user's home or
// all of ComfyUI on the module path; those stay closed.
func (i *interpreter) files(comfyUI string) []string {
	home, _ := os.UserHomeDir()
	files := slices.DeleteFunc(slices.Clone(i.Path), func(path string) bool {
		return holds(path, home) || holds(path, comfyUI)
	})
	for _, prefix := range i.Prefixes {
		for _, name := range []string{"lib", "lib64", "pyvenv.cfg", "Python", "Resources"} { // the last two: a macOS framework
			files = append(files, filepath.Join(prefix, name))
		}
	}
	return append(files, i.Executable)
}

func holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// comfyModules maps the modules that nodes import from ComfyUI to their paths.
// The folder as a whole also holds the user's pictures, workflows and keys.
func comfyModules(dir string) map[string]string {
	modules := map[string]string{}
	if dir == "" {
		return modules
	}
	for _, name := range []string{
		"app", "comfy", "comfy_api", "comfy_config", "comfy_execution", "comfy_extras", "utils",
		"comfyui_version.py", "folder_paths.py", "latent_preview.py", "node_helpers.py", "nodes.py", "protocol.py",
	} {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if _, missing := os.Stat(path); err == nil && missing == nil {
			modules[strings.TrimSuffix(name, ".py")] = path
		}
	}
	return modules
}
