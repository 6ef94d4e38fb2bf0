package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"comfysmith/internal/base/jsontree"
)

func init() {
	measures["mcp"] = measure{"the tool list and a warm `check` call, beside comfy-mcp's", measureMCP}
	measures["gallery"] = measure{"the gallery's first screen with 100 and 10,000 runs", measureGallery}
}

// medianCall is the median time of a function, after one call to warm up.
func medianCall(rounds int, call func() error) (time.Duration, error) {
	var took []time.Duration
	for range rounds + 1 {
		began := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		took = append(took, time.Since(began))
	}
	return slices.Sorted(slices.Values(took[1:]))[rounds/2], nil
}

func measureMCP(r *rig) error {
	c, err := newRace(r)
	if err != nil {
		return err
	}
	ctx, file := context.Background(), filepath.Join(r.dir, "tiny.json")
	var took []time.Duration
	for _, server := range []struct {
		command        *exec.Cmd
		tool, argument string
	}{{c.command(c.ours, "mcp", "--url", c.url), "check", "workflow"}, {c.command("comfy-mcp"), "validate_workflow", "workflow_path"}} {
		server.command.Env = append(os.Environ(), "COMFYUI_URL=", "COMFY_WHERE=local", "COMFY_LOCAL_URL="+c.url)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server.command}, nil)
		if err != nil {
			return err
		}
		listed, listErr := session.ListTools(ctx, nil)
		median, err := medianCall(9, func() error {
			reply, err := session.CallTool(ctx, &mcp.CallToolParams{Name: server.tool, Arguments: map[string]string{server.argument: file}})
			if err == nil && reply.IsError {
				return errors.New(server.tool + " failed")
			}
			return err
		})
		if err := errors.Join(listErr, err, session.Close()); err != nil {
			return err
		}
		list, _ := json.Marshal(listed.Tools) // it came as JSON
		fmt.Printf("%s: %d tools in %d bytes; %s takes %s\n", filepath.Base(server.command.Path), len(listed.Tools), len(list), server.tool, median)
		took = append(took, median)
	}
	fmt.Printf("comfy-mcp takes %.0f times as long\n", float64(took[1])/float64(took[0]))
	return nil
}

// measureGallery asks for what the page does: a page of runs, then each one's thumbnail.
func measureGallery(r *rig) error {
	c, err := newRace(r)
	if err != nil {
		return err
	}
	server := c.command(c.ours, "serve", "--attached", "--listen", "127.0.0.1:0", "--url", c.url)
	stdin, inErr := server.StdinPipe()
	stdout, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return err
	}
	defer stdin.Close()
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return err
	}
	get := func(method, path, body string) ([]byte, error) {
		request, _ := http.NewRequest(method, jsontree.MustParse(greeting).Get("url").Str()+path, strings.NewReader(body)) // the server gave the URL
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s: %s", path, reply.Status)
		}
		return io.ReadAll(reply.Body)
	}
	screen := func() error {
		page, err := get("POST", "/v1/runs/list", `{"limit": 30}`)
		if err != nil {
			return err
		}
		for _, run := range jsontree.MustParse(string(page)).Get("runs").Items() {
			_, failure := get("GET", "/v1/runs/"+run.Get("prompt_id").Str()+"/outputs/0?size=400", "")
			err = errors.Join(err, failure)
		}
		return err
	}
	var took []time.Duration
	for _, more := range []int{100, 9_900} {
		for ; more > 0; more -= 1000 { // in folders of a size that the server lists quickly
			count := min(more, 1000)
			first := c.colours(count)
			if _, err := timed(c.command(c.ours, "batch", "run", "tiny.json", "--url", c.url, "--set", c.folder(), "--sweep", fmt.Sprintf("1.color=%d..%d", first, first+count-1))); err != nil {
				return err
			}
		}
		median, err := medianCall(15, screen)
		if err != nil {
			return err
		}
		took = append(took, median)
	}
	fmt.Printf("100 runs: %s; 10,000 runs: %s; %.2f times as long\n", took[0], took[1], float64(took[1])/float64(took[0]))
	return nil
}
