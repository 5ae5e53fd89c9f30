package cli

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/agent"
)

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook AGENT",
		Short: "Answer a coding agent's hook: send its tests to gsd run, and explain failures",
		Long: "Reads a hook's payload on stdin and prints the reply, or nothing for no opinion.\n" +
			"AGENT is one of " + strings.Join(agent.Names(), ", ") + ".",
		Example: `  echo '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"npm test"}}'` +
			" | gsd hook claude",
		Args:      cobra.ExactArgs(1),
		ValidArgs: agent.Names(),
		RunE:      func(_ *cobra.Command, args []string) error { return a.answerHook(args[0]) },
	}
}

func (a *app) answerHook(name string) error {
	debug.SetGCPercent(400) // the usual hook then ends before its first collection
	caller, err := agent.Named(name)
	if err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil //nolint:nilerr // without a home the user's permission rules cannot be read, so gsd has no opinion
	}
	reply := caller.Answer(a.stdin, home)
	if reply == nil {
		return nil
	}
	return a.printJSON(reply)
}
