package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"comfysmith/internal/surface/pack"
	"comfysmith/internal/task/forge"
)

func (a *app) installCommand() *cobra.Command {
	var request pack.Request
	command := &cobra.Command{
		Use:   "install",
		Short: "Put the pack into ComfyUI: the sidebar tab, and forged nodes without a restart",
		Long: `Put the pack into ComfyUI: the sidebar tab, and forged nodes without a restart.

The pack adds no node. It runs this program while ComfyUI runs, in the project
folder that --dir names, or else in one of its own. The folder of ComfyUI is
remembered for the forge. Run this again after moving or upgrading the program.`,
		Example: "  comfysmith install --comfyui ~/ComfyUI",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			request.Project = a.options.Dir
			result, err := pack.Install(command.Context(), a.workspace(), request)
			if err != nil {
				return err
			}
			return a.print(result, func(w io.Writer) {
				fmt.Fprintf(w, "The pack is in %s.\nRestart ComfyUI, and open the link that it prints.\n", result.Path)
			})
		},
	}
	addSiteFlags(command.Flags(), &request.Site)
	return command
}

func addSiteFlags(flags *pflag.FlagSet, site *forge.Site) {
	flags.StringVar(&site.ComfyUI, "comfyui", "", "ComfyUI's `folder`, which holds custom_nodes")
	flags.StringVar(&site.Python, "python", "", "the `path` of ComfyUI's Python")
}
