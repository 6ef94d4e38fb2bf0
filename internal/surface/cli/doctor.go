package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"comfysmith/internal/task/doctor"
	"comfysmith/internal/task/forge"
)

func (a *app) doctorCommand() *cobra.Command {
	var site forge.Site
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is set up, and the next step for what is not",
		Long: `Say what is set up, and the next step for what is not. "missing" marks what only some
commands need; a "problem", such as a server that does not answer, gives exit code 1.`,
		Example: "  comfysmith doctor",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			report := doctor.Examine(command.Context(), a.workspace(), site)
			return a.answer(report.OK, report, func(w io.Writer) {
				for _, f := range report.Findings {
					fmt.Fprintf(w, "%-8s %-15s %s\n", f.State, f.Name, f.Detail)
					if f.Next != "" {
						fmt.Fprintf(w, "%24s next: %s\n", "", f.Next)
					}
				}
			})
		},
	}
	addSiteFlags(command.Flags(), &site)
	return command
}
