package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/base/jsontree"
)

// fakeComfyMCP answers as the official server does, and notes each call in calls.log.
func fakeComfyMCP() {
	server := mcp.NewServer(&mcp.Implementation{Name: "comfy-mcp"}, nil)
	for name, schema := range map[string]string{
		"server_info":  `{"type":"object"}`,
		"run_workflow": `{"type":"object","required":["workflow_path"],"properties":{"workflow_path":{},"confirm_spend":{}}}`,
		"job":          `{"type":"object","properties":{"action":{},"prompt_id":{}}}`,
	} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			calls, _ := os.ReadFile("calls.log")
			text := fmt.Sprintf(`{"prompt_id":"p%d","got":%s,"local":%q,"remote":%q,"extra":%q}`,
				len(calls), request.Params.Arguments, os.Getenv("COMFY_LOCAL_URL"), os.Getenv("COMFYUI_URL"), os.Getenv("EXTRA"))
			failed := strings.Contains(text, "bad.json")
			if failed {
				fmt.Fprintln(os.Stderr, "comfy_mcp.ComfyCliError: the server went away")
				text = "Error executing tool " + name
			}
			return &mcp.CallToolResult{IsError: failed, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, os.WriteFile("calls.log", append(calls, name+"\n"...), 0o644)
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}

func TestAgentCommands(t *testing.T) {
	runScripts(t, "agents", func(env *testscript.Env) error {
		env.Setenv("URL", comfytest.New(t).URL)
		return nil
	}, nil)
}

// officialMCP returns the real comfy-mcp program, and skips the test if there is none.
func officialMCP(t *testing.T) string {
	program := os.Getenv("COMFY_MCP")
	if program == "" {
		t.Skip("needs the packages comfy-mcp and comfy-cli: set COMFY_MCP to the program")
	}
	return program
}

func TestBridgeOnComfyUI(t *testing.T) {
	program, r := officialMCP(t), newRunner(t, comfytest.Real(t))
	r.write("config.json", fmt.Sprintf(`{"servers":[{"id":"local","url":%q,"mcp_command":%q,"mcp_env":{"HOME":%q,"DO_NOT_TRACK":"1"}}]}`, comfytest.Real(t), program, r.dir))
	r.write("plain.json", plainEditor)
	r.url = "" // comfy-cli sends an Origin, so ComfyUI would refuse it through the proxy
	call := func(tool, arguments string) *jsontree.Value {
		return r.ends(r.prepare(t.Context(), "mcp", "call", tool, "--arguments", arguments, "--job-id", "k"), "", 0).Get("result")
	}
	first, again := call("run_workflow", `{"workflow_path":"plain.json"}`), call("run_workflow", `{"workflow_path":"plain.json"}`)
	if id := first.Get("prompt_id"); id.Str() == "" || !id.Equal(again.Get("prompt_id")) || !id.Equal(call("job", `{"action":"status"}`).Get("prompt_id")) {
		t.Errorf("got %s, then %s", first, again)
	}
	if fetched := call("fetch_outputs", `{"out_dir":"fetched"}`); !strings.Contains(fetched.String(), ".png") {
		t.Errorf("fetched %s", fetched)
	}
	r.ends(r.prepare(t.Context(), "run", "plain.json", "--job-id", "k"), "", 1)
}
