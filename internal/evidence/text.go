package evidence

import (
	"io"
	"slices"

	"gsd/internal/evidence/transcript"
	"gsd/internal/lang/catalog"
	"gsd/spec"
)

// FromText reads the tests of unhooked runners from a test leg's output. It returns nil if it finds none. It looks only
// for the frameworks of the cell's toolchain.
func FromText(log io.Reader, toolchain string, cell spec.Progress, exitCode int) *spec.Parsed {
	if slices.Contains(cell.Hooked, spec.AnyRunner) {
		return nil // the text tells of the same tests as the reports
	}
	var candidates []catalog.Framework
	for _, f := range catalog.FrameworksOf(toolchain) {
		reported := cell.SawTests && slices.Contains(cell.Hooked, f.Name)
		unexpected := !cell.SawTests && cell.Framework != "" && cell.Framework != f.Name
		// Other runners print lines like mocha's and node:test's. Such lines may come from the runner that was hooked.
		lookalike := cell.SawTests && f.Lookalikes
		if !reported && !unexpected && !lookalike {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	summary, err := catalog.ParseAmong(log, candidates, 0)
	if err != nil || !summary.Parsed {
		return nil
	}
	failed := len(summary.Failures)+summary.Errors > 0
	passed, _, skipped := summary.Verdict()
	isEmpty := summary.Complete && passed+skipped == 0 && !failed && !summary.Uncounted
	if isEmpty && slices.Contains(cell.Hooked, summary.Framework) {
		return nil // like its hook, it tells of no test
	}
	contradictsExitCode := failed && exitCode == 0
	if cell.SawTests && (!summary.Complete || contradictsExitCode) {
		return nil // a test printed it
	}
	if cell.Framework == "" && !summary.Complete && !failed && catalog.HasLookalikes(summary.Framework) {
		return nil
	}
	return parsedFrom(summary)
}

// HasUnreportedTests reports whether a test leg's output counts more passed tests of a framework than
// the hooks did. Then a runner was started in a way that bypassed its hook, and the counts lack its tests.
func HasUnreportedTests(log io.Reader, cell spec.Progress) bool {
	var rows []catalog.Framework
	for _, name := range cell.Hooked {
		if row, err := catalog.Lookup(name); err == nil && row.Text != nil {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 || !cell.SawTests {
		return false
	}
	summary, err := catalog.ParseAmong(log, rows, 1)
	passed, _, _ := summary.Verdict()
	return err == nil && summary.Complete && passed > cell.Total
}

func parsedFrom(summary transcript.Summary) *spec.Parsed {
	parsed := &spec.Parsed{Framework: summary.Framework, Complete: summary.Complete, Uncounted: summary.Uncounted}
	parsed.Passed, parsed.Failed, parsed.Skipped = summary.Verdict()
	parsed.Total = parsed.Passed + parsed.Failed + parsed.Skipped
	if summary.Errors > 0 && len(summary.Failures) == 0 {
		summary.Failures = []transcript.FailedTest{{Name: "outside any test", Message: "the runner reported an error"}}
	}
	for _, f := range summary.Failures {
		parsed.Failures = append(parsed.Failures, spec.Test{
			TestRef: spec.TestRef{File: Relative(f.File), Name: Relative(f.Name), Line: f.Line},
			Status:  spec.StatusFailed,
			Problem: &spec.Problem{Message: f.Message},
		})
	}
	return parsed
}
