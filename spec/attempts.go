package spec

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// DiscardedAttempt is an attempt at a cell that counts for nothing.
type DiscardedAttempt struct {
	Cell string `json:"cell"`
	Why  string `json:"why"`
}

// NextAttempts is the one place that starts a cell again, or starts one that has waited. It returns the
// events that do so, from the plan and the events so far. A run cannot pass while there are any.
//
// It keeps three laws:
//
//  1. The outcome has no say. If a passing attempt would not be repeated, a failing one is not.
//  2. Text is no evidence. A connection, a bind, a read or a test's result is.
//  3. The verdict lists each discarded attempt, and why.
//
// Some attempts are repeated because something did not happen, as when a chosen test gave no result. That counts
// only in a cell that [CellTally.ranThrough]. A failure can stop a command early, so a flaky one would otherwise
// earn itself a second chance.
func (t *Tally) NextAttempts() []Event {
	var events []Event
	for _, c := range t.cells {
		if ev, ok := c.nextAttempt(); ok {
			events = append(events, ev)
		}
	}
	if len(events) > 0 {
		return events // the other decisions compare cells, and need their last attempts
	}
	for _, c := range t.cells {
		if why := t.splitFault(c); why != "" {
			text := c.unit.Group + " runs again unsplit: " + why
			events = append(events, Event{Type: EventUnsplit, Cell: c.unit.Name, Text: text})
		}
	}
	if len(events) > 0 {
		return events
	}
	return t.nestedAttempts()
}

// ranThrough reports whether the cell's command ran to its end with nothing failing.
func (c *CellTally) ranThrough() bool {
	result := c.Result()
	exited0 := result.ExitCode != nil && *result.ExitCode == 0
	return result.Outcome == Passed || exited0 && slices.Contains([]Reason{NoTests, NotRun, LeftBehind}, result.Reason)
}

// nextAttempt returns the event that starts a cell again because its attempt lacked something.
func (c *CellTally) nextAttempt() (Event, bool) {
	if !c.done || c.rules.Shell {
		return Event{}, false
	}
	next := Retry{Select: c.unit.Select, Needs: c.unit.Needs}
	retry := func(format string, args ...any) (Event, bool) {
		return Event{Type: EventRetry, Cell: c.unit.Name, Retry: &next, Text: fmt.Sprintf(format, args...)}, true
	}

	if c.Exit().NeededBuild && !next.Needs.Build {
		next.Needs.Build = true
		return retry("the tests of %s use what the build makes, so they start again after it; "+
			"later runs build first", c.unit.Suite.Name)
	}

	if replaced := without(c.Exit().Replaced, next.Needs.Replaced); len(replaced) > 0 {
		next.Needs.Replaced = slices.Concat(next.Needs.Replaced, replaced)
		return retry("the tests of %s listen on the port of the service %s, so they start again without it",
			c.unit.Suite.Name, strings.Join(replaced, " and "))
	}

	if wanted := without(c.Exit().Wanted, next.Needs.Services); len(wanted) > 0 {
		next.Needs.Services = slices.Concat(next.Needs.Services, wanted)
		return retry("the tests of %s connect to the service %s, so they start again with it",
			c.unit.Suite.Name, strings.Join(wanted, " and "))
	}

	if missing := c.MissingNames(); len(missing) > 0 && len(c.hooked) > 0 && c.ranThrough() {
		next.Select.Paths = maps.Clone(next.Select.Paths)
		for _, test := range missing {
			next.Select.Add(test.File, "")
		}
		return retry("%s no longer has a test named %q, so the whole file is run", missing[0].File, missing[0].Name)
	}
	return Event{}, false
}

// without returns the names that are not among others.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// splitFault says why a suite's shards do not add up to a run of the whole suite, or returns "".
// It answers only for the first shard, so that each suite is asked once.
func (t *Tally) splitFault(first *CellTally) string {
	if !first.unit.Shard.IsFirst() {
		return ""
	}
	shards := t.shardsOf(first)
	var results []CellResult
	for _, shard := range shards {
		// A shard that was lost or reaped is no fault of the split, and is never a pass.
		if !shard.done || shard.Exit().Code == nil || shard.cell.Error != nil || shard.cell.Kill != nil {
			return ""
		}
		results = append(results, shard.Result())
	}
	if test, found := ranTwice(results); found {
		return fmt.Sprintf("%q in %s ran in more than one shard", test.Name, test.File)
	}

	ran := 0
	for _, shard := range shards {
		if !shard.ranThrough() {
			return ""
		}
		ran += shard.ran
	}
	for i, shard := range shards {
		if !results[i].Counted || shard.parsed != nil {
			return "its command starts a runner that gsd cannot split"
		}
	}
	if first.skippedGate != "" {
		return first.skippedGate + " can be judged only on the whole suite"
	}
	if ran == 0 {
		return "no shard ran a test"
	}
	if why := listFault(shards); why != "" || !t.plan.Rules.WriteBack {
		return why
	}
	return FilesFault(results)
}

func ranTwice(shards []CellResult) (TestRef, bool) {
	ranIn := map[TestRef]int{}
	for i, shard := range shards {
		for _, t := range shard.PerTest {
			test := TestRef{File: t.File, Name: t.Name}
			if earlier, seen := ranIn[test]; seen && earlier != i {
				return test, true
			}
			ranIn[test] = i
		}
	}
	return TestRef{}, false
}

// listFault compares the files that the first shard found and left to the others with those that the others ran.
// Go's hook leaves a package, so a folder stands for the files in it.
func listFault(shards []*CellTally) string {
	left, taken := shards[0].left, map[string]bool{}
	for _, shard := range shards[1:] {
		hasResult := map[string]bool{}
		for _, test := range shard.cell.PerTest {
			hasResult[test.File] = true
		}
		for _, file := range shard.unit.Shard.Files {
			if hasResult[file] && !left[file] && !left[path.Dir(file)] {
				return "only one of the shards found " + file
			}
			if shard.reached.paths[file] {
				taken[file], taken[path.Dir(file)] = true, true
			}
		}
	}
	for file := range left {
		if !taken[file] {
			return "no shard ran " + file
		}
	}
	return ""
}
