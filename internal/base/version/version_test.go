package version

import (
	"strings"
	"testing"

	"comfysmith/internal/base/testenv"
)

func TestThePackagesHaveThisVersion(t *testing.T) {
	for path, line := range map[string]string{
		".goreleaser.yaml": "version_template: " + Number,
		"internal/surface/pack/comfysmith/pyproject.toml": `version = "` + Number + `"`,
	} {
		if !strings.Contains(string(testenv.Read(t, testenv.Project(t, path))), line+"\n") {
			t.Errorf("%s lacks %s", path, line)
		}
	}
}
