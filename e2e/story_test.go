package e2e

import (
	"encoding/binary"
	"hash/crc32"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/backend/llm"
	"comfysmith/internal/backend/llm/llmtest"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/base/testenv"
	"comfysmith/internal/task/forge/forgetest"
)

// writePicture saves the runner's picture with a text chunk, as ComfyUI writes one.
func (r *runner) writePicture(name, key, text string) {
	const afterHeader = 33
	picture, chunk := testenv.Read(r, filepath.Join(r.dir, "grey.png")), []byte("tEXt"+key+"\x00"+text)
	framed := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(chunk)-4)), chunk...), crc32.ChecksumIEEE(chunk))
	r.write(name, string(slices.Insert(picture, afterHeader, framed...)))
}

// says runs a command and checks that its output holds want.
func (r *runner) says(want string, args ...string) *jsontree.Value {
	r.Helper()
	c := r.prepare(r.Context(), args...)
	if err := c.Run(); !strings.Contains(c.stdout.String()+c.stderr.String(), want) {
		r.Fatalf("%s: %v, want %s\n%.3000s%s", c, err, want, &c.stdout, &c.stderr)
	}
	return lastJSON(c.stdout.String())
}

// storyModel forges a node when asked to, and wires it in once it is told of it.
func storyModel(request llm.Request) llmtest.Turn {
	switch {
	case forgetest.Role(request) != "":
		return forgetest.Answer(request)
	case len(request.Tools) == 0:
		return llmtest.Say(`{"research": false, "implement": true}`)
	case strings.Contains(llmtest.Transcript(request), forgetest.Class+"("):
		return llmtest.Call("edit", `{"ops":[{"op":"insert","from":["7",0],"class":"`+forgetest.Class+`"}],"summary":"Darkened it."}`)
	}
	return llmtest.Call("missing_node", `{"description":"`+forgetest.Ask+`"}`)
}

func TestTheWholeStoryOnComfyUI(t *testing.T) {
	testenv.Isolate(t)
	comfyUI := comfytest.Private(t)
	r := newRunner(t, comfyUI.URL)
	comfyUI.Kill()
	r.says(`"path"`, "install", "--comfyui", comfyUI.Base)
	comfyUI.Start()

	r.writePicture("found.png", "workflow", string(testenv.Read(t, testenv.Project(t, "examples", "broken.json"))))
	r.says(`"ok":false`, "check", "found.png")
	r.says(`"status":"fixed"`, "debug", "found.png", "-o", "fixed.json")
	r.says(`"outcome":"edited"`, "ask", "set the blur radius to 4", "--graph", "fixed.json", "--session", "dusk")

	for name, value := range llmtest.Serve(t, llmtest.Func(storyModel)).Env() {
		t.Setenv(name, value)
	}
	const wish = "I would like to darken the image by a factor before it is saved"
	wanted := r.says(`"outcome":"needs_input"`, "ask", wish, "--session", "dusk").Get("missing_node").Str()
	r.says(`"status":"banked"`, "forge", wanted, "--yes", "--comfyui", comfyUI.Base)
	r.says(`"skill":"local/dusk"`, "ask", wish, "--session", "dusk", "--save", "dusk")

	var factor string
	for line := range strings.Lines(r.says(forgetest.Class, "show", "dusk").Get("text").Str()) {
		if id, rest, _ := strings.Cut(line, " "); strings.HasPrefix(rest, forgetest.Class) {
			factor = id + ".factor"
		}
	}
	r.says(`"succeeded":3`, "batch", "run", "dusk", "--sweep", factor+"=0.25..0.75:0.25")

	ran := r.agent(nil).use("run", `{"workflow":"dusk","args":{"`+factor+`":0},"only":["8"]}`, `"status":"success"`)
	file, err := os.Open(ran.Get("outputs").At(0).Get("local_path").Str())
	r.check(err)
	defer file.Close()
	picture, err := png.Decode(file)
	r.check(err)
	if red, green, blue, _ := picture.At(400, 400).RGBA(); red+green+blue != 0 {
		t.Error("the forged node did not darken the picture")
	}
	r.submitted(4)
}
