package spec

import (
	"cmp"
	"maps"
	"slices"
)

// Result judges the cell by its events so far.
func (c *CellTally) Result() CellResult {
	cell := c.cell
	if c.exit != nil {
		cell.ExitCode, cell.PeakMemoryBytes = c.exit.Code, c.exit.PeakMemoryBytes
		cell.Containers, cell.Toolchains = c.exit.Docker.Images, c.exit.Toolchains
	}
	e := evidence{
		runner:     c.sawRunner || c.testEvents > 0,
		ran:        c.ran,
		testFailed: c.testFailed,
		failed:     cell.Failed > 0 || c.suiteFailed,
		unfinished: c.lost || len(c.runners) > 0 || len(c.inFlight) > 0,
	}
	if p := c.parsed; p != nil {
		cell.add(p.Counts)
		cell.Framework = cmp.Or(cell.Framework, p.Framework)
		cell.Failures = slices.Clone(cell.Failures)
		for _, t := range p.Failures {
			if f, ok := FailureOf(t); ok {
				cell.Failures = append(cell.Failures, f)
			}
		}
		e.runner = true
		e.ran += p.Passed + p.Failed
		e.testFailed = e.testFailed || p.Failed > 0
		if p.Uncounted {
			e.ran++
		}
		e.failed = e.failed || p.Failed > 0 || len(p.Failures) > 0
		e.unfinished = e.unfinished || !p.Complete
	}
	cell.Counted = e.runner && !c.uncounted
	if c.cell.Error == nil {
		cell.NotRun, e.omitted = c.omissions()
	}
	cell.Outcome, cell.Reason = c.judge(e)
	if cell.Outcome == Passed && (c.leftBehind || c.exit.LackedHistory) {
		cell.Outcome, cell.Reason = InfraError, LeftBehind
	}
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
	omitted    bool // something in the plan gave no result
}

// Exit codes by which a shell says that it could not start a command.
const (
	notExecutable = 126
	notFound      = 127
)

// judge is the one place that gives a cell a pass, and it does so only after every other outcome is ruled out.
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
	case !e.runner && !c.rules.Shell && (code == notFound || code == notExecutable):
		return InfraError, TestsNeverStarted
	}

	empty := e.runner && e.ran == 0 && !c.uncounted
	mayBeEmpty := c.rules.AllowNoTests || c.unit.MayBeEmpty || c.unit.Shard != nil
	switch {
	case code != 0 && len(c.unit.Select.Paths) > 0:
		return Failed, CommandFailed // the hooks make a runner exit 0 if none of its tests was chosen
	case code == 0 && e.omitted && !c.rules.AllowNoTests:
		return InfraError, NotRun
	case empty && !mayBeEmpty:
		return InfraError, NoTests
	case empty && code == noTestsExit[c.cell.Framework]:
		return Passed, ""
	case code != 0:
		return Failed, CommandFailed
	case !e.runner && c.cell.Framework != "" && !mayBeEmpty:
		return InfraError, NoTests // the command names a runner, and nothing shows that it ran
	}
	return Passed, ""
}

// judgeWhole judges a run whose cells have all passed.
func (t *Tally) judgeWhole() (Outcome, Reason) {
	if len(t.plan.NotRun) > 0 || len(t.NextAttempts()) > 0 {
		return InfraError, NotRun
	}
	if slices.ContainsFunc(t.waiting, func(c *CellTally) bool { return t.reachOf(c.unit) != covered }) {
		return InfraError, NotRun
	}
	hasTests := func(c *CellTally) bool { return !c.unit.MayBeEmpty || c.ran > 0 || value(c.parsed).Total > 0 }
	if !t.plan.Rules.AllowNoTests && !slices.ContainsFunc(t.cells, hasTests) {
		return InfraError, NoTests
	}
	return Passed, ""
}

// noTestsExit holds the exit codes that mean "no tests" and nothing else.
var noTestsExit = map[string]int{"pytest": 5, "unittest": 5}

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
		hasFailure := slices.ContainsFunc(c.cell.Failures, func(f Failure) bool { return f.TestFile == file })
		if file != "" && !named[file] && !hasFailure {
			failures = append(failures, Failure{Name: file, TestFile: file, Scope: ScopeFile, Problem: Problem{
				Class: ClassUnknown, File: file, Message: "the runner ended before it had run all of this file",
			}})
		}
	}
	return failures
}
