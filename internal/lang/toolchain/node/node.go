// Package node is the toolchain of JavaScript and TypeScript projects.
package node

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// Toolchain returns Node's row of the catalog.
func Toolchain() toolchain.Toolchain {
	programs := strings.Fields("npm npx pnpm yarn bunx tsx c8 nyc turbo nx lerna")
	for _, runner := range jsrunner.Runners() {
		programs = append(programs, runner.Command[0])
	}
	return toolchain.Toolchain{
		Name:       "node",
		Launchers:  programs,
		Manifests:  append([]string{manifestName}, denoManifests...),
		Extensions: []string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"},
		Scripts:    scriptsOf,
		Members:    members,
		Detect:     detect,
		Version:    version,
		Matrix:     matrix,
		BaseImage:  baseImage,
		Plan:       plan,
		HeadStart:  headStart,
	}
}

func runnerNamed(name string) (jsrunner.Runner, bool) {
	all := jsrunner.Runners()
	if i := slices.IndexFunc(all, func(r jsrunner.Runner) bool { return r.Name == name }); i >= 0 {
		return all[i], true
	}
	return jsrunner.Runner{}, false
}

func detect(p toolchain.Source) (toolchain.Detection, bool, error) {
	w, err := load(p)
	if err != nil {
		return toolchain.Detection{}, false, err
	}
	d, ok := w.detect(w.here)
	hidesRunner := d.Framework == "" && d.Confidence == toolchain.TestScript
	if hidesRunner && slices.ContainsFunc(p.Under(d.Dir), toolchain.IsNamedLikeTest) {
		runner, _ := w.impliedRunner(w.here)
		d.Framework = runner.Name
	}
	return d, ok, nil
}

func (w *workspace) detect(p *pkg) (toolchain.Detection, bool) {
	d := toolchain.Detection{Dir: p.dir, PackageManager: w.manager.name}
	if line := p.testScript(); line != "" {
		script := readScript(p, line)
		d.Command, d.Confidence = w.manager.testCommand(), toolchain.TestScript
		d.Reason, d.OnlyChecks = fmt.Sprintf("the test script of %s is %q", p.file(), line), script.onlyChecks()
		if started := script.runners(); len(started) > 0 {
			d.Framework = started[0]
		}
		d.InstallsMore = slices.ContainsFunc(script.runners(), installsMore)
		return d, true
	}
	runner, reason := w.impliedRunner(p)
	if reason == "" {
		d.Reason = p.file() + " has no test script"
		return d, p.exists()
	}
	d.Framework, d.Command = runner.Name, w.manager.exec(runner.Command)
	d.Reason, d.Confidence = reason, toolchain.TestFiles
	d.InstallsMore = installsMore(runner.Name)
	d.NeedsAsking = runner.Name == "playwright"
	return d, true
}

// installsMore reports whether a runner needs browsers, or a runtime other than Node.
func installsMore(runner string) bool { return isOneOf(runner, "playwright bun deno") }

// impliedRunner finds a package's framework from all but its test script. The reason is "" if there is none.
func (w *workspace) impliedRunner(p *pkg) (runner jsrunner.Runner, reason string) {
	if p.denoFile != "" {
		runner, _ = runnerNamed("deno")
		return runner, "found " + p.denoFile
	}
	imported, importReason, prevails := w.importedRunner(p)
	if prevails {
		return imported, importReason
	}
	for _, r := range jsrunner.Runners() {
		if p.dependsOn(r.Package) {
			return r, fmt.Sprintf("%s depends on %s", p.file(), r.Package)
		}
	}
	files := w.Under(p.dir)
	for _, r := range jsrunner.Runners() {
		for _, prefix := range r.Configs {
			prefix = path.Join(p.dir, prefix)
			if i, _ := slices.BinarySearch(files, prefix); i < len(files) && strings.HasPrefix(files[i], prefix) {
				return r, "found " + files[i]
			}
		}
	}
	return imported, importReason
}

// maxImportChecks bounds the test files that are read to learn their runner.
const maxImportChecks = 50

// declaresTests matches a call of the functions that jest and mocha provide with no import.
var declaresTests = lazy.Regexp(`(?m)^\s*(describe|it|test)[.(]`)

// importedRunner finds the runner that most test files of the package, and of no package in it, import.
// It prevails if more of them do so than declare tests with no import.
func (w *workspace) importedRunner(p *pkg) (runner jsrunner.Runner, reason string, prevails bool) {
	runners := jsrunner.Runners()
	importers := map[string]int{}
	checked, withNoImport, limit := 0, 0, maxImportChecks
	if p != w.here {
		limit = 3 // a workspace may have hundreds of members
	}
	for _, file := range w.Under(p.dir) {
		if !jsrunner.IsTestFile(file) || checked == limit {
			continue
		}
		if owner, err := w.owner(path.Dir(file)); err != nil || owner != nil && owner != p {
			continue
		}
		checked++
		text := strings.ReplaceAll(w.Text(file), "'", `"`)
		i := slices.IndexFunc(runners, func(r jsrunner.Runner) bool {
			return (r.Module != "" || p.dependsOn(r.Package)) && imports(text, cmp.Or(r.Module, r.Package))
		})
		if i < 0 {
			if declaresTests().MatchString(text) {
				withNoImport++
			}
			continue
		}
		used := runners[i]
		importers[used.Name]++
		if importers[used.Name] > importers[runner.Name] || reason == "" {
			runner, reason = used, file+" uses "+cmp.Or(used.Module, used.Package)
		}
	}
	return runner, reason, importers[runner.Name] > withNoImport
}

// imports reports whether a source, with double quotes only, imports or requires a module.
func imports(source, module string) bool {
	return slices.ContainsFunc([]string{`from "`, `from"`, `import "`, `require("`, `import("`}, func(before string) bool {
		return strings.Contains(source, before+module+`"`)
	})
}
