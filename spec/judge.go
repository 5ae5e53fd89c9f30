package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Result judges the cell by its events so far.
func (c *CellTally) Result() Cell {
	cell := c.cell
	if c.exit != nil {
		cell.ExitCode, cell.PeakMemoryBytes = c.exit.Code, c.exit.PeakMemoryBytes
	}
	e := evidence{
		runner: c.sawRunner || c.testEvents > 0, ran: c.ran, testFailed: c.testFailed,
		failed:     cell.Failed > 0 || c.suiteFailed,
		unfinished: c.lost || len(c.runners) > 0 || len(c.inFlight) > 0,
	}
	if p := c.parsed; p != nil {
		cell.Counts, cell.Framework = p.Counts, cmp.Or(cell.Framework, p.Framework)
		cell.Failures = slices.Clone(cell.Failures)
		for _, t := range p.Failures {
			if f, ok := FailureOf(t); ok {
				cell.Failures = append(cell.Failures, f)
			}
		}
		e.runner, e.ran, e.testFailed = true, p.Passed+p.Failed, p.Failed > 0
		if p.Uncounted {
			e.ran++
		}
		e.failed = e.failed || p.Failed > 0 || len(p.Failures) > 0
		e.unfinished = e.unfinished || !p.Complete
	}
	cell.Counted = e.runner
	cell.Outcome, cell.Reason = c.judge(e)
	if cell.Reason == Incomplete {
		cell.Failures = slices.Concat(cell.Failures, c.unfinished())
	}
	return cell
}

// evidence is what is known of the tests, from live events or else from the runner's text.
type evidence struct {
	runner     bool // a known runner was seen
	ran        int
	testFailed bool
	failed     bool // a test, a file, a suite or a hook
	unfinished bool
}

// Exit codes by which a shell says that it could not start a command.
const (
	notExecutable = 126
	notFound      = 127
)

// judge is the one place that gives a pass, and it does so only when nothing else is left.
func (c *CellTally) judge(e evidence) (Outcome, Reason) {
	switch {
	case c.cell.Error != nil:
		return InfraError, c.errReason
	case c.cell.Kill != nil:
		return Reaped, c.cell.Kill.Reason
	case c.exit == nil || c.exit.Code == nil:
		return InfraError, LegFailed
	}
	code := *c.exit.Code
	switch {
	case e.testFailed:
		return Failed, TestsFailed
	case e.unfinished:
		return Failed, Incomplete
	case e.failed:
		return Failed, TestsFailed
	case !e.runner && (code == notFound || code == notExecutable):
		return InfraError, TestsNeverStarted
	case e.runner && e.ran == 0 && !c.rules.AllowNoTests:
		return InfraError, NoTests
	case e.runner && e.ran == 0 && code == noTestsExit[c.cell.Framework]:
		return Passed, ""
	case code != 0:
		return Failed, CommandFailed
	case !e.runner && c.cell.Framework != "" && !c.rules.AllowNoTests:
		return InfraError, NoTests // the command names a runner, and nothing shows that it ran
	}
	return Passed, ""
}

// noTestsExit holds the exit codes that mean "no tests" and nothing else.
var noTestsExit = map[string]int{"pytest": 5}

// unfinished returns a failure for each test, or else each file, that was under way when its runner ended.
func (c *CellTally) unfinished() []Failure {
	var failures []Failure
	named := map[string]bool{}
	for _, f := range c.innermost() {
		named[f.File] = true
		failures = append(failures, Failure{Name: f.Name, TestFile: f.File, Problem: Problem{
			Class: ClassUnknown, File: f.File, Line: f.Line, Message: "the runner ended before this test did",
		}})
	}
	for _, file := range slices.Sorted(maps.Values(c.runners)) {
		if file != "" && !named[file] && !slices.ContainsFunc(c.cell.Failures, func(f Failure) bool { return f.TestFile == file }) {
			failures = append(failures, Failure{Name: file, TestFile: file, Scope: ScopeFile, Problem: Problem{
				Class: ClassUnknown, File: file, Message: "the runner ended before it had run all of this file",
			}})
		}
	}
	return failures
}

// flights lists the tests in flight, longest-running first.
func (c *CellTally) flights() []flight {
	return slices.SortedFunc(maps.Values(c.inFlight), func(a, b flight) int { return a.order - b.order })
}

// innermost is flights without the tests that are only waiting for a subtest.
func (c *CellTally) innermost() []flight {
	type test struct{ runner, file, name string }
	all, parents := c.flights(), map[test]bool{}
	for _, f := range all {
		for name := f.Name; strings.Contains(name, " > "); {
			name = name[:strings.LastIndex(name, " > ")]
			parents[test{f.runner, f.File, name}] = true
		}
	}
	return slices.DeleteFunc(all, func(f flight) bool { return parents[test{f.runner, f.File, f.Name}] })
}

// LongestRunning returns the test that has been in flight for longest, and when it started.
func (c *CellTally) LongestRunning() (TestRef, time.Time, bool) {
	if flights := c.innermost(); len(flights) > 0 {
		return flights[0].TestRef, flights[0].since, true
	}
	return TestRef{}, time.Time{}, false
}

// blame adds to a kill the test that was stuck and the line that it was stuck on.
// The test that has run for longest is the suspect: the others may be healthy.
func (c *CellTally) blame(kill Kill, probes []Probe) *Kill {
	kill.InFlightTests = []TestRef{}
	for _, f := range c.flights() {
		kill.InFlightTests = append(kill.InFlightTests, f.TestRef)
	}
	var suspect flight
	if flights := c.innermost(); len(flights) > 0 {
		suspect = flights[0]
	} else {
		// No test is running, so a file is loading or a hook is stuck.
		for _, runner := range slices.Sorted(maps.Keys(c.runners)) {
			if file := c.runners[runner]; file != "" && suspect.File == "" {
				suspect = flight{TestRef: TestRef{File: file}, runner: runner}
			}
		}
	}

	inFile := func(f Frame) bool { return f.File == suspect.File }
	relevance := func(p Probe) (score int) {
		for _, point := range []bool{slices.ContainsFunc(p.Frames, inFile), p.Runner == suspect.runner, len(p.Frames) > 0, p.Stack != ""} {
			if score *= 2; point {
				score++
			}
		}
		return score
	}
	if len(probes) > 0 {
		best := slices.MaxFunc(probes, func(a, b Probe) int { return relevance(a) - relevance(b) })
		kill.Stack, kill.Handles = best.Stack, best.Handles
		if i := slices.IndexFunc(best.Frames, inFile); i >= 0 {
			suspect.Line = best.Frames[i].Line
		} else if suspect.File == "" && len(best.Frames) > 0 {
			suspect.File, suspect.Line = best.Frames[0].File, best.Frames[0].Line
		}
	}
	if suspect.TestRef != (TestRef{}) {
		kill.LastActiveTest = &suspect.TestRef
	}
	return &kill
}
