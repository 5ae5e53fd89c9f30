package python

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
)

// manager is a package manager that installs from a lockfile of its own, into the active virtual environment.
type manager struct {
	name, lock string
	// extras are those of its own package.
	extras string
	// inputs are its other files.
	inputs []string
	// frozen is a script that installs the dependencies and refuses a lockfile that is
	// out of date. relaxed brings such a lockfile up to date first. Both take flags.
	frozen, relaxed string
	env             []toolchain.Var
}

const poetryInstall = `poetry install --no-root --no-directory --compile "$@"`

var (
	poetry = &manager{
		name: "poetry", lock: "poetry.lock", inputs: []string{"pyproject.toml", "poetry.toml"},
		frozen: poetryInstall, relaxed: poetryInstall + " || { poetry lock && " + poetryInstall + "; }",
		env: []toolchain.Var{{Name: "POETRY_NO_INTERACTION", Value: "1"}},
	}
	pdm = &manager{
		name: "pdm", lock: "pdm.lock", inputs: []string{"pyproject.toml", "pdm.toml"},
		extras: "[locked]", // its own pins, since later releases of its dependencies have broken it
		frozen: "pdm install --no-self --check", relaxed: "pdm install --no-self",
		env: []toolchain.Var{{Name: "PDM_PYTHON", Value: interpreter}, {Name: "PDM_CHECK_UPDATE", Value: "false"}},
	}
	pipenv = &manager{
		name: "pipenv", lock: "Pipfile.lock", inputs: []string{"Pipfile"},
		frozen: "pipenv verify && pipenv sync --dev", relaxed: "{ pipenv verify || pipenv lock; } && pipenv sync --dev",
		env: []toolchain.Var{{Name: "PIPENV_VERBOSITY", Value: "-1"}},
	}
	managers = []*manager{poetry, pdm, pipenv}
)

// managerOf returns the manager of the project in dir, or nil if that is pip or uv.
func managerOf(p toolchain.Source, dir string) *manager {
	if _, ok := uvLock(p, dir); ok {
		return nil
	}
	for _, m := range managers {
		if p.Has(path.Join(dir, m.lock)) {
			return m
		}
	}
	// With no lockfile, only requirements that pip cannot read call for a manager.
	k, _ := readPackage(p, dir) // the install reports a bad file
	switch {
	case k.setting("poetry", "dependencies") != nil, k.setting("poetry", "group") != nil:
		return poetry
	case k.setting("pdm", "dev-dependencies") != nil:
		return pdm
	case p.Has(path.Join(dir, "Pipfile")) && len(requirementFiles(p, dir)) == 0:
		return pipenv
	}
	return nil
}

// provide returns the step that puts a manager on PATH. It gets an environment
// of its own, so that the project's pins cannot break it nor the tests import from it.
func (m *manager) provide(k pkg) toolchain.Step {
	const script = `python3 -m venv --without-pip "$1" &&
uv pip install --quiet --compile-bytecode --python "$1" "$2" && ln -sf "$1/bin/$0" "$3/bin/"`
	version, _ := k.setting(m.name, "requires-"+m.name).(string)
	requirement := m.name + m.extras + version
	return toolchain.Step{Argv: []string{"sh", "-c", script, m.name, wire.HomeDir + "/" + m.name, requirement, venv}}
}

// gatherManaged adds the manager's files to the layer. Packages in the project's folders are left to addPackage.
func (in *install) gatherManaged(k pkg) error {
	lock := path.Join(in.dir, in.manager.lock)
	inputs := []string{lock}
	for _, name := range in.manager.inputs {
		inputs = append(inputs, path.Join(in.dir, name))
	}
	if err := in.addFiles(inputs...); err != nil {
		return err
	}
	var locals []string
	switch in.manager {
	case poetry:
		in.syncFlags = poetryFlags(k)
		locals = poetryLocals(in.Text(lock))
	case pipenv:
		locals = in.takePipenvFolders(lock)
	}
	for _, local := range locals {
		name := path.Join(in.dir, local)
		err := in.addFiles(name) // a wheel or an archive
		if err == nil && name != in.dir && len(in.Under(name)) > 0 {
			err = in.addPackage(name, nil, true)
		}
		if err != nil {
			return err
		}
	}
	err := in.addPackage(in.dir, nil, false)
	in.requirements, in.computed = nil, nil // the lockfile has them
	return err
}

// poetryFlags asks for the extras and the optional groups that the tests need.
func poetryFlags(k pkg) []string {
	var flags []string
	extras, _ := k.setting("poetry", "extras").(map[string]any)
	for _, name := range slices.Concat(forTests(k.extras), forTests(extras)) {
		flags = append(flags, "--extras="+name)
	}
	groups, _ := k.setting("poetry", "group").(map[string]any)
	for _, name := range forTests(groups) {
		flags = append(flags, "--with="+name)
	}
	return flags
}

// poetryLocals returns the folders and files that a poetry.lock installs from.
func poetryLocals(text string) []string {
	if !strings.Contains(text, `type = "directory"`) && !strings.Contains(text, `type = "file"`) {
		return nil // a large lockfile is slow to parse
	}
	var lock struct {
		Package []struct{ Source struct{ Type, URL string } }
	}
	_ = toml.Unmarshal([]byte(text), &lock) // Poetry explains a bad file best
	var locals []string
	for _, entry := range lock.Package {
		if entry.Source.Type == "directory" || entry.Source.Type == "file" {
			locals = append(locals, entry.Source.URL)
		}
	}
	return locals
}

// takePipenvFolders returns the folders and files that a Pipfile.lock installs
// from. It takes the folders out of the layer's copy, since those need the sources.
func (in *install) takePipenvFolders(file string) []string {
	var lock map[string]map[string]any
	if json.Unmarshal([]byte(in.Text(file)), &lock) != nil {
		return nil // Pipenv explains a bad file best
	}
	var locals []string
	for _, packages := range []map[string]any{lock["default"], lock["develop"]} {
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			entry, _ := packages[name].(map[string]any)
			local, ok := cmp.Or(entry["path"], entry["file"]).(string)
			if !ok {
				continue
			}
			locals = append(locals, local)
			if len(in.Under(path.Join(in.dir, local))) > 0 {
				delete(packages, name)
			}
		}
	}
	in.files[file], _ = json.Marshal(lock) // it has just been decoded
	return locals
}

// pipfilePython returns the release line that a folder's Pipfile asks for, or "".
func pipfilePython(p toolchain.Source, dir string) string {
	var pipfile struct{ Requires map[string]string }
	_ = toml.Unmarshal([]byte(p.Text(path.Join(dir, "Pipfile"))), &pipfile) // Pipenv explains a bad file best
	return cmp.Or(pipfile.Requires["python_full_version"], pipfile.Requires["python_version"])
}
