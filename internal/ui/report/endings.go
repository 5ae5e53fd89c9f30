package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/spec"
)

// needsEnding reports whether a cell needs a sentence on how it ended, because its failed tests do not explain that.
func (r *Reporter) needsEnding(c spec.CellResult) bool {
	if c.Outcome == spec.Passed {
		return false
	}
	if r.display.Mode == spec.ModeRaw && c.Outcome == spec.Failed && c.Reason != spec.Incomplete {
		return false // the command's own output has explained it
	}
	failuresExplainIt := c.Reason == spec.TestsFailed && len(c.Failures) > 0 && !slices.ContainsFunc(c.Failures, isBare)
	return !failuresExplainIt
}

// endings explains each cell that needs it. Cells that ended in the same way are shown once.
func (r *Reporter) endings(result spec.Result, room int) []row {
	cells := slices.DeleteFunc(slices.Clone(result.Cells), func(c spec.CellResult) bool { return !r.needsEnding(c) })
	if result.Error != nil && !slices.ContainsFunc(cells, func(c spec.CellResult) bool { return c.Error != nil }) {
		cells = []spec.CellResult{{Error: result.Error}}
	}
	var rows []row
	seen := map[string]bool{}
	for i, cell := range cells {
		headline := plain.Line(describe.Headline(cell), 700)
		if seen[headline] {
			continue
		}
		seen[headline] = true
		share := (room - size(rows)) / min(len(cells)-i, 2)
		rows = append(rows, r.ending(cell, headline, result.Artifacts.Dir, share)...)
	}
	return rows
}

// isBare reports whether a failure has a name but no useful details. Only the runner's output can then explain it.
func isBare(f spec.Failure) bool {
	return f.Stack+f.Output == "" && (f.Message == "" || f.Class == spec.ClassUnknown)
}

func (r *Reporter) ending(cell spec.CellResult, headline, dir string, room int) []row {
	title := row{{red, "✗ "}, {bold, headline}}
	var body, foot []row
	if e := cell.Error; e != nil && e.Leg == spec.LegServices {
		// The lines after the first quote the service's log.
		lines := strings.Split(e.Message, "\n  ")
		headline = plain.Line(lines[0], 700)
		for _, line := range lines[1:] {
			body = append(body, quoted(none, line))
		}
	}
	if e := cell.Error; e != nil && e.Leg != "" && e.Leg != spec.LegConfig {
		title[1].text = fmt.Sprintf("the %s leg failed (code %d): %s", e.Leg, e.Code, headline)
	}
	if len(r.cells) > 1 && cell.Name != "" {
		title = slices.Insert(title, 1, piece{dim, "[" + cell.Name + "] "})
	}
	label := func(name, text string) {
		foot = append(foot, row{{dim, "  " + name + ": "}, {none, plain.Line(text, 600)}})
	}
	leg := spec.LegTest
	switch {
	case cell.Error != nil:
		leg = cell.Error.Leg
		label("hint", cell.Error.Hint)
		if cell.Error.Log != "" {
			label("log", cell.Error.Log)
		}
	case cell.Kill != nil:
		for _, frame := range describe.Frames(cell.Kill.Stack) {
			body = append(body, quoted(none, frame))
		}
		if len(cell.Kill.Handles) > 0 {
			label("open handles", strings.Join(cell.Kill.Handles, ", "))
		}
		if n := len(cell.Kill.InFlightTests); n > 1 {
			label("in flight", fmt.Sprintf("%d tests; see kill.in_flight_tests in %s", n, dir))
		}
		const usualHint = "fix what is stuck; if the tests are only slow, give them longer with --timeout"
		label("hint", cmp.Or(cell.Kill.Hint, usualHint))
	case cell.Reason == spec.NoTests:
		label("hint", "check the paths and the name pattern; --allow-no-tests accepts a run with none")
	}

	if len(body) == 0 {
		for _, line := range r.lastOutput(cell, leg) {
			body = append(body, quoted(none, line))
		}
	}
	for len(body) > 0 && title.size()+size(body)+size(foot) >= room {
		body = body[1:]
	}
	return slices.Concat([]row{nil, title}, body, foot)
}

// lastOutput returns the lines of a leg's output that may explain how a cell ended, unless the user has seen them.
func (r *Reporter) lastOutput(cell spec.CellResult, leg spec.Leg) []string {
	o := r.output[cell.Name]
	wasHidden := r.display.Mode == spec.ModeDefault || (r.display.Mode == spec.ModeRaw && leg != spec.LegTest)
	isIrrelevant := cell.Reason == spec.NotRun || cell.Reason == spec.LeftBehind
	if o == nil || o.leg != leg || !wasHidden || isIrrelevant {
		return nil
	}
	lines := slices.DeleteFunc(plain.Lines(string(o.tail)), func(line string) bool {
		return isBlank(line) || (cell.Kill != nil && isDebuggerNotice(line))
	})
	lines = lastN(lines, tailLines)
	if cell.Outcome == spec.Failed {
		return o.excerpts.holdingFailure(lines)
	}
	return lines
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// debuggerTexts are what Node prints when gsd asks it for its stack.
var debuggerTexts = []string{
	"Debugger listening on ws://", "Debugger attached.", "Debugger ending on ws://", "For help, see: https://nodejs.org/",
}

func isDebuggerNotice(line string) bool {
	return slices.ContainsFunc(debuggerTexts, func(text string) bool { return strings.Contains(line, text) })
}
