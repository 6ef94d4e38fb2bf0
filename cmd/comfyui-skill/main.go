// Command comfyui-skill is comfysmith under the name that existing agent skills call.
package main

import (
	"os"

	"comfysmith/internal/surface/cli"
)

func main() { os.Exit(cli.Main("comfyui-skill")) }
