// Package golang is the toolchain of Go modules and workspaces.
package golang

import (
	"fmt"
	"go/version"
	"path"
	"slices"
	"strings"

	"gsd/internal/framework/gotest"
	"gsd/internal/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

const (
	defaultVersion = "1.26"
	goPath         = wire.HomeDir + "/go"
)

// Toolchain returns Go's row of the catalog.
func Toolchain() toolchain.Toolchain {
	return toolchain.Toolchain{
		Name: "go", Launchers: []string{"go", "gotestsum"},
		Manifests: []string{"go.mod", "go.work"}, Extensions: []string{".go"}, Covers: covers,
		Detect: detect, Version: pinnedVersion, BaseImage: baseImage, Plan: plan,
	}
}

func detect(p toolchain.Project) (toolchain.Detection, bool, error) {
	manifest, ok := p.Nearest("go.work", "go.mod")
	if !ok {
		return toolchain.Detection{}, false, nil
	}
	d := toolchain.Detection{
		Framework: gotest.Name, Command: testAll(p), Reason: "found " + manifest, PackageManager: "go", Dir: path.Dir(manifest),
	}
	if slices.ContainsFunc(p.Under(d.Dir), gotest.IsTestFile) {
		d.Evidence, d.Reason = toolchain.TestFiles, d.Reason+" and _test.go files"
	}
	return d, true, nil
}

func testAll(p toolchain.Project) []string {
	return append([]string{"go", "test"}, load(p).patterns(p.Dir, p.Dir)...)
}

// pinnedVersion returns a release line such as "1.26". As for the go command,
// what go.mod and go.work name is a minimum.
func pinnedVersion(p toolchain.Project) (string, error) {
	file, _ := p.Nearest(".go-version")
	for _, pin := range []string{strings.TrimSpace(p.Text(file)), p.ToolVersion("golang", "go")} {
		if line := version.Lang("go" + strings.TrimPrefix(pin, "go")); strings.HasPrefix(line, "go1.") {
			return line[len("go"):], nil
		}
	}
	newest := "go" + defaultVersion
	for _, v := range load(p).versions {
		if version.Compare(version.Lang(v), newest) > 0 {
			newest = version.Lang(v)
		}
	}
	return newest[len("go"):], nil
}

func baseImage(v string) string {
	if version.Compare("go"+v, "go1.20") < 0 || version.Compare(version.Lang("go"+v), "go"+defaultVersion) > 0 {
		return "golang:" + v // on whichever Debian it has
	}
	return "golang:" + v + "-bookworm"
}

func plan(r toolchain.Request) (toolchain.Plan, error) {
	test, err := testStep(r)
	if err != nil {
		return toolchain.Plan{}, err
	}
	test.Env = []toolchain.Var{gotest.Hook()}
	p := toolchain.Plan{
		Test: test,
		Env: []toolchain.Var{
			{Name: "GOPATH", Value: goPath},
			{Name: "GOCACHE", Value: toolchain.CacheDir(buildCache)},
			{Name: "GOTOOLCHAIN", Value: "auto"}, // Go's default, which the official image turns off
			toolchain.PrependPath(goPath + "/bin"),
		},
		Caches: []string{buildCache},
	}
	if r.OS != spec.Windows { // which has no sh
		p.Install = guardCache(r.Project)
	}
	if argv := toolchain.Words(test.Argv); gotest.Runs(argv) && !slices.Contains(argv, "-c") {
		p.Framework = gotest.Name
	}
	if p.Deps, err = deps(toolchain.Project{Tree: r.Tree, Dir: test.Dir}, r.NoInstall); err != nil {
		return p, err
	}
	p.Deps.Whole = slices.Concat(p.Deps.Steps, p.Install)
	return p, nil
}

// deps puts the module cache in the layer, where no test can spoil it for the next.
func deps(p toolchain.Project, noInstall bool) (*toolchain.Deps, error) {
	d := &toolchain.Deps{
		Steps:    []toolchain.Step{{Argv: []string{"go", "env", "-w", gotest.Defaults()}}},
		Settings: []string{"GO", "GIT_", "NETRC"},
	}
	b := load(p)
	if noInstall || b.root == "" {
		return d, nil
	}
	fetch := toolchain.Step{Argv: []string{"go", "mod", "download"}, Dir: b.root}
	if p.Has(path.Join(b.root, "vendor/modules.txt")) {
		fetch.Argv = []string{"go", "version"} // fetches the toolchain, if go.mod needs a newer one
	}
	d.Steps = append(d.Steps, fetch)
	d.Discard = slices.DeleteFunc(slices.Clone(b.inputs), p.Has)
	var err error
	d.Files, err = p.Files(b.inputs...)
	return d, err
}

func testStep(r toolchain.Request) (toolchain.Step, error) {
	step := toolchain.Step{Argv: r.Command, Dir: r.Dir}
	if len(step.Argv) == 0 {
		step.Argv = testAll(r.Project)
	}
	if !r.Selects() {
		return step, nil
	}
	argv := toolchain.Words(step.Argv)
	if !gotest.Runs(argv) {
		return step, toolchain.CannotSelect("the configured test command is not a plain go test", "go test -run NAME ./PACKAGE")
	}
	pattern, err := gotest.Pattern(r)
	if err != nil {
		return step, err
	}
	var packages []string
	step.Dir, packages, err = selectPackages(r)
	step.Argv = gotest.Select(argv, pattern, packages)
	return step, err
}

// selectPackages returns the packages of a request's paths or failures, and the folder that they are seen from.
func selectPackages(r toolchain.Request) (dir string, packages []string, err error) {
	paths := r.Paths
	if len(r.Failed) > 0 {
		paths = nil
		for _, ref := range r.Failed {
			if !gotest.IsTestFile(ref.File) || !r.Has(ref.File) {
				return r.Dir, nil, nil // code that did not compile fails every package that imports it
			}
			paths = append(paths, ref.File)
		}
	}
	dir = r.Dir
	b := load(r.Project)
	for i, p := range paths {
		folder := p
		if r.Has(p) {
			folder = path.Dir(p)
		}
		if own := load(toolchain.Project{Tree: r.Tree, Dir: folder}); own.root != b.root {
			if i > 0 || own.root == "" {
				return "", nil, spec.WithHint(fmt.Errorf("%s is not in the same Go module or workspace as the rest", p), "test one module at a time")
			}
			b, dir = own, own.root
		}
		if r.Has(p) {
			packages = append(packages, toolchain.Arg(dir, folder))
		} else {
			packages = append(packages, b.patterns(dir, folder)...)
		}
	}
	slices.Sort(packages)
	return dir, slices.Compact(packages), nil
}
