package python

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
)

// gsd's virtual environment lies outside the project, so that a layer can hold it.
const (
	venv        = wire.HomeDir + "/venv"
	interpreter = venv + "/bin/python"
)

// MakesVenv reports whether a command makes a virtual environment, as `uv venv` and `python -m venv .venv` do.
func MakesVenv(words []string) bool {
	program := path.Base(words[0])
	if strings.HasPrefix(program, "python") && len(words) > 2 && words[1] == "-m" {
		return words[2] == "venv" || words[2] == "virtualenv"
	}
	return program == "virtualenv" || program == "uv" && len(words) > 1 && words[1] == "venv"
}

// hasOwnVenv reports whether the project's written install makes a virtual environment of its own.
func hasOwnVenv(r toolchain.Input) bool {
	return r.NoInstall && slices.ContainsFunc(r.Called, MakesVenv)
}

// venvEnv returns the variables that lead installers and tests to gsd's virtual environment.
// If the project makes its own, gsd's only provides the package managers.
func venvEnv(r toolchain.Input) []toolchain.Var {
	env := []toolchain.Var{
		toolchain.PrependPath(venv + "/bin"),
		{Name: "UV_LINK_MODE", Value: "copy"},
		{Name: "PIP_DISABLE_PIP_VERSION_CHECK", Value: "1"},
	}
	if hasOwnVenv(r) {
		return append(env, toolchain.Var{Name: "UV_PYTHON", Value: r.Version})
	}
	return append(env,
		toolchain.Var{Name: "VIRTUAL_ENV", Value: venv},
		toolchain.Var{Name: "UV_PROJECT_ENVIRONMENT", Value: venv},
		toolchain.Var{Name: "UV_PYTHON", Value: interpreter})
}

// venvLink returns the step that makes dir's .venv a link to gsd's virtual environment.
// There is one if the project's commands expect that folder, as `source .venv/bin/activate` does.
func venvLink(r toolchain.Input, dir string) []toolchain.Step {
	namesVenv := func(word string) bool { return strings.Contains(word, ".venv/") }
	if !slices.ContainsFunc(slices.Concat(r.Called...), namesVenv) || slices.ContainsFunc(r.Called, MakesVenv) {
		return nil
	}
	return []toolchain.Step{{Argv: []string{"ln", "-sfn", venv, ".venv"}, Dir: dir}}
}
