package cli

import (
	"github.com/spf13/cobra"

	"comfysmith/internal/task/forge"
)

// forgeFlags are those that all forge commands take.
type forgeFlags struct {
	site       forge.Site
	unconfined bool
}

func (a *app) forgeCommand() *cobra.Command {
	var shared forgeFlags
	command := group("forge", "Make and test custom nodes", "  comfysmith forge verify my_node.py", a.forgeVerifyCommand(&shared))
	flags := command.PersistentFlags()
	flags.StringVar(&shared.site.ComfyUI, "comfyui", "", "ComfyUI's `folder`")
	flags.StringVar(&shared.site.Python, "python", "", "the `path` of ComfyUI's Python")
	flags.BoolVar(&shared.unconfined, "allow-unconfined", false, "run code unasked where the sandbox cannot close files or the network")
	return command
}
