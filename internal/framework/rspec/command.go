// Package rspec selects RSpec's examples, injects its hook and reads its text.
package rspec

import (
	"regexp"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/spec"
)

// Name is the framework's name, and its program's.
const Name = "rspec"

// maxPatternBytes keeps an argument well under the kernel's limit. Past it, whole files are run.
const maxPatternBytes = 24 << 10

// Hook returns the variables that make Ruby load the hook, and tell it of a selection.
func Hook(r toolchain.Request) []toolchain.Var {
	vars := []toolchain.Var{{Name: "RUBYOPT", Value: "-r" + toolchain.HookDir(Name) + "/preload.rb", Sep: " "}}
	if r.Selects() {
		vars = append(vars, toolchain.Var{Name: "GSD_RSPEC_PARTIAL", Value: "1"})
	}
	return vars
}

// IsSpec reports whether a file has the name of one that RSpec runs by default.
func IsSpec(name string) bool { return strings.HasSuffix(name, "_spec.rb") }

// Select narrows a call of RSpec, which runs in dir, to the tests that a request wants.
func Select(r toolchain.Request, dir string, call toolchain.Call) []string {
	var args []string
	paths := r.Paths
	if len(r.Failed) > 0 {
		paths, args = failed(r.Failed)
	} else if r.Name != "" {
		args = []string{"--example=" + r.Name}
	}
	if len(paths) > 0 {
		call = call.WithoutPaths(r.Project, dir, "-I", "-r", "--require", "-O", "--options", "--default-path", "-o", "--out", "-t", "--tag")
	}
	for _, name := range paths {
		args = append(args, toolchain.Arg(dir, name))
	}
	return call.With(args...)
}

// failed selects by name, since lines move as the user mends the tests. It
// selects nothing, and so everything, if a failure is in no spec file.
func failed(tests []spec.TestRef) (paths, args []string) {
	var patterns []string
	whole := false
	for _, test := range tests {
		if test.File == "" || test.Name == "" && !IsSpec(test.File) {
			return nil, nil
		}
		paths = append(paths, test.File)
		whole = whole || test.Name == ""
		patterns = append(patterns, patternOf(test.Name))
	}
	slices.Sort(paths)
	if pattern := strings.Join(patterns, "|"); !whole && len(pattern) <= maxPatternBytes {
		args = []string{"--example-matches=" + pattern}
	}
	return slices.Compact(paths), args
}

// patternOf matches a test's full description, in which RSpec joins the parts with a space or with nothing.
func patternOf(name string) string {
	// An example with no description has, for filters, only that of its group.
	name, _, _ = strings.Cut(name, " > example at ")
	return `\A\s*` + strings.ReplaceAll(regexp.QuoteMeta(name), " > ", `(?: > |\s*)`) + `\s*\z`
}
