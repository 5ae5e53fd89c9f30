package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gsd/internal/artifact"
	"gsd/internal/plain"
	"gsd/spec"
)

const (
	lineBytes    = 240
	failureLines = 30
	tailLines    = 20
	listed       = 5
)

// account shows how a run ended. Within room bytes, the summary comes first in
// rank, then what ended each cell, then the failures, and last the remarks.
func (r *Reporter) account(to *stream, result spec.Result, room int) {
	if !r.bounded() {
		room = math.MaxInt / 2
	}
	raw := r.display.Mode == spec.ModeRaw
	take := func(rows []row, share int) []row {
		for i, line := range rows {
			if share -= line.size(); share < 0 {
				return rows[:i]
			}
			room -= line.size()
		}
		return rows
	}

	var summary, failures []row
	if !raw {
		summary = take(r.summary(result), room)
	}
	notes := take(diagnoses(result), room/3)
	remarks := take(r.remarks(result), room/4)
	share := room
	if result.UniqueFailures > 0 {
		share = room * 2 / 3
	}
	endings := take(r.endings(result, share), share)
	if !raw {
		failures = take(r.failures(result, room), room)
	}
	printed := take(r.printed(result, room), room)
	for _, line := range slices.Concat(printed, failures, endings, notes, remarks, summary) {
		to.show(line)
	}
}

// quoted returns a line of untrusted text behind a gutter.
func quoted(s style, text string) row {
	if len(text) > lineBytes {
		text = strings.ToValidUTF8(text[:lineBytes], "") + "…"
	}
	return row{{dim, "  │ "}, {s, text}}
}

func size(rows []row) (total int) {
	for _, line := range rows {
		total += line.size()
	}
	return total
}

// failures shows as many distinct failures as fit, each with as much detail as its share allows.
func (r *Reporter) failures(result spec.Result, room int) []row {
	const reserve, leastShare = 250, 700
	all := result.Failures()
	shown := all[:min(len(all), r.maxFailures())]
	tones := map[artifact.Tone]style{artifact.Expected: green, artifact.Actual: red, artifact.Aside: dim}
	var rows []row
	for i, f := range shown {
		left := room - reserve - size(rows)
		share := min(left, max(left/(len(shown)-i), leastShare))
		where := fmt.Sprintf("  at %s · %s", plain.Line(artifact.Place(f.File, f.Line), 200), f.Class)
		block := []row{nil, {{red, "✗ "}, {bold, plain.Line(f.Title(), 200)}}, {{cyan, where}}}
		if cells := cellsOfSuite(result, f.Cells[0]); len(f.Cells) < cells {
			block[2] = append(block[2], piece{yellow, " · only on " + strings.Join(f.Cells, ", ")})
		} else if cells > 1 {
			block[2] = append(block[2], piece{dim, " · on every cell"})
		}
		if i > 0 && left < size(block)+leastShare/3 {
			shown = shown[:i]
			break
		}
		detail := artifact.Detail(f)
		for n, line := range detail {
			next := quoted(tones[line.Tone], line.Text)
			if n == failureLines && r.bounded() || size(block)+next.size() > share {
				block = append(block, quoted(dim, fmt.Sprintf("… %d more lines", len(detail)-n)))
				break
			}
			block = append(block, next)
		}
		rows = append(rows, block...)
	}
	if more := len(all) - len(shown); more > 0 {
		rows = append(rows, nil, row{{dim, fmt.Sprintf("… and %d more; all are in %s", more, result.Artifacts.FailuresJSON)}})
	}
	return rows
}

// cellsOfSuite counts the cells that ran the same suite as the named one.
func cellsOfSuite(result spec.Result, name string) int {
	perSuite, suite := map[string]int{}, ""
	for _, cell := range result.Cells {
		perSuite[cell.Suite]++
		if cell.Name == name {
			suite = cell.Suite
		}
	}
	return perSuite[suite]
}

// endings explains each cell that ended otherwise than by its tests' results. Cells that ended alike are shown once.
func (r *Reporter) endings(result spec.Result, room int) []row {
	cells := slices.DeleteFunc(slices.Clone(result.Cells), func(c spec.Cell) bool {
		unexplained := c.Reason != spec.TestsFailed || len(c.Failures) == 0 || slices.ContainsFunc(c.Failures, isBare)
		return c.Outcome == spec.Passed || !unexplained || r.display.Mode == spec.ModeRaw && c.Outcome == spec.Failed && c.Reason != spec.Incomplete
	})
	if result.Error != nil && !slices.ContainsFunc(cells, func(c spec.Cell) bool { return c.Error != nil }) {
		cells = []spec.Cell{{Error: result.Error}}
	}
	var rows []row
	seen := map[string]bool{}
	for i, cell := range cells {
		headline := plain.Line(artifact.Headline(cell), 700)
		if seen[headline] {
			continue
		}
		seen[headline] = true
		rows = append(rows, r.ending(cell, headline, result.Artifacts.Dir, (room-size(rows))/min(len(cells)-i, 2))...)
	}
	return rows
}

// isBare reports whether little more than a failure's name is known, so that only the output can explain it.
func isBare(f spec.Failure) bool {
	return f.Stack+f.Output == "" && (f.Message == "" || f.Class == spec.ClassUnknown)
}

func (r *Reporter) ending(cell spec.Cell, headline, dir string, room int) []row {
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
		for _, frame := range artifact.Frames(cell.Kill.Stack) {
			body = append(body, quoted(none, frame))
		}
		if len(cell.Kill.Handles) > 0 {
			label("open handles", strings.Join(cell.Kill.Handles, ", "))
		}
		if n := len(cell.Kill.InFlightTests); n > 1 {
			label("in flight", fmt.Sprintf("%d tests; see kill.in_flight_tests in %s", n, dir))
		}
		label("hint", cmp.Or(cell.Kill.Hint, "fix what is stuck; if the tests are only slow, give them longer with --timeout"))
	case cell.Reason == spec.NoTests:
		label("hint", "check the paths and the name pattern; --allow-no-tests accepts a run with none")
	}

	if o := r.output[cell.Name]; len(body) == 0 && cell.Reason != spec.NotRun && cell.Reason != spec.LeftBehind && o != nil && o.leg == leg && (r.display.Mode == spec.ModeDefault || r.display.Mode == spec.ModeRaw && leg != spec.LegTest) {
		lines := slices.DeleteFunc(artifact.Lines(string(o.tail)), func(line string) bool {
			return strings.TrimSpace(line) == "" || cell.Kill != nil && answersProbe(line)
		})
		lines = lines[max(len(lines)-tailLines, 0):]
		if cell.Outcome == spec.Failed {
			lines = o.excerpts.holdingFailure(lines)
		}
		for _, line := range lines {
			body = append(body, quoted(none, line))
		}
	}
	for len(body) > 0 && title.size()+size(body)+size(foot) >= room {
		body = body[1:]
	}
	return slices.Concat([]row{nil, title}, body, foot)
}

// answersProbe reports whether Node printed a line because gsd asked it for its stack.
func answersProbe(line string) bool {
	return slices.ContainsFunc([]string{"Debugger listening on ws://", "Debugger attached.", "Debugger ending on ws://", "For help, see: https://nodejs.org/"},
		func(text string) bool { return strings.Contains(line, text) })
}

func diagnoses(result spec.Result) (rows []row) {
	for _, d := range result.Diagnoses {
		rows = append(rows, nil, row{{yellow, "! "}, {bold, plain.Line(d.Summary, 400)}})
		if result.Error == nil || result.Error.Hint != d.Advice { // or it has been shown as the hint
			rows = append(rows, row{{dim, "  advice: "}, {none, plain.Line(d.Advice, 600)}})
		}
	}
	return rows
}

// remarks tells of what needs attention even in a run that passed.
func (r *Reporter) remarks(result spec.Result) (rows []row) {
	remark := func(format string, args ...any) {
		rows = append(rows, row{{yellow, "! "}, {none, plain.Line(fmt.Sprintf(format, args...), 400)}})
	}
	if result.Tested.ChangedSince {
		remark("the working tree has changed since this run's snapshot")
	}
	for _, omitted := range result.NotRun[:min(len(result.NotRun), listed)] {
		remark("not run: %s (%s)", omitted.What, omitted.Why)
	}
	if more := len(result.NotRun) - listed; more > 0 {
		remark("%d more were not run; all are in %s", more, result.Artifacts.ResultJSON)
	}
	if left := result.LeftBehind; len(left) > 0 && result.Outcome != spec.Passed {
		remark("ignored env files stayed behind: %s", strings.Join(left[:min(len(left), listed)], ", "))
	}
	var changed []string
	for _, cell := range result.Cells {
		for _, file := range cell.ChangedFiles {
			changed = append(changed, file.Path)
		}
	}
	slices.Sort(changed)
	if changed = slices.Compact(changed); len(changed) > 0 && !r.wroteBack {
		names := strings.Join(cut(changed, 3, func(name string) string { return plain.Line(name, 80) }), ", ")
		if len(changed) > 3 {
			names += fmt.Sprintf(" and %d more", len(changed)-3)
		}
		remark("files came back: %s; `gsd apply %s` writes them here", names, result.RunID)
	}
	for _, leak := range result.Leaks[:min(len(result.Leaks), listed)] {
		if leak.File == "" {
			leak.File = "the test command"
		}
		remark("leak: %s left behind %s", leak.File, leak.What())
	}
	if more := len(result.Leaks) - listed; more > 0 {
		remark("%d more leaks are in %s", more, result.Artifacts.ResultJSON)
	}
	if len(result.Cells) > 0 && r.display.Mode != spec.ModeRaw {
		if tip := slowLeg(result.Cells[0]); tip != "" {
			rows = append(rows, row{{dim, "· " + tip}})
		}
	}
	if len(rows) > 0 {
		rows = slices.Insert(rows, 0, nil)
	}
	return rows
}

// slowLeg returns advice if the install or the build took most of a cell's time.
func slowLeg(cell spec.Cell) string {
	const worthSaying = 2000 // ms
	for _, leg := range cell.Legs {
		if leg.DurationMs < worthSaying || leg.DurationMs < cell.DurationMs/2 || cell.Error != nil {
			continue
		}
		switch took := artifact.Span(leg.DurationMs); {
		case leg.Name == spec.LegBuild:
			return "the build took " + took + "; if the tests do not need it, skip it with --no-build, or build = false in gsd.toml"
		case leg.Name == spec.LegInstall && !leg.Cached:
			return "the install took " + took + "; it is reused until the manifests change, unless it is a custom one or needs the sources"
		}
	}
	return ""
}

func (r *Reporter) summary(result spec.Result) []row {
	mark := func(outcome spec.Outcome) piece {
		switch outcome {
		case spec.Passed:
			return piece{green, "✓ "}
		case spec.Running:
			return piece{cyan, "… "}
		default:
			return piece{red, "✗ "}
		}
	}
	rows := []row{nil}
	for _, cell := range result.Cells {
		if len(result.Cells) == 1 {
			break
		}
		where := " on " + cell.Bench
		if cell.Bench == "" {
			where = ""
		} else if cell.OS == spec.MacOS {
			where += " (Linux container)"
		}
		rows = append(rows, slices.Concat(row{{none, "  "}, mark(cell.Outcome), {none, cell.Name}, {dim, where}}, counts(cell.Counts, " · ")))
	}

	last := row{mark(result.Outcome), {bold, string(result.Outcome)}}
	if result.Reason != "" && result.Reason != spec.TestsFailed {
		last = append(last, piece{none, " (" + string(result.Reason) + ")"})
	}
	last = append(last, counts(result.Counts, " · ")...)
	switch {
	case result.Outcome == spec.Running:
		last = append(last, piece{none, " · `" + spec.WaitCommand(result.RunID) + "` goes on waiting"})
	case result.Partial:
		last = append(last, piece{yellow, " · partial: only the chosen tests"})
	case !result.Counted && result.Outcome == spec.Passed && result.Total > 0:
		last = append(last, piece{yellow, " · and more that gsd cannot count, by exit code alone"})
	case !result.Counted && result.Outcome == spec.Passed:
		last = append(last, piece{yellow, " · by exit code alone: no known runner was seen"})
	}
	return append(rows, append(last, piece{dim, " · " + artifact.Span(result.DurationMs)}))
}
