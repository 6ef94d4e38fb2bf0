package e2e

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/backend/hivemind/hivemindtest"
	"comfysmith/internal/backend/manager/managertest"
	"comfysmith/internal/base/jsontree"
)

// TestDependencies gives each script a ComfyUI at $URL with a Manager and with its
// models in $WORK/models, Manager's lists in $PACKS, a model host at $HOST, and a Hivemind.
func TestDependencies(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader([]byte("weights\n")))
	}))
	t.Cleanup(host.Close)
	packs := managertest.Lists(t, `[{"filename": "face.pt", "save_path": "ultralytics", "url": "`+host.URL+`/face", "size": "52MB"}]`,
		managertest.Listing{Repository: "https://github.com/a/Alpha", Title: "Alpha", Stars: 9, Classes: []string{"Detector", "Shared"}},
		managertest.Listing{Repository: "https://github.com/b/Beta", Title: "Beta", Classes: []string{"Shared"}})
	hive := hivemindtest.New(t, `{"resources": [], "message_feed": [{"message_id": 1373291419434877078, "guild_id": 1, "channel_id": 2, "content": "VACE likes shift 8"}]}`)
	runScripts(t, "deps", func(env *testscript.Env) error {
		server := comfytest.New(t)
		managertest.Add(server, managertest.V4)
		loras := filepath.Join(env.WorkDir, "models", "loras")
		server.Reply("GET /internal/folder_paths", `{"loras": [`+jsontree.NewString(loras).String()+`]}`)
		env.Vars = append(env.Vars, "URL="+server.URL, "PACKS="+packs, "HOST="+host.URL, "HIVE="+hive.URL, "HIVE_KEY="+hivemindtest.Key)
		return os.MkdirAll(loras, 0o755)
	}, nil)
}
