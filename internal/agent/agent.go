// Package agent connects gsd to coding agents: it answers their hooks, and
// installs those hooks. All that is particular to one agent is in the files
// named after it.
package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/agent/settings"
	"gsd/spec"
)

// Agent is a coding agent that gsd can hook into.
type Agent struct {
	Name  string // as written on the command line
	Title string

	// read interprets a hook's payload. It reports false for any tool other than the shell.
	read func(payload) (call, bool)
	// deny and annotate make the replies that refuse a command, and that add a note to its output.
	deny     func(reason string) any
	annotate func(c call, note string) any
	// replace makes the reply that swaps the command for line, without approving it. readRules reads the user's deny and
	// ask rules, which a swap must not bypass. So an agent has both functions or neither.
	replace   func(c call, line string) object
	readRules func(dir, home string) ([]rule, error)
	// warn adds a note to a reply that is given before a command. That reply may be nil. An agent with no warn gets the
	// note after the command.
	warn func(reply object, note string) object
	// recognises reports whether this agent sent a payload. Some agents also run the hooks of Claude Code.
	recognises func(payload) bool

	layout func(Scope) layout
	always bool // its hooks are installed even if there is no sign that it is in use
	// todo is what only the user can do once the hooks are in place.
	todo []string
}

// layout is what gsd adds for an agent in one scope.
type layout struct {
	signs  []string // any of these paths shows that the agent is in use
	hooks  []settings.Item
	skills string // the folder that holds skills
	mcp    settings.Item
	// fault, if set, finds a setting that turns the hooks off.
	fault func() *Fault
}

// All returns the agents that gsd knows.
func All() []Agent {
	return []Agent{claude(), codex(), gemini(), cursor(), copilot(), opencode()}
}

// Names returns the name of each agent.
func Names() []string {
	var names []string
	for _, a := range All() {
		names = append(names, a.Name)
	}
	return names
}

// Named returns the agent with the given name.
func Named(name string) (Agent, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return All()[i], nil
	}
	return Agent{}, spec.WithHint(fmt.Errorf("unknown agent %q", name), "use one of %s", strings.Join(Names(), ", "))
}

// Scope is where hooks are installed.
type Scope struct {
	// Project is a project's root. If it is empty the scope is the user's, and covers every project.
	Project string
	Home    string
}

func (s Scope) global() bool { return s.Project == "" }

// path returns a path below the project, or below the home for the user's scope.
func (s Scope) path(rel string) string { return filepath.Join(cmp.Or(s.Project, s.Home), rel) }

// folder is like path, for a folder that a variable may move in the user's scope.
func (s Scope) folder(rel, variable string) string {
	if dir := os.Getenv(variable); s.global() && filepath.IsAbs(dir) {
		return dir
	}
	return s.path(rel)
}

// sharedSkills is where every agent but Claude Code looks for skills.
func (s Scope) sharedSkills() string { return s.path(".agents/skills") }

// hookEntry is the entry for an event in a settings file. format is its JSON, with %q for the command. If gsd is
// missing or broken, the command succeeds silently, because some agents would otherwise block the tool call. It is
// wrapped in sh -c because Cursor appends the payload to it as a heredoc.
func hookEntry(path, agent, event, format string) settings.Item {
	call := "gsd hook " + agent
	command := "sh -c '" + call + " 2>/dev/null || true'"
	return settings.Hook{
		Path:   path,
		Keys:   []string{"hooks", event},
		Value:  fmt.Sprintf(format, command),
		Starts: []string{"sh -c '" + call, call},
	}
}

// versionEntry is the version that some agents require of a hooks file.
func versionEntry(path string) settings.Item {
	return settings.Member{Path: path, Keys: []string{"version"}, Value: "1", Required: true}
}

// mcpEntry registers gsd mcp in the format that most agents share.
func mcpEntry(path string) settings.Item {
	return settings.Member{Path: path, Keys: []string{"mcpServers", "gsd"}, Value: `{"command":"gsd","args":["mcp"]}`}
}

// dockerWarning warns of what it means to let a sandbox reach Docker.
const dockerWarning = "Access to Docker is root-level access to this machine, so gsd does not grant it for you."
