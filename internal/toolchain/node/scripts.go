package node

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/toolchain"
)

// runScript returns the step that runs a script with its pre and post scripts.
func (w *workspace) runScript(p *pkg, name string) toolchain.Step {
	var scripts []string
	for _, event := range []string{"pre" + name, name, "post" + name} {
		if script := p.scripts[event]; script != "" {
			scripts = append(scripts, event, script)
		}
	}
	// These scripts, which many projects run on every install, ask only for their program on PATH.
	onlyGitHooks := len(scripts) == 2 && slices.Contains([]string{"husky", "husky install", "simple-git-hooks", "lefthook install"}, scripts[1])
	if w.needsManager(scripts...) && (!onlyGitHooks || w.windows || w.manager.berry) {
		return toolchain.Step{Argv: []string{w.manager.name, "run", name}, Dir: p.dir}
	}
	return w.withoutNpm(p, scripts...)
}

// withoutNpm returns the step in which npmStandIn runs scripts, each given after its event.
func (w *workspace) withoutNpm(p *pkg, scripts ...string) toolchain.Step {
	settings, _ := w.npmrcEnv()
	return toolchain.Step{Argv: append([]string{npmStandIn()}, scripts...), Dir: p.dir, Env: append(w.scriptEnv(p), settings...)}
}

// runLine returns the step that runs a line of shell as if it were p's test script.
func (w *workspace) runLine(p *pkg, line string) toolchain.Step {
	if !w.needsManager(line) {
		return w.withoutNpm(p, "test", line)
	}
	if w.manager.berry { // which has a shell of its own
		return toolchain.Step{Argv: w.manager.exec([]string{"npm_lifecycle_event=test; " + line}), Dir: p.dir}
	}
	// A manager's exec applies its settings, but tells less of the package than its run does.
	argv := []string{"env", "npm_lifecycle_event=test"}
	for _, v := range w.scriptEnv(p) {
		if v.Sep == "" {
			argv = append(argv, v.Name+"="+v.Value)
		}
	}
	argv = append(argv, "sh", "-c", line)
	if w.manager.name == "npm" {
		return toolchain.Step{Argv: []string{"npm", "exec", "--call", source(literal(argv...))}, Dir: p.dir}
	}
	return toolchain.Step{Argv: append([]string{w.manager.name, "exec", "--"}, argv...), Dir: p.dir}
}

// npmStandIn is the program that runs scripts in npm's place, as starting npm takes longer than many a test suite.
func npmStandIn() string { return toolchain.HookDir("jsrunner") + "/npm-run" }

// needsManager reports whether scripts could tell npmStandIn from the package manager.
func (w *workspace) needsManager(scripts ...string) bool {
	text := strings.Join(scripts, " ")
	_, plainSettings := w.npmrcEnv()
	return w.windows || w.manager.name != "npm" || len(w.members) > 0 || !plainSettings ||
		strings.Contains(text, "npm_config_") || strings.Contains(text, "wireit")
}

// scriptEnv returns what npm tells a script of its package.
func (w *workspace) scriptEnv(p *pkg) []toolchain.Var {
	env := append(binPath(p.dir),
		toolchain.Var{Name: "npm_package_json", Value: toolchain.InContainer(p.file())},
		toolchain.Var{Name: "npm_config_local_prefix", Value: toolchain.InContainer(w.root.dir)},
		toolchain.Var{Name: "INIT_CWD", Value: toolchain.InContainer(w.Dir)},
	)
	for _, name := range []string{"name", "version", "config", "engines", "bin"} {
		value := field[any](p, name)
		if file, ok := value.(string); ok && name == "bin" {
			value = map[string]any{path.Base(p.name): path.Clean(file)}
		}
		eachLeaf("npm_package_"+name, value, func(name string, leaf any) {
			text := ""
			if number, ok := leaf.(float64); ok {
				text = strconv.FormatFloat(number, 'f', -1, 64)
			} else if leaf != false {
				text = fmt.Sprint(leaf)
			}
			env = append(env, toolchain.Var{Name: name, Value: text})
		})
	}
	return env
}

// binPath puts the programs of the dependencies that dir can see on PATH.
func binPath(dir string) []toolchain.Var {
	var dirs []string
	for d := range toolchain.Ancestors(dir) {
		dirs = append(dirs, toolchain.InContainer(path.Join(d, "node_modules/.bin")))
	}
	return []toolchain.Var{toolchain.PrependPath(strings.Join(dirs, ":"))}
}

// lifecycleSteps runs the install scripts of the project's own packages, which the layer leaves out.
func (w *workspace) lifecycleSteps(packages []*pkg) []toolchain.Step {
	if w.npmrcMentions("ignore-scripts=true") {
		return nil
	}
	var steps []toolchain.Step
	for _, p := range packages {
		if p.scripts["install"]+p.scripts["preinstall"] == "" && w.Has(path.Join(p.dir, "binding.gyp")) {
			steps = append(steps, toolchain.Step{Argv: []string{"npm", "exec", "--call", "node-gyp rebuild"}, Dir: p.dir})
		}
		for _, name := range w.manager.lifecycle() {
			names := []string{name}
			if p.scripts[name] == "" && !w.manager.berry {
				names = []string{"pre" + name, "post" + name}
			}
			for _, name := range names {
				if p.scripts[name] != "" {
					steps = append(steps, w.runScript(p, name))
				}
			}
		}
	}
	return steps
}
