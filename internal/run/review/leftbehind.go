package review

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/source/snapshot"
	"gsd/spec"
)

// leftBehind finds the files that name a variable of an env file which stayed on the workstation.
type leftBehind struct {
	variables map[string]string // the env file of each
	// wouldLoad is false for a check of a clean checkout, which has no such env file natively either.
	wouldLoad bool

	// These map files to the variables that they name.
	inTests, inSources func() (map[string][]string, error)
}

func newLeftBehind(variables map[string]string, sources *snapshot.Snapshot, wouldLoad bool) *leftBehind {
	search := func(wanted func(string) bool) func() (map[string][]string, error) {
		return sync.OnceValues(func() (map[string][]string, error) { return sources.Mentions(variables, wanted) })
	}
	l := &leftBehind{
		variables: variables, wouldLoad: wouldLoad,
		inTests: search(mayHoldTests), inSources: search(func(string) bool { return true }),
	}
	if wouldLoad {
		go l.inTests() //nolint:errcheck // every pass needs this search, so it runs beside the tests
	}
	return l
}

// mayHoldTests reports whether a file is named like a test, or is one of Rust's, whose tests stand among the code.
func mayHoldTests(file string) bool {
	return toolchain.IsNamedLikeTest(file) || path.Ext(file) == ".rs"
}

// wantedBy returns a diagnosis if an attempt may have gone otherwise with an env file that stayed behind.
//
// A test may be skipped for want of a variable, or never be defined. So it is enough that a test file of the
// cell names one. If tests were skipped or failed, it is enough that any source file does.
func (l *leftBehind) wantedBy(a Attempt) (spec.Diagnosis, bool) {
	passed := a.Result.Outcome == spec.Passed && l.wouldLoad
	failed := a.Result.Outcome == spec.Failed || a.Result.Reason == spec.NoTests
	if len(l.variables) == 0 || !passed && !failed {
		return spec.Diagnosis{}, false
	}
	search, counts := l.inTests, func(file string) bool { return runs(a, file) }
	if failed || a.Result.Skipped > 0 {
		search, counts = l.inSources, func(string) bool { return true }
	}
	mentions, err := search()
	if err != nil {
		return leftBehindDiagnosis("The snapshot could not be searched for the variables of", slices.Min(
			slices.Collect(maps.Values(l.variables)))), true
	}
	for _, file := range slices.Sorted(maps.Keys(mentions)) {
		for _, variable := range mentions[file] {
			isGiven := slices.ContainsFunc(a.Cell.Steps.Test.Env, func(v toolchain.Var) bool { return v.Name == variable })
			if !isGiven && counts(file) {
				return leftBehindDiagnosis(fmt.Sprintf("%s uses %s, a variable of", file, variable), l.variables[variable]), true
			}
		}
	}
	return spec.Diagnosis{}, false
}

// runs reports whether a file is among the tests of an attempt. A shared file of fixtures, such as
// pytest's conftest.py, counts for every choice of tests in its folder.
func runs(a Attempt, file string) bool {
	cell := a.Cell
	t, known := catalog.ToolchainNamed(cell.Suite.Toolchain)
	inOtherLanguage := known && !slices.Contains(t.Extensions, path.Ext(file))
	if inOtherLanguage || !toolchain.Within(file, cell.Suite.Dir) {
		return false
	}
	if !toolchain.IsNamedLikeTest(file) {
		return slices.ContainsFunc(a.Result.PerTest, func(test spec.TestResult) bool { return test.File == file })
	}
	return cell.Select.HasFile(file) || path.Base(file) == "conftest.py"
}

func leftBehindDiagnosis(lead, envFile string) spec.Diagnosis {
	return spec.Diagnosis{
		Kind:    "env-file-left-behind",
		Summary: fmt.Sprintf("%s %s. That file may hold credentials, so it stayed behind.", lead, envFile),
		Advice: fmt.Sprintf("In %s, send it with include = [%q], or test without it with exclude = [%[2]q].",
			spec.ProjectFile, envFile),
		Evidence: []string{},
	}
}
