package comfysmith_test

import (
	"errors"
	"os"
	"testing"

	"comfysmith"
	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/base/testenv"
)

// wholeRun stands in for a test while the examples run, which have none.
type wholeRun struct {
	testing.TB
	cleanups []func()
}

func (*wholeRun) Helper()            {}
func (w *wholeRun) Cleanup(f func()) { w.cleanups = append(w.cleanups, f) }

// TestMain gives the examples a home and a server of their own.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	run := &wholeRun{}
	for name, value := range map[string]string{"COMFYSMITH_HOME": home, "COMFYSMITH_OFFLINE": "1", "COMFYSMITH_URL": comfytest.New(run).URL} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
	for _, cleanup := range run.cleanups {
		cleanup()
	}
}

func TestFailuresCarryTheirCode(t *testing.T) {
	client := comfysmith.New(comfysmith.Options{})
	defer client.Close()
	_, notJSON := client.Check(t.Context(), []byte("{"))
	_, unknownName := client.Run(t.Context(), testenv.Read(t, "examples/poster.json"), comfysmith.RunOptions{Args: map[string]any{"sead": 1}})
	for code, err := range map[string]error{"INVALID_FORMAT": notJSON, "INVALID_ARGS": unknownName} {
		if failure, _ := errors.AsType[*comfysmith.Error](err); failure == nil || failure.Code != code {
			t.Errorf("got %#v, want the code %s", err, code)
		}
	}
}

func TestADebugStreamCanBeLeft(t *testing.T) {
	client := comfysmith.New(comfysmith.Options{NoModel: true})
	defer client.Close()
	for event, err := range client.Debug(t.Context(), testenv.Read(t, "examples/broken.json"), comfysmith.DebugOptions{}) {
		if err != nil || event.Step == "" {
			t.Errorf("the first event is %+v, %v", event, err)
		}
		break
	}
}
