package node

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
)

// runScript returns the step in which the package manager runs a script, with its pre and post scripts.
func (w *workspace) runScript(p *pkg, name string) toolchain.Step {
	return toolchain.Step{Argv: w.manager.run(name), Dir: p.dir}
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
		if p != w.root && !w.runsHere(p) {
			continue
		}
		buildsItself := p.scripts["install"]+p.scripts["preinstall"] != "" || field[any](p, "gypfile") == false
		if !buildsItself && w.Has(path.Join(p.dir, "binding.gyp")) {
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

// runsHere reports whether a package's `os` field allows the container's system. Managers build no other package.
func (w *workspace) runsHere(p *pkg) bool {
	system := "linux"
	if w.windows {
		system = "win32"
	}
	systems := field[[]string](p, "os")
	onlyExcludes := !slices.ContainsFunc(systems, func(name string) bool { return !strings.HasPrefix(name, "!") })
	return slices.Contains(systems, system) || onlyExcludes && !slices.Contains(systems, "!"+system)
}

// postinstallSteps returns the last step of the layer, and the first that follows it. A dependency's postinstall
// may read the project, as Prisma's does its schema. The layer has no sources, so each one runs again with them.
func (w *workspace) postinstallSteps() (list, rerun toolchain.Step) {
	const (
		file       = wire.HomeDir + "/postinstall-packages"
		listScript = `find . -path '*/node_modules/*' -name package.json -exec grep -l '"postinstall" *:' {} + |
sed -En 's|.*/node_modules/((@[^/]+/)?[^/]+)/package.json$|\1|p' | sort -u >"$0"`
	)
	rebuild := `xargs npm rebuild <"$0"` // which also serves Yarn 1
	switch {
	case w.manager.name == "pnpm":
		rebuild = `xargs pnpm rebuild --recursive <"$0"`
	case w.manager.berry:
		rebuild = `xargs yarn rebuild <"$0"`
	case w.manager.name == "bun":
		rebuild = "bun install --no-save --force" // which knows the scripts that it trusts
	}
	list = toolchain.Step{Argv: []string{"sh", "-c", listScript, file}, Dir: w.root.dir}
	rerun = toolchain.Step{Argv: []string{"sh", "-c", `test ! -s "$0" || ` + rebuild, file}, Dir: w.root.dir}
	rerun.Name = "the postinstall of the dependencies"
	return list, rerun
}
