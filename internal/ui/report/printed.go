package report

import (
	"slices"
	"strings"

	"gsd/internal/sys/plain"
	"gsd/spec"
)

// coverageHeadings start the coverage tables of istanbul, coverage.py, node:test, PHPUnit and Go.
var coverageHeadings = []string{
	"% Stmts", "Coverage summary", "Stmts   Miss", "start of coverage report", "Code Coverage Report", "% of statements",
}

// printed returns the tests' own output, where the user probably wants to see it. That is all of it if one file was
// chosen, since people debug by printing, or if the command ran no tests. Otherwise it is any coverage table.
func (r *Reporter) printed(result spec.Result, room int) []row {
	if r.display.Mode != spec.ModeDefault || len(result.Cells) != 1 {
		return nil
	}
	cell, o := result.Cells[0], r.output[result.Cells[0].Name]
	endedNormally := cell.Outcome == spec.Passed || cell.Reason == spec.TestsFailed // otherwise endings shows the output
	if o == nil || o.leg != spec.LegTest || !endedNormally {
		return nil
	}
	lines := slices.DeleteFunc(plain.Lines(string(o.tail)), isBlank)
	oneFile := result.Partial && inOneFile(cell.PerTest)
	noTest := !cell.Counted && cell.Total == 0
	if !oneFile && !noTest {
		start := slices.IndexFunc(lines, func(line string) bool {
			return slices.ContainsFunc(coverageHeadings, func(heading string) bool { return strings.Contains(line, heading) })
		})
		if start < 0 {
			return nil
		}
		lines = lines[start:]
	}
	rows := []row{nil, {{dim, "output (`gsd logs` has all of it):"}}}
	for _, line := range lines {
		rows = append(rows, quoted(none, line))
	}
	for len(rows) > 2 && size(rows) > room {
		rows = slices.Delete(rows, 2, 3)
	}
	if len(rows) == 2 {
		return nil
	}
	return rows
}

func inOneFile(tests []spec.TestResult) bool {
	return !slices.ContainsFunc(tests, func(test spec.TestResult) bool { return test.File != tests[0].File })
}
