package spec

import (
	"maps"
	"path"
	"slices"
)

// reached records which parts of the project have given a result in a cell.
type reached struct {
	paths  map[string]bool  // files, and every folder above one
	tests  map[TestRef]bool // without their lines; only those of files that are chosen by name
	broken map[string]bool  // files that failed outside any test
}

func newReached() reached {
	return reached{paths: map[string]bool{}, tests: map[TestRef]bool{}, broken: map[string]bool{}}
}

func (r reached) addPath(name string) {
	for name != "" && !r.paths[name] {
		r.paths[name] = true
		name = path.Dir(name)
	}
}

func (r reached) addTest(t Test, chosen Selection) {
	r.addPath(t.File)
	if chosen.Paths[t.File] == nil {
		return
	}
	r.tests[TestRef{File: t.File, Name: t.Name}] = true
	if t.Scope != ScopeTest && t.Status == StatusFailed {
		r.broken[t.File] = true
	}
}

// MissingNames returns the tests that were chosen by their exact name and have given no result.
// The tests of a file that failed to load are left out, since that failure explains them.
func (c *CellTally) MissingNames() []TestRef {
	var missing []TestRef
	for _, file := range slices.Sorted(maps.Keys(c.unit.Select.Paths)) {
		for _, name := range c.unit.Select.Paths[file] {
			test := TestRef{File: file, Name: name}
			if !c.reached.tests[test] && !c.reached.broken[file] {
				missing = append(missing, test)
			}
		}
	}
	return missing
}

// omissions lists what the cell was meant to run and has no result for,
// and reports whether any of that was asked for.
func (c *CellTally) omissions() (list []Omission, asked bool) {
	canSelect := slices.ContainsFunc(c.hooked, func(framework string) bool { return framework != AnyRunner })
	why := "the test command ended without running it"
	switch {
	case c.exit == nil || c.exit.Code == nil:
		why = "the tests were cut short"
	case !canSelect && *c.exit.Code == 0:
		why = "the test command started no runner in which gsd can select tests"
	}

	optional := 0
	for _, expected := range c.unit.Expect {
		if !slices.ContainsFunc(expected.Paths, func(name string) bool { return c.reached.paths[name] }) {
			list = append(list, Omission{expected.What, why})
			if expected.Optional {
				optional++
			}
		}
	}
	for _, test := range c.MissingNames() {
		if c.reached.paths[test.File] {
			list = append(list, Omission{test.File + " > " + test.Name, why})
		}
	}
	if pattern := c.unit.Select.Pattern; pattern != "" && !canSelect && !c.unit.MayBeEmpty {
		list = append(list, Omission{"the tests named " + pattern, why})
	}
	return list, len(list) > optional
}
