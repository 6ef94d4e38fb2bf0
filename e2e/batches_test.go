package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/backend/store/storetest"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/testenv"
)

const swatchPrompt = `{
	"1": {"class_type": "EmptyImage", "inputs": {"width": 8, "height": 8, "batch_size": 1, "color": 0}},
	"2": {"class_type": "SaveImage", "inputs": {"images": ["1", 0], "filename_prefix": "swatch"}}}`

func TestBatchInAStorm(t *testing.T) {
	storetest.EachURL(t, func(t *testing.T, databaseURL string) {
		t.Parallel()
		steady, shaky := comfytest.New(t), comfytest.New(t)
		for _, server := range []*comfytest.Fake{steady, shaky} {
			server.Pace(func(*jsontree.Value) time.Duration { return 40 * time.Millisecond })
		}
		storm(t, databaseURL, 120, steady.URL, shaky.URL, shaky.Restart)
	})
}

func TestBatchInAStormOnComfyUI(t *testing.T) {
	storetest.EachURL(t, func(t *testing.T, databaseURL string) {
		steady, shaky := comfytest.Private(t), comfytest.Private(t)
		storm(t, databaseURL, 1000, steady.URL, shaky.URL, func() { shaky.Kill(); shaky.Start() })
	})
}

// storm runs a batch on three workers while they are killed, replies are dropped,
// the shaky server restarts and PostgreSQL goes away.
func storm(t *testing.T, databaseURL string, count int, steady, shaky string, restart func()) {
	r := newRunner(t, steady)
	r.write("swatch.json", swatchPrompt)
	second := comfytest.NewProxy(t, shaky)
	var mu sync.Mutex
	restarted, sent, dropped := false, map[string][]string{}, 0
	random := rand.New(rand.NewPCG(8, 8))
	for name, proxy := range map[string]*comfytest.Proxy{"steady": r.proxy, "shaky": second} {
		proxy.OnPrompt(func(body []byte) {
			mu.Lock()
			defer mu.Unlock()
			item := jsontree.MustParse(string(body)).Get("prompt").Get("1").Get("inputs").Get("color").Text()
			sent[item] = append(sent[item], fmt.Sprint(name, " restarted:", restarted))
		})
		proxy.Always(func(route string) comfytest.Fate {
			mu.Lock()
			defer mu.Unlock()
			if route == "GET /ws" || random.IntN(20) > 0 {
				return comfytest.Fate{}
			}
			dropped++
			return comfytest.Fate{DropReply: true}
		})
	}
	begun := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(sent)
	}
	command := func(ctx context.Context, args ...string) *call {
		return r.prepare(ctx, append(args, "--database-url", databaseURL)...)
	}
	r.ends(command(t.Context(), "batch", "run", "swatch.json", "--sweep", fmt.Sprint("1.color=1..", count),
		"--servers", r.url+","+second.URL, "--retry-lost", "--detach"), "running", 0)

	workers := make([]*call, 3)
	replaceAll := func() {
		for i, worker := range workers {
			if worker != nil {
				r.check(worker.Process.Kill())
				_ = worker.Wait()
			}
			workers[i] = command(t.Context(), "worker")
			r.check(workers[i].Start())
		}
	}
	replaceAll()
	const stages = 8
	for stage := 1; stage < stages; stage++ {
		for deadline := time.Now().Add(2 * time.Minute); begun() < stage*count/stages; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("stuck at %d items", begun())
			}
		}
		switch {
		case stage == 3:
			restart()
			mu.Lock()
			restarted = true
			mu.Unlock()
		case stage == 5 && databaseURL != "":
			storetest.Disrupt(t, databaseURL)
		default:
			replaceAll()
		}
	}
	result := r.ends(command(t.Context(), "batch", "status", "--wait"), "finished", 0)

	lines := strings.Split(strings.TrimSpace(string(testenv.Read(t, result.Get("results_path").Str()))), "\n")
	for _, line := range lines {
		r.isPicture(jsontree.MustParse(line))
	}
	pictures, _ := filepath.Glob(filepath.Join(result.Get("dir").Str(), "*_swatch*"))
	if len(lines) != count || len(pictures) != count {
		t.Errorf("%d results and %d pictures for %d items", len(lines), len(pictures), count)
	}
	mu.Lock()
	defer mu.Unlock()
	again := 0
	for item, places := range sent {
		for _, earlier := range places[:len(places)-1] {
			if again++; earlier != "shaky restarted:false" {
				t.Errorf("item %s was sent to %q", item, places)
			}
		}
	}
	t.Logf("%d items, %d replies dropped, %d sent again after the restart", count, dropped, again)
}

func TestAWorkerReportsAndStopsCleanly(t *testing.T) {
	r := newRunner(t, comfytest.New(t).URL)
	r.write("swatch.json", swatchPrompt)
	worker := r.prepare(t.Context(), "worker")
	worker.Stderr = nil
	pipe, err := worker.StderrPipe()
	r.check(err)
	r.check(worker.Start())
	log := bufio.NewReader(pipe)
	first, err := log.ReadString('\n')
	r.check(err)

	r.ends(r.prepare(t.Context(), "batch", "run", "swatch.json", "--sweep", "1.color=1..3", "--detach"), "running", 0)
	r.ends(r.prepare(t.Context(), "batch", "status", "--wait"), "finished", 0)
	for path, want := range map[string]string{"/healthz": `"status":"ok"`, "/metrics": `comfysmith_batch_attempts_total{status="success"} 3`} {
		reply, err := http.Get(jsontree.MustParse(first).Get("url").Str() + path)
		r.check(err)
		body, _ := io.ReadAll(reply.Body)
		if reply.Body.Close(); !bytes.Contains(body, []byte(want)) {
			t.Errorf("%s gives %s", path, body)
		}
	}
	r.check(worker.Process.Signal(syscall.SIGTERM))
	rest, _ := io.ReadAll(log)
	if err := worker.Wait(); err != nil || bytes.Count(rest, []byte(`"msg":"item"`)) != 3 {
		t.Errorf("%v\n%s", err, rest)
	}
}

func TestAnInterruptedBatchResumesByItsJobID(t *testing.T) {
	server := comfytest.New(t)
	r := newRunner(t, server.URL)
	r.write("swatch.json", swatchPrompt)
	r.write("rows.csv", "1.color\n1\n2\n3\n4\n")
	args := []string{"batch", "run", "swatch.json", "--input", "rows.csv", "--job-id", "k"}
	server.Hold()
	first := r.prepare(t.Context(), args...)
	r.check(first.Start())
	for r.proxy.Submissions() < 2 {
		time.Sleep(5 * time.Millisecond)
	}
	r.check(first.Process.Signal(os.Interrupt))
	if _ = first.Wait(); !strings.Contains(first.stderr.String(), "batch resume") {
		t.Errorf("Ctrl-C printed %s", &first.stderr)
	}
	server.Release()
	if result := r.ends(r.prepare(t.Context(), args...), "finished", 0); r.proxy.Submissions() != 4 {
		t.Errorf("%d prompts for %s", r.proxy.Submissions(), result)
	}
}
