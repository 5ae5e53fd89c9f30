package spec

import (
	"maps"
	"path"
	"slices"
)

// Earlier is how a file's tests ended in the run whose failures are run again.
type Earlier struct {
	// Runs maps the name of each failure to how many tests of that name ran. The name "" stands for the whole file.
	Runs map[string]int `json:"runs"`
	// Skipped counts all the file's tests that were skipped.
	Skipped int `json:"skipped,omitempty"`
}

// reached records what the runners of a cell have got to.
type reached struct {
	listed  map[string]bool // what hooks said that they would run, or leave to another shard
	paths   map[string]bool // files that were listed or gave a result, and every folder above one
	results map[string]bool // files that gave a result, and every folder above one
	broken  map[string]bool // files that failed outside any test

	// These count tests by file and name, and all of a file's under the name "".
	ran, skipped map[TestRef]int
}

func newReached() reached {
	return reached{
		listed: map[string]bool{}, paths: map[string]bool{}, results: map[string]bool{}, broken: map[string]bool{},
		ran: map[TestRef]int{}, skipped: map[TestRef]int{},
	}
}

// addWithFolders puts a path, and each folder above it, in a set.
func addWithFolders(set map[string]bool, name string) {
	for name != "" && !set[name] {
		set[name] = true
		name = path.Dir(name)
	}
}

func (r reached) addPath(name string) {
	r.listed[name] = true
	addWithFolders(r.paths, name)
}

func (r reached) addTest(t Test) {
	addWithFolders(r.paths, t.File)
	addWithFolders(r.results, t.File)
	counts := r.ran
	if t.Status == StatusSkipped {
		counts = r.skipped
	} else if t.Scope != ScopeTest {
		r.broken[t.File] = r.broken[t.File] || t.Status == StatusFailed
		return
	}
	counts[TestRef{File: t.File}]++
	if t.Name != "" {
		counts[TestRef{File: t.File, Name: t.Name}]++
	}
}

// earlier returns how a file's tests ended before, if they are run again.
func (c *CellTally) earlier(file string) Earlier {
	for _, expected := range c.unit.Expect {
		if expected.What == file {
			return value(expected.Earlier)
		}
	}
	return Earlier{}
}

// runsHere reports whether a file is this cell's to run, rather than another shard's.
func (c *CellTally) runsHere(file string) bool {
	shard := c.unit.Shard
	return shard == nil || slices.Contains(shard.Files, file) != shard.IsFirst()
}

// fallsShort reports whether a test has not run. If several tests share its name, as many must run as did before.
// It is false for a file that failed to load, since that failure is reported already.
func (c *CellTally) fallsShort(test TestRef, before Earlier) bool {
	return c.reached.ran[test] < max(before.Runs[test.Name], 1) && !c.reached.broken[test.File]
}

// MissingNames returns the tests that were chosen by their exact name and have not run. A skipped one
// is among them, since many runners skip a test whose name they do not match.
func (c *CellTally) MissingNames() []TestRef {
	var missing []TestRef
	for _, file := range slices.Sorted(maps.Keys(c.unit.Select.Paths)) {
		before := c.earlier(file)
		for _, name := range c.unit.Select.Paths[file] {
			if test := (TestRef{File: file, Name: name}); c.runsHere(file) && c.fallsShort(test, before) {
				missing = append(missing, test)
			}
		}
	}
	return missing
}

// skippedFailures returns the earlier failures that were skipped, though all of their file was run.
// A test that gave no result at all is taken to be renamed or removed. But if the file now has more skipped
// tests than before, the test may be inside a skipped suite, and so it counts as skipped.
func (c *CellTally) skippedFailures() []Omission {
	var list []Omission
	for _, expected := range c.unit.Expect {
		file, before := expected.What, value(expected.Earlier)
		if c.unit.Select.Paths[file] != nil {
			continue // MissingNames has them
		}
		skipsMore := c.reached.skipped[TestRef{File: file}] > before.Skipped
		for _, name := range slices.Sorted(maps.Keys(before.Runs)) {
			test := TestRef{File: file, Name: name}
			if c.fallsShort(test, before) && (c.reached.skipped[test] > 0 || skipsMore) {
				list = append(list, Omission{test.title(), "it failed before, and was skipped this time"})
			}
		}
	}
	return list
}

// title names a test with its file.
func (t TestRef) title() string {
	if t.Name == "" {
		return t.File
	}
	return t.File + " > " + t.Name
}

// silentPaths returns the chosen paths that a runner took up, and from which no test gave a result.
func (c *CellTally) silentPaths() []Omission {
	if c.unit.Select.Pattern != "" {
		return nil // it need not match in every file
	}
	var list []Omission
	for _, name := range slices.Sorted(maps.Keys(c.unit.Select.Paths)) {
		takenUp := c.reached.paths[name]
		if c.unit.Shard != nil { // another shard may have the results of a folder
			takenUp = c.reached.listed[name] && !c.left[name]
		}
		standsForFolder := c.reached.listed[path.Dir(name)]
		if takenUp && !standsForFolder && !c.reached.results[name] && c.unit.Select.Paths[name] == nil {
			list = append(list, Omission{name, "the runner took it up, but no test in it gave a result"})
		}
	}
	return list
}

// omissions lists what the cell was meant to run and has no result for,
// and reports whether any of that keeps it from passing.
func (c *CellTally) omissions() (list []Omission, blocksPass bool) {
	canSelect := slices.ContainsFunc(c.hooked, func(framework string) bool { return framework != AnyRunner })
	why := "the test command ended without running it"
	switch {
	case c.exit == nil || c.exit.Code == nil:
		why = "the tests were cut short"
	case !canSelect && *c.exit.Code == 0:
		why = "the test command started no runner in which gsd can select tests"
	}

	var optional []Omission
	for _, expected := range c.unit.Expect {
		switch {
		case c.unit.Shard.index() > 1: // the first shard answers for the files that it leaves to the others too
		case slices.ContainsFunc(expected.Paths, func(name string) bool { return c.reached.paths[name] }):
		case expected.Optional:
			optional = append(optional, Omission{expected.What, why})
		default:
			list = append(list, Omission{expected.What, why})
		}
	}
	for _, test := range c.MissingNames() {
		if c.reached.paths[test.File] {
			list = append(list, Omission{test.title(), why})
		}
	}
	list = append(list, c.skippedFailures()...)
	if pattern := c.unit.Select.Pattern; pattern != "" && !canSelect && !c.unit.MayBeEmpty {
		list = append(list, Omission{"the tests named " + pattern, why})
	}
	for _, silent := range c.silentPaths() {
		if c.earlier(silent.What).Runs != nil {
			list = append(list, silent)
		} else {
			optional = append(optional, silent)
		}
	}
	// A failed step or a refusal may be why a test was skipped, or was never defined.
	lacking := slices.Clone(c.Exit().FailedSteps)
	if refusals := c.Exit().Docker.Refusals; len(refusals) > 0 {
		lacking = append(lacking, Omission{"a request to Docker", refusals[0]})
	}
	parsed := value(c.parsed)
	anySkipped := c.cell.Skipped+parsed.Skipped > 0
	noneRan := c.ran+parsed.Total == 0 && !parsed.Uncounted
	if anySkipped || noneRan {
		list = append(list, lacking...)
	} else {
		optional = append(optional, lacking...)
	}
	return append(list, optional...), len(list) > 0
}
