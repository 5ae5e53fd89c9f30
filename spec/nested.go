package spec

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Nested marks a unit whose tests another suite's command may run. For example, a workspace's root script may run
// the tests of its packages. The events show whether it did. If it did not, the unit runs as a suite of its own.
type Nested struct {
	// Outer names those other suites.
	Outer []string `json:"outer"`
	// Waits holds the unit back until the outer suites have ended.
	// It is false if an earlier run has shown that they do not run its tests.
	Waits bool `json:"waits,omitempty"`
	// Workspace names the suite whose image and install the unit uses, or is "" if it has its own.
	Workspace string `json:"workspace,omitempty"`
	// Its own files are those in its folder, outside Inner, that have one of Extensions.
	Inner      []string `json:"inner,omitempty"`
	Extensions []string `json:"extensions,omitempty"`
}

func (u Unit) waits() bool { return u.Nested != nil && u.Nested.Waits }

// reach is what the outer suites have done with a nested unit's tests.
type reach int

const (
	undecided reach = iota // one of them has not ended
	covered                // one of them ran the tests
	missed                 // they ran through without the tests
	blocked                // one of them failed or was cut short, perhaps before it came to the tests
)

// reachOf tells from the events what the outer suites have done with a nested unit's tests.
func (t *Tally) reachOf(nested Unit) reach {
	isOuter := func(c *CellTally) bool {
		return c.unit.Target == nested.Target && slices.Contains(nested.Nested.Outer, c.unit.Suite.Name)
	}
	outers := slices.DeleteFunc(slices.Clone(t.cells), func(c *CellTally) bool { return !isOuter(c) })
	if slices.ContainsFunc(outers, func(c *CellTally) bool { return !c.done }) {
		return undecided
	}
	if reachAll(outers, nested) {
		return covered
	}
	if slices.ContainsFunc(outers, func(c *CellTally) bool { return !c.ranThrough() }) {
		return blocked
	}
	for _, waiting := range t.waiting {
		if isOuter(waiting) && t.reachOf(waiting.unit) != covered {
			return undecided // it is about to start
		}
	}
	return missed
}

// reachAll reports whether some cells have run a nested unit's tests. If paths were chosen in it, they must have
// reached each of those. Otherwise any one of its files is enough.
func reachAll(cells []*CellTally, nested Unit) bool {
	if len(nested.Select.Paths) == 0 {
		return slices.ContainsFunc(cells, func(c *CellTally) bool { return c.reachedFileOf(nested) })
	}
	wasReached := func(name string) bool {
		return slices.ContainsFunc(cells, func(c *CellTally) bool { return c.reached.paths[name] })
	}
	for name := range nested.Select.Paths {
		if len(nested.Expect) == 0 && !wasReached(name) {
			return false
		}
	}
	for _, expected := range nested.Expect {
		if !slices.ContainsFunc(expected.Paths, wasReached) {
			return false
		}
	}
	return true
}

func (c *CellTally) reachedFileOf(nested Unit) bool {
	if !c.reached.paths[nested.Suite.Dir] {
		return false
	}
	for name := range c.reached.paths {
		holds := func(dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }
		if !holds(nested.Suite.Dir) || slices.ContainsFunc(nested.Nested.Inner, holds) {
			continue
		}
		// A file in another language, such as a Vue component, counts if the same toolchain ran it.
		isOwn := c.unit.Suite.Toolchain == nested.Suite.Toolchain && c.reached.listed[name]
		if isOwn || slices.Contains(nested.Nested.Extensions, path.Ext(name)) {
			return true
		}
	}
	return false
}

// nestedAttempts returns the events that start the nested units which were missed,
// and those that discard the ones which were started at once and proved to be covered.
func (t *Tally) nestedAttempts() (events []Event) {
	for _, c := range t.waiting {
		if t.reachOf(c.unit) == missed {
			text := fmt.Sprintf("no test of %s ran in the suite %s, so it runs as a suite of its own",
				c.unit.Suite.Name, c.unit.Nested.Outer[0])
			events = append(events, Event{Type: EventMissed, Cell: c.unit.Name, Text: text})
		}
	}
	for _, c := range t.cells {
		if c.unit.Nested != nil && c.done && t.reachOf(c.unit) == covered {
			text := fmt.Sprintf("the suite %s now runs the tests of %s, so they count only there",
				c.unit.Nested.Outer[0], c.unit.Suite.Name)
			events = append(events, Event{Type: EventCovered, Cell: c.unit.Name, Text: text})
		}
	}
	return events
}

// moveCell moves the named cell from one list to another, and forgets its attempt.
func moveCell(name string, from, to *[]*CellTally) {
	if i := slices.IndexFunc(*from, func(c *CellTally) bool { return c.unit.Name == name }); i >= 0 {
		c := (*from)[i]
		c.reset()
		*from, *to = slices.Delete(*from, i, i+1), append(*to, c)
	}
}

// blockedUnits lists the nested units that did not run because an outer suite did not pass.
func (t *Tally) blockedUnits() (list []Omission) {
	for _, c := range t.waiting {
		if t.reachOf(c.unit) == blocked {
			why := fmt.Sprintf("the suite %s did not pass, and had not come to it", c.unit.Nested.Outer[0])
			list = append(list, Omission{What: c.unit.Suite.Name, Why: why})
		}
	}
	return list
}
