package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/internal/sys/safepath"
	"gsd/spec"
)

// Rerun is the run whose failures --failed runs again.
type Rerun struct {
	Spec   spec.Spec
	Plan   spec.Plan
	Result spec.Result

	// WholeFiles runs each failure with the rest of its file.
	WholeFiles bool

	sameCells bool
}

// Repeat returns the earlier run's spec, changed by whatever the new one sets.
func (r *Rerun) Repeat(now spec.Spec) (spec.Spec, error) {
	s := r.Spec
	// These say what to do with one run, and are no conditions of its tests.
	s.RunID, s.Collect, s.TestPathPatterns = "", nil, nil
	s.WriteBack, s.Keep, s.Raw, s.NoCache = false, false, false, false
	s.Triage, s.AsTyped = false, false
	s.Env = maps.Clone(s.Env)
	s.InheritEnv = slices.DeleteFunc(slices.Clone(s.InheritEnv), func(name string) bool {
		_, given := now.Env[name]
		return given
	})
	now.InheritEnv = slices.Concat(s.InheritEnv, now.InheritEnv)

	newTargets := now.Target != "" || len(now.Targets) > 0 || now.Bench != ""
	r.sameCells = !newTargets && len(now.Node) == 0 && now.Image == ""
	if newTargets {
		s.Target, s.Targets, s.Bench = "", nil, ""
	}
	now.Repo = s.Repo
	given, err := json.Marshal(now) // which leaves out what is not set
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(given, &s)
}

// AsksForLastFailures reports whether a command asks pytest for the failures in its cache, which no container has.
func AsksForLastFailures(s spec.Spec) bool {
	asks := slices.Contains(s.TestCommand, "--lf") || slices.Contains(s.TestCommand, "--last-failed")
	return asks && !s.Failed && len(s.TestPathPatterns) == 0 && s.TestNamePattern == ""
}

// ForPytest returns the earlier run's pytest failures as those of an explicit command, or nil if it had none.
func (r *Rerun) ForPytest() *Rerun {
	if r == nil {
		return nil
	}
	var python Rerun
	for unit, cell := range r.failed {
		if unit.Suite.Toolchain == "python" && len(cell.Failures) > 0 {
			unit.Suite.Name = unit.Suite.Toolchain
			python.Plan.Units = append(python.Plan.Units, unit)
			python.Result.Cells = append(python.Result.Cells, cell)
		}
	}
	if len(python.Plan.Units) == 0 {
		return nil
	}
	return &python
}

// failed returns the units that did not pass, each with its result.
func (r *Rerun) failed(yield func(spec.Unit, spec.CellResult) bool) {
	for _, cell := range r.Result.Cells {
		i := slices.IndexFunc(r.Plan.Units, func(u spec.Unit) bool { return u.Name == cell.Name })
		if i < 0 || cell.Outcome == spec.Passed {
			continue
		}
		cell.Failures = slices.Concat(cell.Failures, stillOwed(r.Plan.Units[i], cell))
		if !yield(r.Plan.Units[i], cell) {
			return
		}
	}
}

// stillOwed returns the former failures that a cell was to run again, and did not. They stay failures until they run.
func stillOwed(unit spec.Unit, cell spec.CellResult) (owed []spec.Failure) {
	for _, expected := range unit.Expect {
		if expected.Earlier == nil {
			continue
		}
		for _, omitted := range cell.NotRun {
			if name, ok := strings.CutPrefix(omitted.What, expected.What+" > "); ok {
				owed = append(owed, spec.Failure{TestFile: expected.What, Name: name})
			} else if omitted.What == expected.What {
				owed = append(owed, spec.Failure{TestFile: expected.What, Scope: spec.ScopeFile})
			}
		}
	}
	return owed
}

// chosenPaths returns paths that lead to the earlier run's suites, wherever those were.
func (r *Rerun) chosenPaths() []string {
	var paths []string
	for _, unit := range r.Plan.Units {
		paths = slices.AppendSeq(paths, maps.Keys(unit.Select.Paths))
	}
	return paths
}

// versions returns those of a suite's versions on a target that had failures. Without a Rerun, it returns all.
func (r *Rerun) versions(suite, target string, all []string) []string {
	if r == nil || !r.sameCells {
		return all
	}
	var versions []string
	for unit := range r.failed {
		if unit.Suite.Name == suite && unit.Target == target && !slices.Contains(versions, unit.Version) {
			versions = append(versions, unit.Version)
		}
	}
	if len(all) == 1 && len(versions) == 1 {
		return all // the fix may have been to pin another version
	}
	return versions
}

// suiteRuns returns the failures of each suite. Those that cannot be run any more are omissions.
func (r *Rerun) suiteRuns(
	files toolchain.Source, suites []suite.Suite,
) (runs []suiteRun, notRun []spec.Omission, err error) {
	earlier := map[string]spec.Unit{}
	failures := map[string][]spec.Failure{}
	anyFailure := false
	for unit, cell := range r.failed {
		earlier[unit.Suite.Name] = unit
		failures[unit.Suite.Name] = append(failures[unit.Suite.Name], failuresOf(cell)...)
		anyFailure = anyFailure || len(failures[unit.Suite.Name]) > 0
	}
	if !anyFailure {
		return nil, nil, spec.WithHint(fmt.Errorf("the last run, %s, has no failed test to run again", r.Result.RunID),
			"run without --failed")
	}

	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		i := slices.IndexFunc(suites, func(s suite.Suite) bool { return s.Name == name })
		if i < 0 {
			notRun = append(notRun, spec.Omission{What: "the suite " + name, Why: "it is no longer there"})
			continue
		}
		p, gone := r.suiteRun(files, suites[i], earlier[name], failures[name])
		notRun = append(notRun, gone...)
		if p == nil {
			continue
		}
		if r.WholeFiles {
			p.selection.Paths = maps.Clone(p.selection.Paths)
			for file := range p.selection.Paths {
				p.selection.Add(file, "")
			}
		}
		runs = append(runs, *p)
	}
	if len(runs) == 0 {
		return nil, nil, spec.WithHint(
			fmt.Errorf("the failures of run %s cannot be run again: %s is no longer there", r.Result.RunID, notRun[0].What),
			"run the tests without --failed: gsd run")
	}
	return runs, notRun, nil
}

// suiteRun returns the run of a suite's failures, or nil if all of their files are gone.
func (r *Rerun) suiteRun(
	files toolchain.Source, s suite.Suite, earlier spec.Unit, failures []spec.Failure,
) (*suiteRun, []spec.Omission) {
	p := suiteRun{Suite: s, selection: spec.Selection{Pattern: earlier.Select.Pattern}}
	var gone []spec.Omission
	// What fails outside any test file, such as a build or a global set-up, may fail any test.
	everything := len(failures) == 0
	for _, f := range failures {
		file := f.TestFile
		switch {
		case file == "" || !safepath.InProject(file) || f.Scope != spec.ScopeTest && !suite.IsTestFile(s.Toolchain, file):
			everything = true
		case !files.Exists(file) && !files.Ignores(file): // a build may make an ignored one again
			omission := spec.Omission{What: file, Why: "it is no longer there"}
			if !slices.Contains(gone, omission) {
				gone = append(gone, omission)
			}
		case f.Scope == spec.ScopeTest:
			p.selection.Add(file, f.Name)
		default:
			p.selection.Add(file, "")
		}
	}
	for _, file := range slices.Sorted(maps.Keys(p.selection.Paths)) {
		p.expect = append(p.expect, spec.Expectation{What: file, Paths: []string{file}, Earlier: r.earlier(file)})
	}
	if everything {
		return &suiteRun{Suite: s, selection: earlier.Select, expect: append(p.expect, earlier.Expect...)}, gone
	}
	if len(p.selection.Paths) == 0 {
		return nil, gone
	}
	return &p, gone
}

// earlier returns how the tests of a file ended. Of several cells, it takes the most runs and the fewest skips.
func (r *Rerun) earlier(file string) *spec.Earlier {
	earlier := spec.Earlier{Runs: map[string]int{}, Skipped: math.MaxInt32}
	for _, cell := range r.failed {
		runs, skipped := map[string]int{}, 0
		for _, test := range cell.PerTest {
			if test.File == file && test.Status == spec.StatusSkipped {
				skipped++
			} else if test.File == file {
				runs[test.Name]++
			}
		}
		for _, f := range failuresOf(cell) {
			if f.TestFile != file {
				continue
			}
			if f.Scope != spec.ScopeTest {
				f.Name = ""
			}
			earlier.Runs[f.Name] = max(earlier.Runs[f.Name], runs[f.Name])
			earlier.Skipped = min(earlier.Skipped, skipped)
		}
	}
	return &earlier
}

// failuresOf returns a cell's failures, with the test that was stuck and the files that kept a runner alive.
func failuresOf(cell spec.CellResult) []spec.Failure {
	failures := slices.Clone(cell.Failures)
	if cell.Kill != nil && cell.Kill.LastActiveTest != nil {
		stuck := cell.Kill.LastActiveTest
		failures = append(failures, spec.Failure{TestFile: stuck.File, Name: stuck.Name})
	}
	if cell.Reason == spec.Leaked {
		for _, leak := range cell.Leaks {
			failures = append(failures, spec.Failure{TestFile: leak.File})
		}
	}
	return failures
}
