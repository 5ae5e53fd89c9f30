package python

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

const downloads = "python"

// install is what a project needs in its virtual environment.
type install struct {
	toolchain.Source
	dir     string // of the project's manifest
	lock    string // uv's, or ""
	needUV  bool
	frozen  bool
	manager *manager   // that installs the dependencies, or nil for pip and uv
	tools   []*manager // that one, and those that the test command calls

	files        map[string][]byte // the layer's inputs
	lists        []string          // requirements files
	requirements []string
	builders     []string // the requirements of build backends
	syncFlags    []string
	// These hold the project's own packages, as FOLDER or FOLDER[EXTRAS].
	editable []string
	doubtful []string // those that may be applications, which cannot be built
	computed []string // those whose requirements only a build can tell
	own      []string // their names
	runsCode bool     // some build may run a plugin, or code of the project's
}

// newInstall starts an install for the project in dir. The words are those of the commands that will run.
func newInstall(p toolchain.Source, dir string, words []string, frozen bool) *install {
	calls := func(program string) bool {
		return slices.ContainsFunc(words, func(arg string) bool {
			return arg == program || strings.Contains(arg, program+" ")
		})
	}
	in := &install{Source: p, dir: dir, frozen: frozen, manager: managerOf(p, dir), files: map[string][]byte{}}
	if lock, ok := uvLock(p, dir); ok {
		in.lock, in.dir = lock, path.Dir(lock) // so that a workspace has one install, from whichever member
	}
	for _, m := range managers {
		if m == in.manager || calls(m.name) {
			in.tools = append(in.tools, m)
		}
	}
	in.needUV = calls("uv") || in.lock != "" || len(in.tools) > 0
	return in
}

// lockfile is the part of a uv.lock that names the project's own files.
type lockfile struct {
	Package []struct {
		Name   string
		Source struct{ Editable, Directory, Virtual, Path, Registry string }
	}
}

// uvLock finds the lockfile of the project in dir: its own, or that of a workspace that it is a member of.
func uvLock(p toolchain.Source, dir string) (file string, ok bool) {
	p.Dir = dir
	file, ok = p.Nearest("uv.lock")
	member := strings.TrimPrefix(dir, path.Dir(file)+"/")
	if !ok || path.Dir(file) != dir && !strings.Contains(p.Text(file), ` = "`+member+`" }`) {
		return "", false
	}
	// With no [project] table, the lockfile knows nothing of what setup.py requires.
	root, _ := readPackage(p, path.Dir(file)) // the install reports a bad file
	if root.Project == nil && root.installable && root.setting("uv", "workspace") == nil {
		return "", false
	}
	return file, true
}

func (in *install) gather() error {
	k, err := readPackage(in.Source, in.dir)
	if err != nil {
		return err
	}
	if in.manager != nil {
		return in.gatherManaged(k)
	}
	if in.lock != "" {
		return in.gatherLocked()
	}
	tox := readTox(in.Source, k)
	extras, groups := append(forTests(k.extras), tox.extras...), append(forTests(k.groups), tox.groups...)
	in.lists = requirementFiles(in.Source, in.dir)
	for _, file := range in.lists {
		if err := in.addRequirements(file); err != nil {
			return err
		}
	}
	for _, line := range append(tox.deps, noxDeps(in.Text(path.Join(in.dir, "noxfile.py")))...) {
		if err := in.addDep(line); err != nil {
			return err
		}
	}
	in.requirements = append(in.requirements, k.requirements(nil, groups)...)
	if err := in.addPackage(in.dir, extras, false); err != nil {
		return err
	}
	in.dropOwnRequirements()
	return nil
}

// dropOwnRequirements leaves out the requirements that the project's own packages meet.
func (in *install) dropOwnRequirements() {
	in.requirements = slices.DeleteFunc(in.requirements, func(r string) bool {
		return slices.Contains(in.own, requirementName(r))
	})
}

func (in *install) gatherLocked() error {
	var lock lockfile
	// Most of a lockfile is hashes, and only these lines matter.
	var sources strings.Builder
	name := ""
	for line := range strings.Lines(in.Text(in.lock)) {
		if strings.HasPrefix(line, "name = ") {
			name = line
		} else if strings.HasPrefix(line, "source = ") && !strings.Contains(line, "://") {
			sources.WriteString("[[package]]\n" + name + line)
		}
	}
	if err := toml.Unmarshal([]byte(sources.String()), &lock); err != nil {
		return spec.WithHint(fmt.Errorf("read %s: %w", in.lock, err), "write it again with uv lock")
	}
	root := path.Dir(in.lock)
	inputs := []string{in.lock, path.Join(root, "uv.toml"), path.Join(root, "pyproject.toml")}
	folders := []string{root}
	for _, entry := range lock.Package {
		s := entry.Source
		name := path.Join(root, cmp.Or(s.Editable, s.Directory, s.Virtual, s.Path, s.Registry))
		inputs = append(inputs, name, path.Join(name, "pyproject.toml"))
		if s.Registry != "" && !path.IsAbs(s.Registry) {
			inputs = append(inputs, in.Under(name)...)
		}
		folders = append(folders, name)
		if s.Editable != "" || s.Directory != "" {
			in.syncFlags = append(in.syncFlags, "--no-install-package="+entry.Name)
			if err := in.addPackage(name, nil, true); err != nil {
				return err
			}
		}
	}
	in.requirements, in.computed = nil, nil // the lockfile has them
	return errors.Join(in.addTestFlags(folders), in.addFiles(inputs...))
}

// addTestFlags has uv install the extras and groups that the tests of a workspace's members need.
func (in *install) addTestFlags(folders []string) error {
	for _, folder := range folders {
		if folder != in.dir && !in.isMember(folder) {
			continue
		}
		k, err := readPackage(in.Source, folder)
		if err != nil {
			return err
		}
		for _, name := range forTests(k.extras) {
			in.syncFlags = append(in.syncFlags, "--extra="+name)
		}
		for _, name := range forTests(k.groups) {
			in.syncFlags = append(in.syncFlags, "--group="+name)
		}
	}
	return nil
}

// isMember reports whether a folder is in the uv workspace, and is not only a dependency of it.
func (in *install) isMember(folder string) bool {
	root, _ := readPackage(in.Source, in.dir) // addTestFlags reports a bad file
	matches := func(key string) bool {
		patterns, _ := root.setting("uv", "workspace", key).([]any)
		return slices.ContainsFunc(patterns, func(pattern any) bool {
			return doublestar.MatchUnvalidated(path.Join(in.dir, fmt.Sprint(pattern)), folder)
		})
	}
	return matches("members") && !matches("exclude")
}

// addPackage adds a folder's requirements, and the folder itself if it is a distribution or was asked for as one.
func (in *install) addPackage(dir string, extras []string, asked bool) error {
	k, err := readPackage(in.Source, dir)
	if err != nil {
		return err
	}
	in.requirements = append(in.requirements, k.requirements(extras, nil)...)
	if !k.installable && !asked {
		return nil
	}
	in.own = append(in.own, canonical(k.name))
	in.builders = append(in.builders, k.buildRequirements()...)
	in.runsCode = in.runsCode || !k.isPlainSetuptools(in.Source)
	folder := toolchain.InContainer(dir)
	if !asked && k.builtBy("hatchling") && k.module(in.Source) == "" {
		in.doubtful = append(in.doubtful, folder)
	} else {
		in.editable = append(in.editable, folder)
	}
	if !asked && len(extras) == 0 {
		extras = []string{"*"}
	}
	if k.computed {
		in.computed = append(in.computed, folder+"["+strings.Join(extras, ",")+"]")
	}
	return nil
}

func (in *install) addFiles(names ...string) error {
	files, err := in.Files(names...)
	maps.Copy(in.files, files)
	return err
}

// cacheSettings lets installs share their downloads and builds, unless the project has archives
// of its own: an installer knows those by path and version, and would miss a change in one.
func (in *install) cacheSettings() []toolchain.Var {
	for name := range in.files {
		if slices.Contains([]string{".whl", ".zip", ".gz", ".tgz", ".bz2", ".xz", ".tar"}, path.Ext(name)) {
			return []toolchain.Var{{Name: "PIP_NO_CACHE_DIR", Value: "1"}, {Name: "UV_NO_CACHE", Value: "1"}}
		}
	}
	return []toolchain.Var{
		{Name: "PIP_CACHE_DIR", Value: toolchain.DownloadsDir(downloads) + "/pip"},
		{Name: "UV_CACHE_DIR", Value: toolchain.DownloadsDir(downloads) + "/uv"},
		{Name: "POETRY_CACHE_DIR", Value: toolchain.DownloadsDir(downloads) + "/poetry"},
		{Name: "PDM_CACHE_DIR", Value: toolchain.DownloadsDir(downloads) + "/pdm"},
		{Name: "PIPENV_CACHE_DIR", Value: toolchain.DownloadsDir(downloads) + "/pipenv"},
	}
}
