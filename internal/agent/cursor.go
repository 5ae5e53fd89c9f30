package agent

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"gsd/internal/agent/settings"
)

// cursor denies a test command, and does not rewrite it. Cursor accepts a new command only together with "allow", which
// may skip the user's approval.
func cursor() Agent {
	return Agent{
		Name: "cursor", Title: "Cursor",
		read: readCursor, layout: cursorLayout,
		recognises: func(p payload) bool { return p.has("cursor_version") },
		deny: func(reason string) any {
			return object{"permission": "deny", "user_message": reason, "agent_message": reason}
		},
		annotate: func(_ call, note string) any { return object{"additional_context": note} },
		todo: []string{
			"Trust the workspace.",
			"gsd run needs Docker's socket, so it may have to run outside the sandbox. " + dockerWarning,
		},
	}
}

func readCursor(p payload) (call, bool) {
	c := p.shellCall("tool_input", "working_directory")
	var roots []string
	if !filepath.IsAbs(c.dir) && json.Unmarshal(p["workspace_roots"], &roots) == nil && len(roots) > 0 {
		c.dir = filepath.Join(roots[0], c.dir)
	}
	switch strings.ToLower(c.event) {
	case "pretooluse":
	case "posttooluse":
		result := p.object("tool_output")
		c.done, c.exitCode = true, result.number("exitCode")
		c.output = result.text("output") + result.text("stdout") + "\n" + result.text("stderr")
	case "posttoolusefailure":
		c.done, c.output, c.exitCode = true, p.text("error_message"), new(1)
	default:
		return c, false
	}
	return c, p.text("tool_name") == "Shell" || p.text("tool_name") == "Bash"
}

func cursorLayout(s Scope) layout {
	file := s.path(".cursor/hooks.json")
	hooks := []settings.Item{versionEntry(file)}
	for _, event := range []string{"preToolUse", "postToolUse", "postToolUseFailure"} {
		hooks = append(hooks, hookEntry(file, "cursor", event, `{"command":%q,"matcher":"Shell","timeout":10}`))
	}
	return layout{
		signs:  []string{s.path(".cursor")},
		hooks:  hooks,
		skills: s.sharedSkills(),
		mcp:    mcpEntry(s.path(".cursor/mcp.json")),
	}
}
