package agent

import (
	_ "embed" // for the plugin
	"path/filepath"

	"gsd/internal/agent/settings"
)

// opencodePlugin calls gsd hook, since OpenCode has no command hooks. The
// payload and the replies here are what that plugin and this file agree on.
//
//go:embed opencode.js
var opencodePlugin string

// opencode denies and does not rewrite, since gsd does not read its permission rules.
func opencode() Agent {
	return Agent{
		Name: "opencode", Title: "OpenCode",
		read: readOpencode, layout: opencodeLayout,
		deny:     func(reason string) any { return object{"deny": reason} },
		annotate: func(_ call, note string) any { return object{"note": note} },
		todo:     []string{"Restart OpenCode, which loads plugins when it starts."},
	}
}

func readOpencode(p payload) (call, bool) {
	c := p.shellCall("tool_input", "workdir")
	c.done, c.output, c.exitCode = p.has("output"), p.text("output"), p.number("exit_code")
	return c, true
}

func opencodeLayout(s Scope) layout {
	folder, config := s.path(".opencode"), s.path("opencode.json")
	if s.global() {
		folder = filepath.Join(s.folder(".config", "XDG_CONFIG_HOME"), "opencode")
		config = filepath.Join(folder, "opencode.json")
	}
	if exists(config + "c") {
		config += "c"
	}
	return layout{
		signs:  []string{folder, config},
		hooks:  []settings.Item{settings.Whole{Path: filepath.Join(folder, "plugins", "gsd.js"), Content: opencodePlugin}},
		skills: s.sharedSkills(),
		mcp: settings.Member{
			Path: config, Keys: []string{"mcp", "gsd"}, Value: `{"type":"local","command":["gsd","mcp"]}`,
		},
	}
}
