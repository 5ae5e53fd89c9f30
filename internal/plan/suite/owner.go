package suite

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
)

// IsTestFile reports whether a file is in a toolchain's language, and is named or placed like a test.
func IsTestFile(t toolchain.Toolchain, file string) bool {
	if !slices.Contains(t.Extensions, path.Ext(file)) {
		return false
	}
	lower := strings.ToLower(file)
	return t.InlineTests || strings.Contains(lower, "test") || strings.Contains(lower, "spec")
}

// innermost returns the deepest of the suites that hold a path, or nil.
func innermost(suites []Suite, name string) *Suite {
	var found *Suite
	for i, s := range suites {
		if toolchain.Within(name, s.Dir) && (found == nil || len(s.Dir) > len(found.Dir) || found.Dir == ".") {
			found = &suites[i]
		}
	}
	return found
}

// Owners returns the names of the suites that a chosen file or folder belongs to.
func Owners(files toolchain.Source, suites []Suite, name string) []string {
	if len(suites) == 1 {
		return []string{suites[0].Name}
	}
	var owners []string
	for _, s := range suites {
		if toolchain.Within(s.Dir, name) || s.owns(files, suites, name) {
			owners = append(owners, s.Name)
		}
	}
	if s := innermost(suites, name); owners == nil && s != nil {
		return []string{s.Name}
	}
	return owners
}

// MayRun reports whether the suite's command may run the tests at a path.
// A CI job does not if it starts all of its runners in other folders.
func (s Suite) MayRun(name string) bool {
	startsRunner := false
	for _, call := range s.Calls {
		if !catalog.StartsRunner(call.Words) {
			continue
		}
		if toolchain.Within(name, call.Dir) || toolchain.Within(call.Dir, name) {
			return true
		}
		startsRunner = true
	}
	return !s.FromCI || !startsRunner
}

// owns reports whether a path is a source file of the suite, or a folder with one of its tests.
func (s Suite) owns(files toolchain.Source, all []Suite, name string) bool {
	siblings := slices.DeleteFunc(slices.Clone(all), func(other Suite) bool {
		return other.Toolchain.Name != s.Toolchain.Name
	})
	holds := func(file string) bool {
		owner := innermost(siblings, file)
		return owner != nil && owner.Dir == s.Dir
	}
	if files.Has(name) {
		return slices.Contains(s.Toolchain.Extensions, path.Ext(name)) && holds(name)
	}
	return slices.ContainsFunc(files.Under(name), func(file string) bool {
		return IsTestFile(s.Toolchain, file) && holds(file)
	})
}
