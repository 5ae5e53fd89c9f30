package spec

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// runningTests lists the tests in flight, longest-running first.
func (c *CellTally) runningTests() []runningTest {
	return slices.SortedFunc(maps.Values(c.inFlight), func(a, b runningTest) int { return a.number - b.number })
}

// innermost lists the tests in flight, without those that are only waiting for a subtest.
func (c *CellTally) innermost() []runningTest {
	type test struct{ runner, file, name string }
	all := c.runningTests()
	parents := map[test]bool{}
	for _, f := range all {
		if f.Name != "" {
			parents[test{f.runner, f.File, ""}] = true // an entry with no name stands for the whole file
		}
		for name := f.Name; strings.Contains(name, " > "); {
			name = name[:strings.LastIndex(name, " > ")]
			parents[test{f.runner, f.File, name}] = true
		}
	}
	return slices.DeleteFunc(all, func(f runningTest) bool { return parents[test{f.runner, f.File, f.Name}] })
}

// LongestRunning returns the test that has been in flight for longest, and when it started.
func (c *CellTally) LongestRunning() (TestRef, time.Time, bool) {
	if running := c.innermost(); len(running) > 0 {
		return running[0].TestRef, running[0].since, true
	}
	return TestRef{}, time.Time{}, false
}

// blame adds to a kill the test that was stuck and the line that it was stuck on.
// The test that has run for longest is the suspect: the others may be healthy.
func (c *CellTally) blame(kill Kill, probes []Probe) *Kill {
	kill.InFlightTests = []TestRef{}
	for _, f := range c.runningTests() {
		kill.InFlightTests = append(kill.InFlightTests, f.TestRef)
	}
	if kill.Reason == Leaked {
		return c.blameLeak(kill)
	}
	var suspect runningTest
	if running := c.innermost(); len(running) > 0 {
		suspect = running[0]
	} else {
		// No test is running, so a file is loading or a hook is stuck.
		for _, runner := range slices.Sorted(maps.Keys(c.runners)) {
			if file := c.runners[runner]; file != "" && suspect.File == "" {
				suspect = runningTest{TestRef: TestRef{File: file}, runner: runner}
			}
		}
	}

	inFile := func(f Frame) bool { return f.File == suspect.File }
	// The best probe has a frame in the suspect's file. Failing that it is the suspect's runner, or has any stack.
	relevance := func(p Probe) (score int) {
		signs := []bool{p.Stack != "", len(p.Frames) > 0, p.Runner == suspect.runner, slices.ContainsFunc(p.Frames, inFile)}
		for rank, holds := range signs {
			if holds {
				score += 1 << rank
			}
		}
		return score
	}
	if len(probes) > 0 {
		best := slices.MaxFunc(probes, func(a, b Probe) int { return relevance(a) - relevance(b) })
		kill.Stack, kill.Handles = best.Stack, best.Handles
		if suspect.Name == "" && best.Test != nil {
			suspect.TestRef = *best.Test
		}
		if i := slices.IndexFunc(best.Frames, inFile); i >= 0 {
			suspect = c.declaredLastBefore(best.Frames[i], suspect)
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

// declaredLastBefore returns the test in flight that a frame lies in, or else the suspect.
// The two may differ, since a test that spins also keeps the tests that began before it from ending.
func (c *CellTally) declaredLastBefore(frame Frame, suspect runningTest) runningTest {
	for _, f := range c.innermost() {
		if f.File == frame.File && f.Line > suspect.Line && f.Line <= frame.Line {
			suspect = f
		}
	}
	return suspect
}

// blameLeak adds to a kill what kept a runner from exiting, and how to end it.
func (c *CellTally) blameLeak(kill Kill) *Kill {
	kill.Hint = "close what the tests leave open; the same command would hang in CI"
	if len(c.cell.Leaks) == 0 {
		return &kill
	}
	withFlag := slices.IndexFunc(c.cell.Leaks, func(l Leak) bool { return l.ExitFlag != "" })
	leak := c.cell.Leaks[max(withFlag, 0)]
	kill.Handles = leak.Handles
	if leak.File != "" {
		kill.LastActiveTest = &TestRef{File: leak.File}
	}
	if leak.ExitFlag != "" {
		kill.Hint += ". To exit regardless, add " + leak.ExitFlag + " to the test command"
	}
	return &kill
}
