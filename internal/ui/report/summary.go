package report

import (
	"fmt"

	"gsd/internal/ui/describe"
	"gsd/spec"
)

// summary returns the run's last row. If there are several cells, a row for each comes first. The shards or repeats of
// a cell share one row.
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
	shown := map[string]bool{}
	for _, cell := range result.Cells {
		name := cell.GroupName()
		if len(result.PerOS) < 2 || shown[name] {
			continue
		}
		shown[name] = true
		group := result.PerOS[name]
		line := row{{none, "  "}, mark(group.Outcome), {none, name}, {dim, benchOf(cell)}}
		rows = append(rows, append(line, counts(group.Counts, " · ")...))
	}

	last := row{mark(result.Outcome), {bold, string(result.Outcome)}}
	if result.Reason != "" && result.Reason != spec.TestsFailed {
		last = append(last, piece{none, " (" + string(result.Reason) + ")"})
	}
	last = append(last, counts(result.Counts, " · ")...)
	if n := len(result.NotRun); n > 0 {
		last = append(last, piece{yellow, fmt.Sprintf(" · %d not run", n)})
	}
	switch {
	case result.Outcome == spec.Running:
		last = append(last, piece{none, " · `" + spec.WaitCommand(result.RunID) + "` waits again"})
	case result.Partial:
		last = append(last, piece{yellow, " · partial: only the chosen tests"})
	case !result.Counted && result.Outcome == spec.Passed && result.Total > 0:
		last = append(last, piece{yellow, " · and more that gsd cannot count, by exit code alone"})
	case !result.Counted && result.Outcome == spec.Passed:
		last = append(last, piece{yellow, " · by exit code alone: no known runner was seen"})
	}
	return append(rows, append(last, piece{dim, " · " + describe.Duration(result.DurationMs)}))
}

// benchOf says where a cell ran. It is "" for shards and repeats, which may have run on several benches.
func benchOf(cell spec.CellResult) string {
	switch {
	case cell.Bench == "" || cell.Group != "":
		return ""
	case cell.OS == spec.MacOS:
		return " on " + cell.Bench + " (Linux container)"
	default:
		return " on " + cell.Bench
	}
}
