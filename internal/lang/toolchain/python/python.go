// Package python is the toolchain of Python projects, whichever package manager and test runner they use.
package python

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/framework/pytest"
	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// Toolchain returns Python's row of the catalog.
func Toolchain() toolchain.Toolchain {
	return toolchain.Toolchain{
		Name: "python",
		Launchers: []string{
			"python", "python3", "pytest", "py.test", "uv", "pip", "coverage", "tox", "nox",
			"poetry", "pdm", "pipenv", "manage.py", "django-admin",
		},
		Manifests: []string{
			"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt", "Pipfile",
		},
		Extensions: []string{".py"},
		Members:    members,
		Detect:     detect, Version: pinnedVersion, BaseImage: baseImage, Plan: plan,
		HeadStart: headStart,
	}
}

// manifest finds the file that marks the project that a folder is in, if any, and the project's folder. A
// requirements file counts only where nothing better does, since tests/ and docs/ often have their own.
func manifest(p toolchain.Source) (file, dir string) {
	if file, ok := p.Nearest("pyproject.toml", "setup.py", "setup.cfg", "Pipfile"); ok {
		return file, path.Dir(file)
	}
	if file, ok := p.Nearest("pytest.ini", "tox.ini"); ok {
		return file, path.Dir(file)
	}
	for dir := range toolchain.Ancestors(p.Dir) {
		if files := requirementFiles(p, dir); len(files) > 0 && !isTestName(path.Base(dir)) {
			return files[0], dir
		}
	}
	return "", "."
}

func detect(p toolchain.Source) (toolchain.Detection, bool, error) {
	file, dir := manifest(p)
	run := runnerOf(p, dir, "")
	d := toolchain.Detection{Framework: run.framework, Command: run.argv, PackageManager: "pip", Dir: "."}
	if file == "" {
		// Loose tests, unless they are those of a project further down.
		loose := func(name string) bool {
			if !pytest.IsTestFile(name) && (run.framework == pytest.Name || !isDiscovered(name)) {
				return false
			}
			owner, _ := manifest(toolchain.Source{Tree: p.Tree, Dir: path.Dir(name)})
			return owner == ""
		}
		files := p.Under(p.Dir)
		i := slices.IndexFunc(files, loose)
		if i < 0 {
			return d, false, nil
		}
		// Beside another language's manifest and tests, these are likely a script's.
		d.Reason, d.Confidence = "found "+files[i], toolchain.Manifest
		return d, true, nil
	}
	d.Dir, d.Reason, d.Configured = dir, "found "+file, configuresPytest(p, dir)
	if _, ok := uvLock(p, d.Dir); ok {
		d.PackageManager = "uv"
	} else if m := managerOf(p, d.Dir); m != nil {
		d.PackageManager = m.name
	}
	if run.framework != pytest.Name || slices.ContainsFunc(p.Under(d.Dir), pytest.IsTestFile) {
		d.Confidence, d.Reason = toolchain.TestFiles, d.Reason+" and test files"
	} else if strings.Contains(p.Text(file), "pytest") {
		d.Confidence, d.Reason = toolchain.TestFiles, d.Reason+", which names pytest"
	}
	return d, true, nil
}

// members detects the projects of a uv workspace.
func members(p toolchain.Source) map[string]toolchain.Detection {
	var root struct {
		Tool struct {
			UV struct{ Workspace toolchain.Workspace }
		}
	}
	_ = toml.Unmarshal([]byte(p.Text(path.Join(p.Dir, "pyproject.toml"))), &root) // the install reports a bad file
	found := map[string]toolchain.Detection{}
	for _, dir := range p.Members("pyproject.toml", root.Tool.UV.Workspace.Globs()) {
		found[dir], _, _ = detect(p.In(dir))
	}
	return found
}

func plan(r toolchain.Input) (toolchain.Steps, error) {
	p := toolchain.Steps{
		Test: toolchain.Step{Argv: r.Command, Dir: r.Dir},
		Env:  venvEnv(r),
		Private: []string{
			"__pycache__", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv",
			".pdm-build",
		},
	}
	here := projectSource(r)
	_, dir := manifest(here)
	if len(r.Command) == 0 {
		run := runnerOf(here, dir, r.Framework)
		p.Test.Argv, p.Test.Dir = run.argv, run.dir
		if run.framework == pytest.Name {
			paths := targets(here, r.Select)
			if len(paths) == 0 {
				paths = overlookedTests(here, dir)
			}
			p.Test.Argv = append(p.Test.Argv, paths...)
		}
	}
	if r.NoInstall { // the project may use any interpreter of its image
		p.Test.Env = append(p.Test.Env, pytest.Hook())
	}
	argv := p.Test.Argv
	p.Framework = frameworkOf(argv)
	// uv run would build the project again, unless it is asked for more than was installed.
	if !r.NoInstall && !slices.ContainsFunc(argv, asksForMore) {
		p.Test.Env = append(p.Test.Env, toolchain.Var{Name: "UV_NO_SYNC", Value: "1"})
	}

	in := newInstall(r.Source, dir, append(slices.Concat(r.Called...), argv...), r.Frozen)
	for _, m := range in.tools {
		p.Env = append(p.Env, m.env...)
	}
	p.Deps = in.toolsLayer()
	if !r.NoInstall {
		if err := in.gather(); err != nil {
			return p, err
		}
		in.requirements = append(in.requirements, "pytest")
		p.Deps, p.Install = in.steps()
	}
	link := venvLink(r, in.dir)
	p.Install, p.Deps.Whole = slices.Concat(p.Install, link), slices.Concat(p.Deps.Whole, link)
	p.Packages = systemPackages(r.Source, dir)
	p.Downloads, p.DownloadEnv = []string{downloads}, in.cacheSettings()
	return p, nil
}

// maxFilesPerFolder is how many chosen files of one folder are given as the folder.
// pytest reads a folder again for each file that it is given.
const maxFilesPerFolder = 10

// targets returns the paths that gsd's own command gives to pytest, so that it
// finds chosen files outside its testpaths. The hook drops what was not chosen.
func targets(p toolchain.Source, selection spec.Selection) []string {
	siblings := map[string]int{}
	for chosen := range selection.Paths {
		if toolchain.Within(p.Dir, chosen) {
			return nil
		}
		if pytest.IsTestFile(chosen) {
			siblings[path.Dir(chosen)]++
		}
	}
	var args []string
	for chosen := range selection.Paths {
		if path.Base(chosen) == "conftest.py" ||
			pytest.IsTestFile(chosen) && siblings[path.Dir(chosen)] >= maxFilesPerFolder {
			chosen = path.Dir(chosen)
		}
		args = append(args, toolchain.Arg(p.Dir, chosen))
	}
	slices.Sort(args)
	return slices.Compact(args)
}

func asksForMore(arg string) bool {
	isPart := func(flag string) bool { return strings.Contains(arg, flag) }
	return slices.ContainsFunc([]string{"--extra", "--all-extras", "--group", "--all-groups"}, isPart)
}

// projectSource returns the project as seen from the user's folder or, if that is in no project,
// from the folder of the first chosen path.
func projectSource(r toolchain.Input) toolchain.Source {
	if file, _ := manifest(r.Source); file != "" {
		return r.Source
	}
	if len(r.Select.Paths) == 0 {
		return r.Source
	}
	first := slices.Min(slices.Collect(maps.Keys(r.Select.Paths)))
	if file, dir := manifest(toolchain.Source{Tree: r.Tree, Dir: first}); file != "" {
		return toolchain.Source{Tree: r.Tree, Dir: dir}
	}
	return r.Source
}
