package python

import (
	"cmp"
	_ "embed" // for the script
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/framework/pytest"
	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
)

//go:embed requirements.py
var installComputed string

// The first two scripts do nothing in a layer that has their work already.
const (
	// venvScript keeps the image's own packages in reach. Pip is usually among them, and takes seconds to install.
	venvScript = `test -e "$0/bin/pip" && exit
python3 -m venv --system-site-packages --without-pip "$0" || exit
printf '#!%s/bin/python\nfrom pip._internal.cli.main import main\nraise SystemExit(main())\n' "$0" >"$0/bin/pip"
chmod +x "$0/bin/pip" && ln -s pip "$0/bin/pip3"
"$0/bin/python" -c 'import pip._internal.cli' 2>/dev/null || "$0/bin/python" -m ensurepip --upgrade --default-pip`
	// uvScript keeps uv out of the environment, from which an exact install would remove it.
	uvScript = `test -e "$2/bin/uv" && exit
python -m pip install --progress-bar=off --no-compile --target "$0" -- "$1" && ln -s "$0"/bin/uv* "$2/bin/"`
	// editableScript builds with the backends in the layer, which is quick and needs no network. Pip is the fallback.
	editableScript = `uv pip install --quiet --offline --no-build-isolation "$@" 2>/dev/null || python -m pip install "$@"`
)

// installScript installs requirements with uv, which is far quicker than pip. But uv does not read pip's settings,
// so it would take packages from the wrong index. Pip serves there, and wherever uv fails.
const installScript = `if ! python -m pip config list | grep -Eq 'index|links|constraint|binary'; then
  uv pip install --no-sources --compile-bytecode "$@" && exit
fi
python -m pip install --progress-bar=off "$@"`

var pip = inShell(installScript, "install")

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func (in *install) step(argv ...[]string) toolchain.Step {
	return toolchain.Step{Argv: slices.Concat(argv...), Dir: in.dir}
}

func inShell(script string, args ...string) []string {
	return append([]string{"sh", "-c", script}, args...)
}

// toolsLayer returns a layer with the virtual environment and the package managers.
func (in *install) toolsLayer() *toolchain.Deps {
	steps := []toolchain.Step{
		{Argv: inShell(venvScript, venv), Name: "the making of the virtual environment"}, pytest.Link(interpreter),
	}
	if in.needUV {
		argv := inShell(uvScript, wire.HomeDir+"/uv", in.uvRequirement(), venv)
		steps = append(steps, toolchain.Step{Argv: argv, Name: "the install of uv"})
	}
	for _, m := range in.tools {
		k, _ := readPackage(in.Source, in.dir) // the manager explains a bad file best
		steps = append(steps, m.provide(k))
	}
	return &toolchain.Deps{
		Files: in.files, Steps: steps, Whole: steps, Settings: []string{"PIP_", "UV_", "POETRY_", "PDM_", "PIPENV_"},
	}
}

// steps returns the layer of all that has been gathered, and what the test container adds to it.
func (in *install) steps() (*toolchain.Deps, []toolchain.Step) {
	in.needUV = true
	d, own := in.toolsLayer(), in.ownSteps()
	tools := d.Steps
	d.Quick = true
	switch {
	case in.lock != "":
		var check []toolchain.Step
		if in.frozen {
			check = []toolchain.Step{in.step([]string{"uv", "lock", "--locked"})}
		}
		d.Steps = slices.Concat(tools, in.uvSteps("--compile-bytecode"))
		d.Whole = slices.Concat(tools, check, in.uvSteps(), own)
		d.SetFamily(fmt.Sprint(tools), "uv.lock", "pyproject.toml")
		return d, append(check, own...)
	case in.manager != nil:
		d.Discard = []string{path.Join(in.dir, in.manager.lock)}
	default:
		var lists []string
		for name := range d.Files {
			if path.Ext(name) == ".txt" {
				lists = append(lists, path.Base(name))
			}
		}
		d.SetFamily(fmt.Sprint(in.dir, tools), lists...)
		d.OnlyAdds = true // pip removes nothing
	}
	d.Steps = slices.Concat(tools, in.pipSteps())
	d.Whole = slices.Concat(d.Steps, own)
	return d, own
}

// uvSteps installs what a uv.lock names. The first sync removes what an earlier layer has left,
// and the last puts back any pin that the backends or pytest have displaced.
func (in *install) uvSteps(flags ...string) []toolchain.Step {
	sync := slices.Concat([]string{"uv", "sync", "--all-packages", "--no-install-workspace"}, distinct(in.syncFlags))
	return []toolchain.Step{
		in.step(sync),
		in.step([]string{"uv", "pip", "install", "--quiet", "--"}, distinct(append(in.builders, "pytest"))),
		in.step(sync, []string{"--inexact", "--quiet"}, flags),
	}
}

// pipSteps installs the requirements by uv or pip, or by the project's manager.
func (in *install) pipSteps() (steps []toolchain.Step) {
	if len(in.builders) > 0 { // these go in first, so that the project's own pins win
		steps = append(steps, in.step(pip, []string{"--"}, distinct(in.builders)))
	}
	if m := in.manager; m != nil {
		script := m.relaxed
		if in.frozen && in.Has(path.Join(in.dir, m.lock)) {
			script = m.frozen
		}
		steps = append(steps, in.step(inShell(script, m.name), in.syncFlags))
	}
	// A file with hashes cannot share a command with requirements that have none.
	for _, file := range in.lists {
		steps = append(steps, in.step(pip, []string{"-r", toolchain.Arg(in.dir, file)}))
	}
	if len(in.requirements) > 0 {
		steps = append(steps, in.step(pip, []string{"--"}, distinct(in.requirements)))
	}
	return steps
}

// ownSteps installs the project's own packages, as editable. Their requirements are a
// step of their own, which therefore does not run again when a package is built again.
func (in *install) ownSteps() (steps []toolchain.Step) {
	add := func(script string, folders []string) {
		argv := inShell(script, "install", "--no-deps")
		for _, folder := range distinct(folders) {
			argv = append(argv, "--editable="+folder)
		}
		if len(folders) > 0 {
			// Setuptools asks after every file of the project, so without TypesOnly each edit would build it again.
			steps = append(steps, toolchain.Step{
				Argv: argv, Dir: in.dir, Name: "the install of the project itself", TypesOnly: !in.runsCode,
			})
		}
	}
	add(editableScript, in.editable)
	add(editableScript+` || echo "gsd: it cannot be built, so it is tested from its folder"`, in.doubtful)
	if len(in.computed) > 0 {
		argv := append([]string{interpreter, "-I", "-c", installComputed}, distinct(in.computed)...)
		steps = append(steps, toolchain.Step{Argv: argv, Dir: in.dir, Name: "the install of the project's requirements"})
	}
	return steps
}

// headStart gives `uv sync` the usual layer, and `pip install` one with just what it names.
func headStart(r toolchain.Input, commands [][]string) (*toolchain.Deps, []toolchain.Step, error) {
	if hasOwnVenv(r) {
		return nil, nil, nil
	}
	_, dir := manifest(projectSource(r))
	if _, locked := uvLock(r.Source, dir); locked {
		return toolchain.HeadStartFor(`^uv sync\b`, plan)(r, commands)
	}
	// The layer could not be sure of the folder or the options of a longer script.
	if len(commands) != 1 || dir != "." {
		return nil, nil, nil
	}
	args, isPip := strings.CutPrefix(strings.TrimPrefix(strings.Join(commands[0], " "), "python -m "), "pip install -")
	in := newInstall(r.Source, dir, append(slices.Concat(r.Called...), r.Command...), false)
	for option := range strings.SplitSeq(args, " -") {
		flag, value := cutOption("-" + option)
		folder, extras := cutExtras(value)
		var err error
		switch {
		case !isPip || len(strings.Fields(option)) != 2 || in.manager != nil:
			return nil, nil, nil
		case flag == "-r" && r.Has(path.Clean(value)):
			in.lists = append(in.lists, path.Clean(value))
			err = in.addRequirements(path.Clean(value))
		case flag == "-e" && folder == ".":
			err = in.addPackage(".", extras, true)
		default:
			return nil, nil, nil
		}
		if err != nil {
			return nil, nil, err
		}
	}
	in.builders = nil // pip builds in an environment of its own
	in.dropOwnRequirements()
	d, _ := in.steps()
	return d, nil, nil
}

// uvRequirement names a uv that the project accepts.
func (in *install) uvRequirement() string {
	type settings struct {
		RequiredVersion string `toml:"required-version"`
	}
	for dir := range toolchain.Ancestors(in.dir) {
		var own settings
		var project struct{ Tool struct{ UV settings } }
		// uv explains a bad file best.
		_ = toml.Unmarshal([]byte(in.Text(path.Join(dir, "uv.toml"))), &own)
		_ = toml.Unmarshal([]byte(in.Text(path.Join(dir, "pyproject.toml"))), &project)
		required := strings.TrimSpace(cmp.Or(own.RequiredVersion, project.Tool.UV.RequiredVersion))
		switch {
		case required == "":
		case strings.ContainsAny(required[:1], "0123456789"):
			return "uv==" + required
		default:
			return "uv" + required
		}
	}
	return "uv"
}
