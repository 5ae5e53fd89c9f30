package node

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
)

// runScript returns the step that runs a script with its pre and post scripts.
// Starting npm takes longer than many a test suite, so a script that asks
// nothing more of npm is run as npm would run it.
func (w *workspace) runScript(p *pkg, name string) toolchain.Step {
	events := slices.DeleteFunc([]string{"pre" + name, name, "post" + name}, func(event string) bool { return p.scripts[event] == "" })
	if w.needsManager(p, events) {
		return toolchain.Step{Argv: []string{w.manager.name, "run", name}, Dir: p.dir}
	}
	step := toolchain.Step{Argv: []string{"sh", "-c", p.scripts[name]}, Dir: p.dir, Env: w.scriptEnv(p, name)}
	if len(events) > 1 {
		var commands []string
		for _, event := range events {
			commands = append(commands, "npm_lifecycle_event="+event+" sh -c "+quote(p.scripts[event]))
		}
		step.Argv[2] = strings.Join(commands, " && ")
	}
	return step
}

// needsManager reports whether scripts could tell if they were run without the package manager.
func (w *workspace) needsManager(p *pkg, events []string) bool {
	if w.windows || w.manager.name != "npm" || len(w.members) > 0 || p.fields["config"] != nil ||
		w.npmrcMentions("script-shell", "node-options", "ignore-scripts", "workspace") {
		return true
	}
	askers := []string{"npm_", "npm-run-all", "run-s", "run-p", "wireit", "node-gyp", "only-allow", "concurrently"}
	return slices.ContainsFunc(events, func(event string) bool {
		return slices.ContainsFunc(askers, func(word string) bool { return strings.Contains(p.scripts[event], word) })
	})
}

// scriptEnv returns what a package manager tells a script.
func (w *workspace) scriptEnv(p *pkg, event string) []toolchain.Var {
	return append(binPath(p.dir),
		toolchain.Var{Name: "npm_lifecycle_event", Value: event},
		toolchain.Var{Name: "npm_package_name", Value: p.name},
		toolchain.Var{Name: "npm_package_version", Value: p.version},
		toolchain.Var{Name: "npm_package_json", Value: toolchain.InContainer(p.file())},
		toolchain.Var{Name: "INIT_CWD", Value: toolchain.InContainer(w.Dir)},
	)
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
func (w *workspace) lifecycleSteps() []toolchain.Step {
	if w.npmrcMentions("ignore-scripts=true") {
		return nil
	}
	var steps []toolchain.Step
	for _, p := range w.all() {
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

// buildSteps runs the build scripts that the user's package depends on: all of
// them if wanted is true, and with no wish those whose output the tests may need.
func (w *workspace) buildSteps(wanted *bool, runsTestScript bool) []toolchain.Step {
	packages := w.inOrder(w.here)
	if w.here == w.root {
		packages = w.all()
	}
	packages = slices.DeleteFunc(packages, func(p *pkg) bool {
		if wanted != nil {
			return !*wanted
		}
		return !w.needsBuild(p) || runsScript(p, "prepare", "build") || p == w.here && runsTestScript && runsScript(p, "test", "build")
	})
	if len(packages) > 0 && w.here == w.root && w.root.scripts["build"] != "" {
		packages = []*pkg{w.root} // which knows how to build its members
	}
	var steps []toolchain.Step
	for _, p := range packages {
		if p.scripts["build"] != "" {
			steps = append(steps, w.runScript(p, "build"))
		}
	}
	return steps
}

// needsBuild reports whether a package's tests may read build output that git ignores.
func (w *workspace) needsBuild(p *pkg) bool {
	if p.scripts["build"] == "" && w.root.scripts["build"] == "" {
		return false
	}
	if slices.ContainsFunc([]string{"dist", "build", "lib"}, func(dir string) bool { return w.LeftBehind(path.Join(p.dir, dir)) }) {
		return true
	}
	named := p.stringsIn("main", "module", "exports", "bin")
	for _, c := range findCalls(p, p.testScript()) {
		_, operands := c.runner.Split(c.args, false)
		named = append(named, texts(operands)...)
	}
	for word := range strings.FieldsSeq(p.testScript()) {
		if word = strings.Trim(word, `"'`); strings.Contains(word, "/") && !strings.Contains(word, "coverage") {
			named = append(named, word)
		}
	}
	return slices.ContainsFunc(named, func(name string) bool {
		file := path.Join(p.dir, name)
		return !strings.Contains(file, "node_modules") && !strings.HasPrefix(file, "..") && !w.Has(file) && w.Ignores(file)
	})
}
