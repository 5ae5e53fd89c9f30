// Package node is the toolchain of JavaScript and TypeScript projects.
package node

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/framework/jest"
	"gsd/internal/framework/jsrunner"
	"gsd/internal/framework/mocha"
	"gsd/internal/framework/nodetest"
	"gsd/internal/framework/vitest"
	"gsd/internal/toolchain"
)

// Toolchain returns Node's row of the catalog.
func Toolchain() toolchain.Toolchain {
	return toolchain.Toolchain{
		Name:       "node",
		Launchers:  []string{"node", "npm", "npx", "pnpm", "yarn", "tsx", "c8", "nyc", "jest", "vitest", "mocha", "turbo", "nx", "lerna"},
		Manifests:  []string{manifestName},
		Extensions: []string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"},
		Scripts:    scriptsOf,
		Covers:     covers,
		Detect:     detect,
		Version:    version,
		Matrix:     matrix,
		BaseImage:  baseImage,
		Plan:       plan,
	}
}

// runners lists the frameworks, the one that wins a tie first.
func runners() []jsrunner.Runner {
	return []jsrunner.Runner{vitest.Runner(), jest.Runner(), mocha.Runner(), nodetest.Runner()}
}

func runnerNamed(name string) (jsrunner.Runner, bool) {
	all := runners()
	if i := slices.IndexFunc(all, func(r jsrunner.Runner) bool { return r.Name == name }); i >= 0 {
		return all[i], true
	}
	return jsrunner.Runner{}, false
}

func detect(p toolchain.Project) (toolchain.Detection, bool, error) {
	w, err := load(p)
	if err != nil {
		return toolchain.Detection{}, false, err
	}
	d := toolchain.Detection{Dir: w.here.dir, PackageManager: w.manager.name}
	runner, reason := w.impliedRunner(w.here)
	switch script := w.here.testScript(); {
	case script != "":
		d.Command, d.Evidence = []string{w.manager.name, "test"}, toolchain.TestScript
		d.Framework, d.Reason = runner.Name, fmt.Sprintf("the test script of %s is %q", w.here.file(), script)
		if started := readScript(w.here, script).runners(); len(started) > 0 {
			d.Framework = started[0]
		}
	case reason != "":
		d.Framework, d.Command, d.Reason, d.Evidence = runner.Name, w.manager.exec(runner.Command), reason, toolchain.TestFiles
	case w.here.exists():
		d.Reason = w.here.file() + " has no test script"
	default:
		return toolchain.Detection{}, false, nil
	}
	return d, true, nil
}

// impliedRunner finds a package's framework from all but its test script. The reason is "" if there is none.
func (w *workspace) impliedRunner(p *pkg) (runner jsrunner.Runner, reason string) {
	for _, r := range runners() {
		if r.Name != "node" && p.dependsOn(r.Name) {
			return r, fmt.Sprintf("%s depends on %s", p.file(), r.Name)
		}
	}
	files := w.Under(p.dir)
	for _, r := range runners() {
		for _, prefix := range r.Configs {
			prefix = path.Join(p.dir, prefix)
			if i, _ := slices.BinarySearch(files, prefix); i < len(files) && strings.HasPrefix(files[i], prefix) {
				return r, "found " + files[i]
			}
		}
	}
	if file := w.usingNodeTest(p); file != "" {
		return nodetest.Runner(), file + " uses node:test"
	}
	return jsrunner.Runner{}, ""
}

// maxSniffed bounds the files that are read to find one that uses node:test.
const maxSniffed = 50

// usingNodeTest returns a test file of the package, and of no package in it, that imports node:test.
func (w *workspace) usingNodeTest(p *pkg) string {
	sniffed := 0
	for _, file := range w.Under(p.dir) {
		if !nodetest.IsTestFile(file) {
			continue
		}
		if owner, err := w.owner(path.Dir(file)); err != nil || owner != nil && owner != p {
			continue
		}
		if text := w.Text(file); strings.Contains(text, `'node:test'`) || strings.Contains(text, `"node:test"`) {
			return file
		}
		if sniffed++; sniffed == maxSniffed {
			break
		}
	}
	return ""
}
