// Package pytest knows pytest: its command, its hook and its text.
package pytest

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework"
	"gsd/reaper/watchdog/wire"
)

// Name is the framework's name.
const Name = "pytest"

// Hook returns the variable that brings the hook to an interpreter which gsd has not set up.
// The hook takes itself out of it again before any test is loaded.
func Hook() wire.Var {
	return wire.Var{Name: "PYTHONPATH", Value: framework.HookDir(Name), Sep: ":"}
}

// Link returns the step that makes an interpreter load the hook with no variable set.
func Link(python string) wire.Step {
	const script = `import sys, sysconfig; open(sysconfig.get_path("purelib") + "/gsd.pth", "w").write(sys.argv[1])`
	return wire.Step{Argv: []string{python, "-c", script, framework.HookDir(Name) + "\nimport gsd_startup\n"}}
}

// IsTestFile reports whether pytest collects a file by default.
func IsTestFile(name string) bool {
	base := path.Base(name)
	return path.Ext(base) == ".py" && (strings.HasPrefix(base, "test_") || strings.HasSuffix(base, "_test.py"))
}

// Runs reports whether a command is pytest, directly or by way of `python -m` or a tool's `run`.
func Runs(argv []string) bool {
	for i, arg := range argv {
		if name := path.Base(arg); name != "pytest" && name != "py.test" {
			continue
		}
		if i == 0 || argv[i-1] == "-m" || (argv[i-1] != "--with" && slices.Contains(argv[:i], "run")) {
			return true
		}
	}
	return false
}
