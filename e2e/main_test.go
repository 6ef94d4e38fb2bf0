// Package e2e tests comfysmith through the user's door: as a process.
package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"comfysmith/internal/base/testenv"
	"comfysmith/internal/surface/cli"
)

// TestMain puts both commands on the PATH of every test.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"comfysmith":     func() { os.Exit(cli.Main("comfysmith")) },
		"comfyui-skill":  func() { os.Exit(cli.Main("comfyui-skill")) },
		"fake-comfy-mcp": fakeComfyMCP,
	})
}

// runScripts runs testdata/DIR/*.txtar, each with a home of its own, offline, and
// with $EXAMPLES naming the examples folder. Setup and commands may be nil.
func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error, commands map[string]func(*testscript.TestScript, bool, []string)) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", dir),
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("COMFYSMITH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("COMFYSMITH_OFFLINE", "1")
			env.Setenv("COMFYSMITH_URL", testenv.NoServer)
			env.Setenv("EXAMPLES", testenv.Project(t, "examples"))
			if setup == nil {
				return nil
			}
			return setup(env)
		},
	})
}

func TestCommandLine(t *testing.T) { runScripts(t, "usage", nil, nil) }
