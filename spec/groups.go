package spec

import (
	"cmp"
	"slices"
)

// Rate is how often a test failed under --repeat.
type Rate struct {
	File   string `json:"file"`
	Name   string `json:"name"`
	Failed int    `json:"failed"`
	Runs   int    `json:"runs"`
}

// rates returns the rate of each test that failed at all, the highest first.
func (r *Result) rates(failures []Failure) []Rate {
	groupOf, runs := map[string]string{}, map[string]int{}
	for _, cell := range r.Cells {
		groupOf[cell.Name] = cell.GroupName()
		if cell.Error == nil {
			runs[cell.GroupName()]++
		}
	}
	failedIn := map[TestRef][]string{} // a test may fail in several ways
	var tests []TestRef
	for _, f := range failures {
		test := TestRef{File: f.TestFile, Name: f.Title()}
		if failedIn[test] == nil {
			tests = append(tests, test)
		}
		failedIn[test] = append(failedIn[test], f.Cells...)
	}
	var rates []Rate
	for _, test := range tests {
		cells := slices.Compact(slices.Sorted(slices.Values(failedIn[test])))
		rate := Rate{File: test.File, Name: test.Name, Failed: len(cells)}
		counted := map[string]bool{}
		for _, cell := range cells {
			if !counted[groupOf[cell]] {
				counted[groupOf[cell]] = true
				rate.Runs += runs[groupOf[cell]]
			}
		}
		rates = append(rates, rate)
	}
	slices.SortStableFunc(rates, func(a, b Rate) int { return b.Failed - a.Failed })
	return rates
}

// GroupName returns the name by which the user knows the cell: its group's, or else its own.
func (c CellResult) GroupName() string { return cmp.Or(c.Group, c.Name) }

// addToGroup adds a cell to its group's line in the verdict.
func (s *Summary) addToGroup(c CellResult) {
	group := s.PerOS[c.GroupName()]
	group.add(c.Counts)
	if group.Outcome == "" || c.Outcome.WorseThan(group.Outcome) {
		group.Outcome = c.Outcome
	}
	s.PerOS[c.GroupName()] = group
}
