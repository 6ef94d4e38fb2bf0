package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/base/jsontree"
)

// invertBlueprint is a subgraph with one picture in and one out.
const invertBlueprint = `{"last_node_id":2,"version":0.4,"links":[],
"nodes":[{"id":2,"type":"6f1d2c3e-0000-4000-8000-000000000001","pos":[5,5],"mode":0,"widgets_values":[],
  "inputs":[{"name":"image","type":"IMAGE","link":null}],"outputs":[{"name":"IMAGE","type":"IMAGE","links":[]}]}],
"definitions":{"subgraphs":[{"id":"6f1d2c3e-0000-4000-8000-000000000001","name":"Invert Colours","description":"Makes a negative.",
  "inputNode":{"id":-10},"outputNode":{"id":-20},
  "inputs":[{"name":"image","type":"IMAGE","linkIds":[1]}],"outputs":[{"name":"IMAGE","type":"IMAGE","linkIds":[2]}],
  "nodes":[{"id":1,"type":"ImageInvert","mode":0,"inputs":[{"name":"image","type":"IMAGE","link":1}],"outputs":[{"name":"IMAGE","type":"IMAGE","links":[2]}]}],
  "links":[{"id":1,"origin_id":-10,"origin_slot":0,"target_id":1,"target_slot":0,"type":"IMAGE"},
           {"id":2,"origin_id":1,"origin_slot":0,"target_id":-20,"target_slot":0,"type":"IMAGE"}]}]}}`

// plainEditor saves an empty picture, in the editor's format.
const plainEditor = `{"last_node_id":2,"last_link_id":1,"version":0.4,"links":[[1,1,0,2,0,"IMAGE"]],"nodes":[
{"id":1,"type":"EmptyImage","pos":[0,0],"mode":0,"outputs":[{"name":"IMAGE","type":"IMAGE","links":[1]}],"widgets_values":[64,48,1,0]},
{"id":2,"type":"SaveImage","pos":[400,0],"mode":0,"inputs":[{"name":"images","type":"IMAGE","link":1}],"widgets_values":["plain"]}]}`

// libraryServer is a fake ComfyUI with saved workflows, templates, models and a log.
func libraryServer(t *testing.T) *comfytest.Fake {
	fake := comfytest.New(t)
	for route, body := range map[string]string{
		"GET /userdata":             `["plain.json","old/plain.json","../../escape.json","notes.json","gone.json","readme.txt"]`,
		"GET /models":               `["checkpoints","loras"]`,
		"GET /models/checkpoints":   `["a.safetensors"]`,
		"GET /models/loras":         `[]`,
		"GET /internal/logs/raw":    `{"entries":[{"t":"1","m":"first\n"},{"t":"2","m":"token s3cret-token seen\n"}]}`,
		"GET /workflow_templates":   `{"some-pack":["Demo One"]}`,
		"GET /global_subgraphs":     `{"abc":{"name":"Invert Colours","info":{"node_pack":"comfyui"}}}`,
		"GET /global_subgraphs/abc": `{"data":` + jsontree.NewString(invertBlueprint).String() + `}`,
		"GET /templates/index.json": `[{"title":"Image","templates":[
			{"name":"blank_canvas","title":"Blank canvas","description":"Saves an empty picture.","tags":["Basics"]},
			{"name":"api_upscale","title":"Upscale a picture","openSource":false}]}]`,
		"GET /templates/blank_canvas.json":             plainEditor,
		"GET /api/workflow_templates/some-pack/{name}": plainEditor,
	} {
		fake.Reply(route, body)
	}
	fake.Handle("GET /userdata/{file}", func(w http.ResponseWriter, r *http.Request) {
		switch r.PathValue("file") {
		case "workflows/notes.json":
			_, _ = w.Write([]byte(`{"todo":"tidy up"}`))
		case "workflows/gone.json":
			http.NotFound(w, r)
		default:
			_, _ = w.Write([]byte(plainEditor))
		}
	})
	return fake
}

// TestSkills gives its scripts a server at $URL, and at $DEAD one that has stopped.
func TestSkills(t *testing.T) {
	fake, dead := libraryServer(t), comfytest.New(t)
	dead.Close()
	runScripts(t, "skills", func(env *testscript.Env) error {
		env.Setenv("URL", fake.URL)
		env.Setenv("DEAD", dead.URL)
		return os.WriteFile(filepath.Join(env.WorkDir, "plain.json"), []byte(plainEditor), 0o644)
	}, nil)
}
