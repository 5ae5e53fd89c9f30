package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/agent"
	"gsd/internal/plan/project"
	"gsd/internal/sys/plain"
)

func (a *app) installHooksCommand() *cobra.Command {
	var (
		request agent.InstallOptions
		global  bool
		agents  = agent.All()
		chosen  = make([]bool, len(agents))
	)
	cmd := &cobra.Command{
		Use:   "install-agent-hooks",
		Short: "Make coding agents run their tests through gsd",
		Long: "Adds gsd's hooks and a short skill to the project. With no agent named, it installs for\n" +
			"Claude Code, Codex and any other agent whose folder is there.",
		Example: `  gsd install-agent-hooks
  gsd install-agent-hooks --claude --mcp --global --dry-run
  gsd install-agent-hooks --uninstall`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for i, each := range agents {
				if chosen[i] {
					request.Agents = append(request.Agents, each)
				}
			}
			if request.Scope, err = hookScope(cmd.Context(), global); err != nil {
				return err
			}
			report, err := request.Do()
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report)
			}
			printInstall(a.stdout, report)
			return nil
		},
	}
	flags := cmd.Flags()
	for i, each := range agents {
		flags.BoolVar(&chosen[i], each.Name, false, "for "+each.Title)
	}
	flags.BoolVar(&global, "global", false, "for every project of this user")
	flags.BoolVar(&request.MCP, "mcp", false, "also register gsd mcp as an MCP server")
	flags.BoolVar(&request.DryRun, "dry-run", false, "say what would change, and change nothing")
	flags.BoolVar(&request.Uninstall, "uninstall", false, "remove what was added, the MCP server included")
	return cmd
}

func hookScope(ctx context.Context, global bool) (agent.Scope, error) {
	home, err := os.UserHomeDir()
	if err != nil || global {
		return agent.Scope{Home: home}, err
	}
	root, _, err := project.Locate(ctx, ".")
	return agent.Scope{Project: root, Home: home}, err
}

func printInstall(w io.Writer, report agent.Report) {
	if len(report.Agents) > 0 {
		fmt.Fprintf(w, "Agents: %s\n", strings.Join(report.Agents, ", "))
	}
	if len(report.Changes) == 0 {
		fmt.Fprintln(w, "Nothing to change.")
	}
	for _, c := range report.Changes {
		why := ""
		if c.Action == "kept" {
			why = " (it has your own changes)"
		}
		fmt.Fprintf(w, "  %-7s %s%s\n", c.Action, plain.Text(c.Path), why)
	}
	if report.DryRun {
		fmt.Fprintln(w, "Dry run: nothing was written.")
	}
	if len(report.Todo) > 0 {
		fmt.Fprintf(w, "Left to you:\n  - %s\n", strings.Join(report.Todo, "\n  - "))
	}
}
