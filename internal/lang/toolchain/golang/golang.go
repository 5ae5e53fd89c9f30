// Package golang is the toolchain of Go modules and workspaces.
package golang

import (
	"fmt"
	"go/version"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework/gotest"
	"gsd/internal/lang/toolchain"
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
		Manifests: []string{"go.mod", "go.work"}, Extensions: []string{".go"},
		Members: members, StopsAtProjects: true,
		Detect: detect, Version: pinnedVersion, BaseImage: baseImage, Plan: plan,
		HeadStart: toolchain.HeadStartFor(`^go mod download`, plan),
	}
}

func detect(p toolchain.Source) (toolchain.Detection, bool, error) {
	manifest, ok := p.Nearest("go.work", "go.mod")
	if !ok {
		return toolchain.Detection{}, false, nil
	}
	d := toolchain.Detection{
		Framework: gotest.Name, Command: testAll(p), Reason: "found " + manifest, PackageManager: "go",
		Dir: path.Dir(manifest),
	}
	if slices.ContainsFunc(p.Under(d.Dir), gotest.IsTestFile) {
		d.Confidence, d.Reason = toolchain.TestFiles, d.Reason+" and _test.go files"
	}
	return d, true, nil
}

func testAll(p toolchain.Source) []string {
	return append([]string{"go", "test"}, load(p).patterns(p.Dir, p.Dir)...)
}

// pinnedVersion returns a release line such as "1.26". As for the go command,
// what go.mod and go.work name is a minimum.
func pinnedVersion(p toolchain.Source) (string, error) {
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
	if version.Compare(version.Lang("go"+v), "go"+defaultVersion) > 0 {
		return "golang:" + v // on whichever Debian it has
	}
	return "golang:" + v + "-bookworm"
}

// oldestVersion is the first that reads the quotes in GOFLAGS, which the hook needs.
const oldestVersion = "1.20"

func plan(r toolchain.Input) (toolchain.Steps, error) {
	if version.IsValid("go"+r.Version) && version.Compare("go"+r.Version, "go"+oldestVersion) < 0 {
		return toolchain.Steps{}, toolchain.NoImage("the project", "Go", r.Version, "toolchains in gsd.toml", oldestVersion)
	}
	test, err := testStep(r)
	if err != nil {
		return toolchain.Steps{}, err
	}
	test.Env = []toolchain.Var{gotest.Hook()}
	p := toolchain.Steps{
		Test: test,
		Env: []toolchain.Var{
			{Name: "GOPATH", Value: goPath},
			{Name: "GOCACHE", Value: toolchain.CacheDir(buildCache)},
			{Name: "GOTOOLCHAIN", Value: "auto"}, // Go's default, which the official image turns off
			toolchain.PrependPath(goPath + "/bin"),
		},
		Caches: []string{buildCache},
	}
	if load(r.In(test.Dir)).outsideWork {
		p.Env = append(p.Env, toolchain.Var{Name: "GOWORK", Value: "off"}) // or the go command refuses the module
	}
	if r.OS != spec.Windows { // which has no sh
		p.Install = guardCache(r.Source)
	}
	if slices.ContainsFunc(toolchain.Commands(test.Argv), gotest.Runs) {
		p.Framework = gotest.Name
	}
	if p.Deps, err = deps(toolchain.Source{Tree: r.Tree, Dir: test.Dir}, r.NoInstall); err != nil {
		return p, err
	}
	p.Deps.Whole = slices.Concat(p.Deps.Steps, p.Install)
	for i, step := range p.Deps.Whole {
		if slices.Equal(step.Argv, download) && r.OS != spec.Windows {
			p.Deps.Whole[i] = fetchImported(r, step.Dir)
		}
	}
	return p, nil
}

var download = []string{"go", "mod", "download"}

// fetchImported returns the step that fetches only the modules that the chosen tests import, as `go test` does.
// It serves where there is no layer, so a module that cannot be fetched stops only the tests that need it.
func fetchImported(r toolchain.Input, root string) toolchain.Step {
	r.Command = nil
	own, err := testStep(r)
	if err != nil {
		return toolchain.Step{Argv: download, Dir: root}
	}
	const script = `go mod download || go list -deps -test "$@" >/dev/null`
	packages := own.Argv[2:] // after "go test"
	argv := slices.Concat([]string{"sh", "-c", script, "go"}, packages)
	return toolchain.Step{Argv: argv, Dir: own.Dir, Name: "the download of the modules"}
}

// deps puts the module cache in the layer, where no test can spoil it for the next.
func deps(p toolchain.Source, noInstall bool) (*toolchain.Deps, error) {
	// In Go's own settings, the cache holds even under a task runner that filters the environment.
	configure := []string{"go", "env", "-w", gotest.Defaults(), "GOCACHE=" + toolchain.CacheDir(buildCache)}
	d := &toolchain.Deps{
		Steps:    []toolchain.Step{{Argv: configure}},
		Settings: []string{"GO", "GIT_", "NETRC"},
	}
	b := load(p)
	if noInstall || b.root == "" {
		return d, nil
	}
	fetch := toolchain.Step{Argv: download, Dir: b.root}
	if p.Has(path.Join(b.root, "vendor/modules.txt")) {
		fetch.Argv = []string{"go", "version"} // fetches the toolchain, if go.mod needs a newer one
	}
	d.Steps = append(d.Steps, fetch)
	d.Discard = slices.DeleteFunc(slices.Clone(b.inputs), p.Has)
	var err error
	d.Files, err = p.Files(b.inputs...)
	d.SetFamily(b.root, "go.mod", "go.sum", "go.work", "go.work.sum")
	return d, err
}

// testStep returns the project's own command as it is. Without one, it names the packages of the
// chosen paths, which may lie outside the user's folder. The hook chooses among their tests.
func testStep(r toolchain.Input) (toolchain.Step, error) {
	if len(r.Command) > 0 {
		return toolchain.Step{Argv: r.Command, Dir: r.Dir}, nil
	}
	if len(r.Select.Paths) == 0 {
		return toolchain.Step{Argv: testAll(r.Source), Dir: r.Dir}, nil
	}
	dir, current := r.Dir, load(r.Source)
	var packages []string
	for i, chosen := range slices.Sorted(maps.Keys(r.Select.Paths)) {
		folder := chosen
		if r.Has(chosen) {
			folder = path.Dir(chosen)
		}
		inFolder := toolchain.Source{Tree: r.Tree, Dir: folder}
		if root := load(inFolder).root; root != current.root {
			if i > 0 || root == "" {
				err := fmt.Errorf("%s is not in the same Go module or workspace as the rest", chosen)
				return toolchain.Step{}, spec.WithHint(err, "test one module at a time")
			}
			dir, current = root, load(inFolder)
		}
		if r.Has(chosen) {
			packages = append(packages, toolchain.Arg(dir, folder))
		} else {
			packages = append(packages, current.patterns(dir, folder)...)
		}
	}
	slices.Sort(packages)
	return toolchain.Step{Argv: append([]string{"go", "test"}, slices.Compact(packages)...), Dir: dir}, nil
}
