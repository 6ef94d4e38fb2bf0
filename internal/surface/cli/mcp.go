package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"comfysmith/internal/surface/mcpserver"
)

// mcpFlags say what the MCP server offers.
type mcpFlags struct {
	mcpserver.Options
	allow []string
}

func (f *mcpFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.allow, "allow", nil, "a `folder`, besides the project's, in which agents may name files")
	flags.BoolVar(&f.ReadOnly, "read-only", false, "offer only the tools that change nothing")
	flags.BoolVar(&f.SkillTools, "skill-tools", false, "also offer each enabled skill as a tool of its own")
}

func (a *app) mcpCommand() *cobra.Command {
	var chosen mcpFlags
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve agents over MCP, set their hosts up, or call the official Comfy MCP",
		Long: `Serve agents over MCP on standard input and output. An agent's host starts this
command; "mcp setup" tells it how. "serve" offers the same tools over HTTP, at /mcp.

Relative paths start at the project's folder, and files outside it need --allow.`,
		Example: `  comfysmith mcp setup claude-code --install
  comfysmith mcp --dir ~/comfy-project --allow ~/Pictures`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.serveMCP(command.Context(), chosen) },
	}
	chosen.addTo(command)
	return command
}

// absolutePaths makes the options and the allowed folders hold in any folder.
func (a *app) absolutePaths(allow []string) error {
	a.options.Dir = filepath.Clean(a.options.Dir)
	paths := []*string{&a.options.Dir, &a.options.Catalog, &a.options.Packs}
	for i := range allow {
		paths = append(paths, &allow[i])
	}
	for _, path := range paths {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
	}
	return nil
}

func (a *app) serveMCP(ctx context.Context, chosen mcpFlags) error {
	if err := a.absolutePaths(chosen.allow); err != nil {
		return err
	}
	// Hosts start their servers in any folder, often the root.
	if err := os.Chdir(a.options.Dir); err != nil {
		return fmt.Errorf("the project's folder: %w", err)
	}
	ws := a.workspace()
	ws.Stdin, ws.Allowed = nil, append([]string{ws.Dir}, chosen.allow...)
	if a.terminal.stdin {
		fmt.Fprintln(a.stderr, `Waiting for an MCP client; Ctrl-C stops. "comfysmith mcp setup" connects an agent's host.`)
	}
	server := mcpserver.New(ctx, ws, chosen.Options)
	defer server.Close()
	return server.Serve(os.Stdin, os.Stdout)
}
