package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/bridge"
)

func (a *app) bridgeListCommand(name, short string, probe bool) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  comfysmith mcp " + name, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			listing, err := bridge.Tools(command.Context(), a.workspace(), probe)
			if err != nil {
				return err
			}
			return a.print(listing, func(w io.Writer) {
				rows := [][]string{{"TOOL", "PARAMETERS"}}
				for _, tool := range listing.Tools {
					rows = append(rows, []string{tool.Name, strings.Join(tool.Parameters.Keys(), ", ")})
				}
				if table(w, rows); probe {
					fmt.Fprintf(w, "\n%s", listing.ServerInfo.Indented())
				}
			})
		},
	}
}

func (a *app) bridgeCallCommand() *cobra.Command {
	var request bridge.Request
	var arguments string
	var yes bool
	command := &cobra.Command{
		Use:   "call NAME",
		Short: "Call a tool of the official Comfy MCP",
		Long: `Call a tool of the official Comfy MCP. With --job-id a submission is safe to repeat,
and a tool that takes a prompt_id gets that job's.`,
		Example: `  comfysmith mcp call run_workflow --arguments '{"workflow_path": "poster.json"}' --job-id order-42
  comfysmith mcp call fetch_outputs --arguments '{"out_dir": "outputs"}' --job-id order-42`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if request.Arguments, err = jsontree.ParseString(arguments); err != nil || request.Arguments.Kind() != jsontree.Object {
				return fault.New(fault.InvalidArgs, "--arguments is not a JSON object").WithHint(`write it as {"name": "value"}`)
			}
			request.Tool, request.Consent = args[0], a.consent(yes)
			result, err := bridge.Call(command.Context(), a.workspace(), request)
			if err != nil {
				return err
			}
			return a.print(result, nil)
		},
	}
	command.Flags().StringVar(&arguments, "arguments", "{}", "the tool's arguments as a `JSON` object")
	command.Flags().StringVar(&request.JobID, "job-id", "", "a `key` for the submission")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "agree to what the arguments confirm, such as spending credits")
	return command
}
