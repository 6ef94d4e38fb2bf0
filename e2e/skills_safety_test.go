package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/testenv"
)

// inProject returns a command of ours that runs in a folder.
func inProject(dir string, args ...string) *exec.Cmd {
	command := exec.Command("comfyui-skill", args...)
	command.Dir = dir
	return command
}

// projectResult runs a command that must succeed, and returns its JSON.
func projectResult(t *testing.T, command *exec.Cmd) *jsontree.Value {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	result, parseErr := jsontree.Parse(stdout)
	if err != nil || parseErr != nil {
		t.Errorf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return result
}

func TestConcurrentChangesLoseNothing(t *testing.T) {
	testenv.Isolate(t)
	const callers = 20
	dir, url := t.TempDir(), comfytest.New(t).URL
	if err := os.WriteFile(filepath.Join(dir, "plain.json"), []byte(plainEditor), 0o644); err != nil {
		t.Fatal(err)
	}
	together := func(args func(n string) []string) {
		var running sync.WaitGroup
		for i := range callers {
			running.Go(func() { projectResult(t, inProject(dir, args(fmt.Sprint(i))...)) })
		}
		running.Wait()
	}

	together(func(n string) []string { return []string{"server", "add", "--id", "s" + n, "--url", url} })
	if got := projectResult(t, inProject(dir, "server", "list")).Len(); got != callers {
		t.Errorf("%d servers, want %d", got, callers)
	}
	together(func(n string) []string { return []string{"workflow", "import", "plain.json", "--name", "w" + n} })
	if got := projectResult(t, inProject(dir, "list")).Len(); got != callers {
		t.Errorf("%d skills, want %d", got, callers)
	}
	before := projectResult(t, inProject(dir, "info", "w0")).Get("parameters").Len()
	together(func(n string) []string { return []string{"workflow", "schema", "w0", "--expose", "c" + n + "=1.color"} })
	if got := projectResult(t, inProject(dir, "info", "w0")).Get("parameters").Len(); got != before+callers {
		t.Errorf("%d parameters, want %d", got, before+callers)
	}
}

// bulkyBundle has skills big enough that writing them takes most of an import.
func bulkyBundle(skills int, mark string) []byte {
	padding := strings.Repeat(mark, 100_000)
	var entries []string
	for i := range skills {
		entries = append(entries, fmt.Sprintf(`"local/w%d":{"workflow":{"1":{"class_type":"PrimitiveString","inputs":{"value":%q}}},"schema":{"pad":%[2]q}}`, i, padding))
	}
	return fmt.Appendf(nil, `{"config":{"servers":[{"id":"local","name":%q}]},"workflows":{%s}}`, padding, strings.Join(entries, ","))
}

func TestKilledWritersLeaveWholeFiles(t *testing.T) {
	testenv.Isolate(t)
	const skills, rounds = 12, 40
	dir, bundles := t.TempDir(), t.TempDir()
	for _, mark := range []string{"a", "b"} {
		if err := os.WriteFile(filepath.Join(bundles, mark), bulkyBundle(skills, mark), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	random, killed := rand.New(rand.NewPCG(1, 2)), 0
	for round := range rounds {
		command := inProject(dir, "--output-format", "stream-json", "config", "import", filepath.Join(bundles, "ab"[round%2:][:1]))
		events, err := command.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = events.Read(make([]byte, 1)) // the first skill is written, and the others are under way
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		_ = command.Process.Kill()
		if command.Wait() != nil {
			killed++
		}
		requireWholeFiles(t, dir)
	}
	t.Logf("%d of %d imports were killed while writing", killed, rounds)
	if killed == 0 {
		t.Error("no import was cut short")
	}
	projectResult(t, inProject(dir, "config", "import", filepath.Join(bundles, "a"))) // no lock outlives its holder
	if got := projectResult(t, inProject(dir, "list")).Len(); got != skills {
		t.Errorf("%d skills, want %d", got, skills)
	}
}

func requireWholeFiles(t *testing.T, dir string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" {
			return err
		}
		if _, err := jsontree.Parse(testenv.Read(t, path)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if filepath.Base(path) == "schema.json" { // a listed skill has its workflow
			_, err = os.Stat(filepath.Join(filepath.Dir(path), "workflow.json"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
