package node

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
)

// buildSteps runs the build scripts that the user's package depends on: all of
// them if wanted is true, and with no wish those whose output the tests may need.
// A package that the test command builds for itself is then left to that.
func (w *workspace) buildSteps(wanted *bool, test script) []toolchain.Step {
	packages := w.inOrder(w.here)
	if w.here == w.root {
		packages = w.all()
	}
	packages = slices.DeleteFunc(packages, func(p *pkg) bool {
		if wanted != nil {
			return !*wanted
		}
		prepared := slices.Contains(readScript(p, p.scripts["prepare"]).runs, "build")
		selfBuilt := p == w.here && slices.Contains(test.runs, "build")
		return !w.needsBuild(p) || prepared || selfBuilt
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
	for _, words := range readScript(p, p.testScript()).commands {
		for _, word := range words[1:] {
			isPath := strings.Contains(word, "/") || among(word, "dist build lib out")
			if isPath && !strings.Contains(word, "coverage") {
				named = append(named, word)
			}
		}
	}
	return slices.ContainsFunc(named, func(name string) bool {
		file := path.Join(p.dir, name)
		return !strings.Contains(file, "node_modules") && !strings.HasPrefix(file, "..") && !w.Has(file) && w.Ignores(file)
	})
}
