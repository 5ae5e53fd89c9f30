// Package pytest knows pytest: its command, its hook and its text.
package pytest

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/toolchain"
)

// Name is the framework's name.
const Name = "pytest"

// Hook returns the variables of the test step. PYTHONPATH reaches any
// interpreter; see Link for a script that overwrites it.
func Hook(r toolchain.Request) []toolchain.Var {
	vars := []toolchain.Var{{Name: "PYTHONPATH", Value: toolchain.HookDir("pytest"), Sep: ":"}}
	if r.Selects() {
		// The value is how many of pytest's first arguments are the selection's targets.
		vars = append(vars, toolchain.Var{Name: "GSD_PYTEST_PARTIAL", Value: strconv.Itoa(len(targets(r.Dir, r)))})
	}
	return vars
}

// Link returns the step that puts the hook on an interpreter's path for good.
func Link(python string) toolchain.Step {
	const script = `import sys, sysconfig; open(sysconfig.get_path("purelib") + "/gsd.pth", "w").write(sys.argv[1])`
	return toolchain.Step{Argv: []string{python, "-c", script, toolchain.HookDir("pytest")}}
}

// IsTestFile reports whether pytest collects a file by default.
func IsTestFile(name string) bool {
	base := path.Base(name)
	return path.Ext(base) == ".py" && (strings.HasPrefix(base, "test_") || strings.HasSuffix(base, "_test.py"))
}

// arguments returns where pytest's own arguments start in a command, or 0 if it does not run pytest.
func arguments(argv []string) int {
	for i, arg := range argv {
		if name := path.Base(arg); name != "pytest" && name != "py.test" {
			continue
		}
		if i == 0 || argv[i-1] == "-m" || argv[i-1] != "--with" && slices.Contains(argv[:i], "run") {
			return i + 1
		}
	}
	return 0
}

// Runs reports whether a command is pytest, directly or by way of `python -m` or a tool's `run`.
func Runs(argv []string) bool { return arguments(argv) > 0 }

// pathFlags take a path as their next argument, which is then no choice of tests.
const pathFlags = " --cov --cov-config --ignore --ignore-glob --deselect --rootdir --confcutdir --basetemp -c --config-file -p -m -k --junitxml --junit-xml "

// Select narrows a pytest command that runs in dir to the request's tests.
func Select(argv []string, dir string, r toolchain.Request) ([]string, error) {
	at := arguments(argv)
	if at == 0 {
		return nil, toolchain.CannotSelect("the configured test command is not a plain pytest", "pytest -k NAME PATH")
	}
	targets := targets(dir, r)
	selected := slices.Clone(argv[:at])
	for i, arg := range argv[at:] {
		file, _, _ := strings.Cut(arg, "::")
		file = path.Join(dir, file)
		isTarget := arg != "" && (r.Has(file) || len(r.Under(file)) > 0) && !strings.Contains(pathFlags, " "+argv[at+i-1]+" ")
		if !isTarget || len(targets) == 0 {
			selected = append(selected, arg)
		}
	}
	if r.Name != "" {
		selected = append(selected, "-k", "("+r.Name+")") // the brackets keep it from being read as a flag
	}
	// Right after pytest, no flag can take a target for its value.
	return slices.Insert(selected, at, targets...), nil
}

// maxFailed is the most tests that are named one by one. Past it, their files are run.
const maxFailed = 2000

func targets(dir string, r toolchain.Request) (targets []string) {
	if len(r.Failed) == 0 {
		for _, p := range r.Paths {
			targets = append(targets, toolchain.Arg(dir, p))
		}
		return targets
	}
	for _, ref := range r.Failed {
		target := toolchain.Arg(dir, ref.File)
		switch {
		case ref.Name == "" && (path.Base(ref.File) == "conftest.py" || !r.Has(ref.File)):
			return nil // it kept every test from running
		case ref.Name != "" && len(r.Failed) <= maxFailed:
			name, parameters, found := strings.Cut(ref.Name, "[")
			if target += "::" + strings.ReplaceAll(name, " > ", "::"); found {
				target += "[" + parameters
			}
		}
		targets = append(targets, target)
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}
