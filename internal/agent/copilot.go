package agent

import (
	"maps"
	"path/filepath"
	"strings"

	"gsd/internal/agent/settings"
)

// copilot denies and does not rewrite: its deny rules are flags of its own
// command line, which a hook cannot read.
func copilot() Agent {
	return Agent{
		Name: "copilot", Title: "GitHub Copilot CLI",
		read: readCopilot, layout: copilotLayout,
		recognises: func(p payload) bool { return p.has("timestamp") || p.has("toolName") },
		deny: func(reason string) any {
			// The decision is given in Claude Code's envelope too, for when it runs that hook.
			reply := eventReply("PreToolUse", denial(reason))
			maps.Copy(reply, denial(reason))
			return reply
		},
		annotate: func(_ call, note string) any { return object{"additionalContext": note} },
		todo: []string{
			"Trust the folder.",
			"If the sandbox is on, gsd run must be able to reach Docker's socket. " + dockerWarning,
		},
	}
}

func readCopilot(p payload) (call, bool) {
	if !p.has("toolName") { // It is running Claude Code's hook, in that format.
		c := p.shellCall("tool_input", "cwd")
		return c, strings.EqualFold(p.text("tool_name"), "bash") && c.event == "PreToolUse"
	}
	c := p.shellCall("toolArgs", "cwd")
	c.done = p.has("toolResult")
	if c.done {
		c.output = p.object("toolResult").text("textResultForLlm")
		c.exitCode = numberAfter(c.output, " with exit code ")
	}
	return c, p.text("toolName") == "bash"
}

func copilotLayout(s Scope) layout {
	const entry = `{"type":"command","matcher":"bash","bash":%q,"timeoutSec":10}`
	l := layout{
		signs:  []string{s.path(".github/hooks"), s.path(".github/copilot-instructions.md")},
		skills: s.sharedSkills(),
		mcp:    mcpEntry(s.path(".mcp.json")),
	}
	file := s.path(".github/hooks/gsd.json")
	if s.global() {
		folder := s.folder(".copilot", "COPILOT_HOME")
		file, l.signs = filepath.Join(folder, "hooks", "gsd.json"), []string{folder}
		l.mcp = settings.Member{
			Path: filepath.Join(folder, "mcp-config.json"), Keys: []string{"mcpServers", "gsd"},
			Value: `{"type":"local","command":"gsd","args":["mcp"],"tools":["*"]}`,
		}
	}
	l.hooks = []settings.Item{
		versionEntry(file),
		hookEntry(file, "copilot", "preToolUse", entry),
		hookEntry(file, "copilot", "postToolUse", entry),
	}
	return l
}
