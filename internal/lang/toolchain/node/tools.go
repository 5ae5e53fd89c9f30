package node

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework"
	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/framework/playwright"
	"gsd/internal/lang/toolchain"
)

// runtimes are the programs besides Node that run JavaScript, with the file that pins
// each one's version and the major to use otherwise. Their makers publish them on npm.
var runtimes = []struct{ name, pinFile, major string }{
	{"bun", ".bun-version", "1"},
	{"deno", ".dvmrc", "2"},
}

// runtimeSource returns the npm package that provides a runtime at the version that the project pins.
func (w *workspace) runtimeSource(name string) string {
	for _, runtime := range runtimes {
		if runtime.name == name {
			pin := strings.TrimPrefix(strings.TrimSpace(w.Text(w.inRoot(runtime.pinFile))), "v")
			return name + "@" + cmp.Or(pin, runtime.major)
		}
	}
	return ""
}

// reached returns the test command by the package that it runs in, with the scripts that it may run in the others.
func (w *workspace) reached(test script) map[*pkg]script {
	scripts := map[*pkg]script{}
	if slices.ContainsFunc(test.commands, spansPackages) {
		for _, p := range w.members {
			scripts[p] = readScript(p, p.testScript())
		}
	}
	scripts[w.here] = test
	return scripts
}

// planRuntimes installs and hooks each runtime that is the package manager, or that a command calls.
func (w *workspace) planRuntimes(p *toolchain.Steps, test script, called [][]string) (sources []string) {
	called = slices.Clone(called)
	for _, s := range w.reached(test) {
		called = append(called, s.commands...)
	}
	for _, runtime := range runtimes {
		name := runtime.name
		startsIt := func(words []string) bool { return isOneOf(jsrunner.Program(words[0]), name+" "+name+"x") }
		if w.manager.name != name && !slices.ContainsFunc(called, startsIt) {
			continue
		}
		if w.manager.name != name {
			sources = append(sources, w.runtimeSource(name))
		}
		if !w.windows {
			p.Test.Env = append(p.Test.Env, framework.StandIns(name))
		}
		if name == "deno" {
			// Deno fetches what a module imports as it meets that, and checks each file against its hash.
			p.Caches = append(p.Caches, "deno")
			p.Env = append(p.Env, toolchain.Var{Name: "DENO_DIR", Value: toolchain.CacheDir("deno")},
				toolchain.Var{Name: "DENO_NO_UPDATE_CHECK", Value: "1"})
		}
	}
	if len(sources) > 0 && w.manager.source == "" {
		p.Env = append(p.Env, toolchain.PrependPath(w.toolsBin()))
	}
	return sources
}

// planBrowsers installs Playwright's browsers after the dependencies, if the tests start it.
func (w *workspace) planBrowsers(p *toolchain.Steps, test script) {
	scripts := w.reached(test)
	for _, own := range w.inOrder(append(w.all(), w.here)...) {
		if w.windows || !slices.Contains(scripts[own].runners(), "playwright") {
			continue
		}
		var config strings.Builder
		for _, file := range w.Under(own.dir) {
			if name := path.Base(file); strings.HasPrefix(name, "playwright") && strings.Contains(name, ".config.") {
				config.WriteString(w.Text(file))
			}
		}
		argv, packages := playwright.Browsers(config.String())
		step := toolchain.Step{Argv: w.manager.exec(argv), Dir: own.dir, Env: binPath(own.dir)}
		p.Packages = append(p.Packages, packages...)
		if p.Deps == nil || len(p.Deps.Files) == 0 {
			p.Install = append(p.Install, step)
			continue
		}
		p.Deps.Steps = append(slices.Clip(p.Deps.Steps), step)
		p.Deps.Whole = append(slices.Clip(p.Deps.Whole), step)
		p.Deps.Settings = append(p.Deps.Settings, "PLAYWRIGHT_")
	}
}
