// Package gotest knows go test: its command, its hook and its text.
package gotest

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework"
	"gsd/reaper/watchdog/wire"
)

// Name is the framework's name.
const Name = "go"

// Hook puts a stand-in for the go command first on PATH. GOFLAGS will not do,
// since Makefiles often pass that variable to commands that know no test flags.
func Hook() wire.Var { return framework.StandIns("gotest") }

// Defaults is a line for Go's own configuration file. It covers a go test that does not go through PATH, as under `go
// tool`. That run then gets the hook too, and takes no result from the test cache.
func Defaults() string {
	return "GOFLAGS=-count=1 '-exec=" + framework.HookDir("gotest") + "/hook exec'"
}

// Runs reports whether a command is a go test that runs its tests.
func Runs(argv []string) bool {
	return len(argv) > 1 && path.Base(argv[0]) == "go" && argv[1] == "test" && !slices.Contains(argv, "-c")
}

// IsTestFile reports whether go test takes tests from a file.
func IsTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }
