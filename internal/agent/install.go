package agent

import (
	_ "embed" // for the skill
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/agent/settings"
)

//go:embed skill.md
var skill string

// InstallOptions says what to install or uninstall.
type InstallOptions struct {
	Scope
	// Agents may be empty. That installs for Claude Code, Codex and any other
	// agent in use in the scope, and uninstalls for all that are installed.
	Agents                 []Agent
	MCP, DryRun, Uninstall bool
}

// Report is what an install or an uninstall did, or would do.
type Report struct {
	Agents  []string          `json:"agents"`
	DryRun  bool              `json:"dry_run"`
	Changes []settings.Change `json:"changes"`
	// Todo is what is left to the user.
	Todo []string `json:"todo"`
}

// Do installs or uninstalls. If it fails, no file has changed.
func (r InstallOptions) Do() (Report, error) {
	report := Report{Agents: []string{}, DryRun: r.DryRun, Todo: []string{}}
	batch, err := r.open()
	if err != nil {
		return report, err
	}
	agents := r.Agents
	if len(agents) == 0 {
		agents = slices.DeleteFunc(All(), func(a Agent) bool { return !r.isDefault(a, batch) })
	}
	if fault := pathFault(); fault != nil && !r.Uninstall {
		report.Todo = append(report.Todo, fault.Problem+": "+fault.Fix+".")
	}
	if !r.Uninstall && exists(filepath.Join(r.Home, ".oh-my-zsh")) {
		report.Todo = append(report.Todo,
			"oh-my-zsh makes gsd an alias for `git svn dcommit`: add `unalias gsd` at the end of ~/.zshrc.")
	}
	for _, a := range agents {
		report.Agents = append(report.Agents, a.Name)
		l := a.layout(r.Scope)
		if r.Uninstall {
			err = batch.Remove(a.Name, l.items(true))
		} else {
			err = batch.Add(a.Name, l.items(r.MCP))
			for _, step := range a.todo {
				report.Todo = append(report.Todo, a.Title+": "+step)
			}
		}
		if err != nil {
			return report, err
		}
	}
	report.Changes, err = batch.Commit(r.DryRun)
	return report, err
}

func (r InstallOptions) isDefault(a Agent, batch *settings.Batch) bool {
	l := a.layout(r.Scope)
	if r.Uninstall {
		return batch.Owns(a.Name) || l.hooked(batch)
	}
	return a.always || slices.ContainsFunc(l.signs, exists)
}

// open starts a batch on the scope's manifest. A project's lies in the
// project, so that whoever clones it can uninstall too.
func (s Scope) open() (*settings.Batch, error) {
	if s.global() {
		manifest := filepath.Join(s.folder(".local/state", "XDG_STATE_HOME"), "gsd-test", "agent-hooks.json")
		return settings.Open(s.Home, manifest, 0o600)
	}
	return settings.Open(s.Project, s.path(".gsd-hooks.json"), 0o644)
}

func (l layout) items(mcp bool) []settings.Item {
	skillFile := settings.Whole{Path: filepath.Join(l.skills, "gsd", "SKILL.md"), Content: skill}
	items := append(slices.Clone(l.hooks), skillFile)
	if mcp {
		items = append(items, l.mcp)
	}
	return items
}

// hooked reports whether one of gsd's hooks is in place, whoever put it there.
func (l layout) hooked(batch *settings.Batch) bool {
	return slices.ContainsFunc(l.hooks, func(item settings.Item) bool {
		if m, ok := item.(settings.Member); ok && m.Required {
			return false
		}
		has, err := batch.Has(item)
		return err == nil && has
	})
}

func pathFault() *Fault {
	program, err := exec.LookPath("gsd")
	if err != nil {
		return &Fault{"gsd is not on PATH, so the hooks do nothing", "put it on the PATH that the agent starts with"}
	}
	// Packages on npm install another program of the same name.
	if target, _ := filepath.EvalSymlinks(program); strings.Contains(target, "node_modules") {
		return &Fault{"the gsd on PATH is another program, " + target, "put this gsd's folder before it"}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
