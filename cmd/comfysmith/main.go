// Command comfysmith runs, repairs, edits and extends ComfyUI workflows.
package main

import (
	"os"

	"comfysmith/internal/surface/cli"
)

func main() { os.Exit(cli.Main("comfysmith")) }
