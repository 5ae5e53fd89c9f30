package agent

import (
	"cmp"

	"gsd/internal/agent/settings"
)

// gemini denies a test command, and does not rewrite it. After a build file was edited, Gemini asks the user again
// before a test command. It knows such a command by its name, which a rewrite would hide.
func gemini() Agent {
	return Agent{
		Name: "gemini", Title: "Gemini CLI",
		read: readGemini, annotate: addContext, layout: geminiLayout,
		deny: func(reason string) any { return object{"decision": "deny", "reason": reason} },
		todo: []string{
			"Trust the folder, and accept the warning about changed hooks.",
			"If the sandbox is on, it must be able to reach Docker's socket. " + dockerWarning,
		},
	}
}

func readGemini(p payload) (call, bool) {
	c := p.shellCall("tool_input", "dir_path")
	c.done = c.event == "AfterTool"
	if c.done {
		c.output = p.object("tool_response").text("llmContent")
		c.exitCode = cmp.Or(numberAfter(c.output, "\nExit Code: "), new(0))
	}
	return c, p.text("tool_name") == "run_shell_command" && (c.done || c.event == "BeforeTool")
}

func geminiLayout(s Scope) layout {
	// Its timeouts are in milliseconds.
	const group = `{"matcher":"run_shell_command","hooks":[{"type":"command","command":%q,"timeout":10000}]}`
	file := s.path(".gemini/settings.json")
	return layout{
		signs: []string{s.path(".gemini")},
		hooks: []settings.Item{
			hookEntry(file, "gemini", "BeforeTool", group),
			hookEntry(file, "gemini", "AfterTool", group),
		},
		skills: s.sharedSkills(),
		mcp:    mcpEntry(file),
	}
}
