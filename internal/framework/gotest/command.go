// Package gotest knows go test: its command, its hook and its text.
package gotest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/spec"
)

// Name is the framework's name.
const Name = "go"

// Hook puts a stand-in for the go command first on PATH. GOFLAGS will not do,
// since Makefiles often pass that variable to commands that know no test flags.
func Hook() toolchain.Var { return toolchain.PrependPath(toolchain.HookDir("gotest") + "/bin") }

// Defaults is a setting for Go's own configuration file. It hooks, and keeps
// from the test cache, a go test that is not found by way of Hook, as under `go tool`.
func Defaults() string {
	return "GOFLAGS=-count=1 '-exec=" + toolchain.HookDir("gotest") + "/hook exec'"
}

// Runs reports whether a command is go test.
func Runs(argv []string) bool {
	return len(argv) > 1 && path.Base(argv[0]) == "go" && argv[1] == "test"
}

// valueFlags are the flags of go test that may have their value in the next argument.
const valueFlags = " C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg" +
	" coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofile" +
	" memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip" +
	" tags timeout toolexec trace vet "

// Select narrows a go test command to a -run pattern and to packages. It keeps
// the command's own where either is empty.
func Select(argv []string, pattern string, packages []string) []string {
	flags, rest := slices.Clone(argv[:2]), argv[2:]
	var own []string
	for ; len(rest) > 0 && rest[0] != "-args"; rest = rest[1:] {
		switch {
		case !strings.HasPrefix(rest[0], "-"):
			own = append(own, rest[0])
		case len(rest) > 1 && strings.Contains(valueFlags, " "+strings.TrimLeft(rest[0], "-")+" "):
			flags, rest = append(flags, rest[:2]...), rest[1:]
		default:
			flags = append(flags, rest[0])
		}
	}
	if pattern != "" {
		flags = append(flags, "-run="+pattern)
	}
	if len(packages) == 0 {
		packages = own
	}
	// Packages go before any flag that only the test binary knows.
	return slices.Concat(flags[:2], packages, flags[2:], rest)
}

// Pattern returns the -run pattern for a request, or "" for all the tests of its packages.
func Pattern(r toolchain.Request) (string, error) {
	top, sub, _ := strings.Cut(r.Name, "/")
	wanted, err := regexp.Compile(top)
	if err != nil {
		return "", spec.WithHint(fmt.Errorf("bad test name pattern: %w", err), "go test takes a regular expression, with a / before that of a subtest")
	}
	var patterns []string
	switch {
	case len(r.Failed) > 0:
		for _, ref := range r.Failed {
			if ref.Name == "" {
				return r.Name, nil
			}
			if levels := strings.Split(strings.ReplaceAll(ref.Name, " > ", "/"), "/"); wanted.MatchString(levels[0]) {
				patterns = append(patterns, exactly(levels))
			}
		}
	case slices.ContainsFunc(r.Paths, func(p string) bool { return IsTestFile(p) && r.Has(p) }):
		for _, name := range declared(r) {
			if wanted.MatchString(name) {
				patterns = append(patterns, strings.TrimSuffix(exactly([]string{name})+"/"+sub, "/"))
			}
		}
	default:
		return r.Name, nil
	}
	slices.Sort(patterns)
	pattern := strings.Join(slices.Compact(patterns), "|")
	switch {
	case pattern == "":
		return "^$", nil
	case len(pattern) < maxPattern:
		return pattern, nil
	case len(r.Failed) > 0:
		return r.Name, nil
	}
	return "", spec.WithHint(errors.New("these paths hold too many tests to name them one by one"), "give folders, or fewer files")
}

// maxPattern is under the most that Linux lets one argument hold.
const maxPattern = 120 << 10

func exactly(levels []string) string {
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// IsTestFile reports whether go test takes tests from a file.
func IsTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }

// declared lists the tests of a request's paths. Any file but a test file stands for its package.
func declared(r toolchain.Request) []string {
	declaration := regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)[\pL\pN_]*)\(`)
	var names []string
	for _, p := range r.Paths {
		files := r.Under(p)
		if IsTestFile(p) {
			files = []string{p}
		} else if r.Has(p) {
			files = slices.DeleteFunc(slices.Clone(r.Under(path.Dir(p))), func(f string) bool { return path.Dir(f) != path.Dir(p) })
		}
		for _, file := range files {
			if IsTestFile(file) {
				for _, match := range declaration.FindAllStringSubmatch(r.Text(file), -1) {
					names = append(names, match[1])
				}
			}
		}
	}
	return names
}
