package e2e

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/backend/store"
)

// Each script holds the files of a release, and a dump of its database. "restore DUMP"
// fills in @WORK@ and @URL@ everywhere, and loads the dump.
func TestWhatReleasesStoredStillOpens(t *testing.T) {
	restore := func(script *testscript.TestScript, _ bool, args []string) {
		places := strings.NewReplacer("@WORK@", filepath.ToSlash(script.MkAbs(".")), "@URL@", comfytest.New(t).URL)
		script.Check(filepath.WalkDir(script.MkAbs("."), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return os.WriteFile(path, []byte(places.Replace(script.ReadFile(path))), 0o644)
		}))
		state := filepath.Join(script.Getenv("COMFYSMITH_HOME"), "state")
		script.Check(os.MkdirAll(state, 0o700))
		db, err := sql.Open("sqlite", filepath.Join(state, store.FileName))
		script.Check(err)
		defer db.Close()
		_, err = db.Exec(script.ReadFile(args[0]))
		script.Check(err)
	}
	runScripts(t, "stored", nil, map[string]func(*testscript.TestScript, bool, []string){"restore": restore})
}
