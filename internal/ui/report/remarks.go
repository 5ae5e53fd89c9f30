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

func diagnoses(result spec.Result) (rows []row) {
	for _, d := range result.Diagnoses {
		rows = append(rows, nil, row{{yellow, "! "}, {bold, plain.Line(d.Summary, 400)}})
		if d.Kind == spec.ContainerLog || d.Kind == spec.StepFailed {
			for _, line := range d.Evidence {
				rows = append(rows, row{{dim, "  " + plain.Line(line, 250)}})
			}
		}
		if result.Error == nil || result.Error.Hint != d.Advice { // or it has been shown as the hint
			rows = append(rows, row{{dim, "  advice: "}, {none, plain.Line(d.Advice, 600)}})
		}
	}
	return rows
}

// remarks lists what needs attention even in a run that passed.
func (r *Reporter) remarks(result spec.Result) (rows []row) {
	remark := func(format string, args ...any) {
		rows = append(rows, row{{yellow, "! "}, {none, plain.Line(fmt.Sprintf(format, args...), 400)}})
	}
	if result.Tested.ChangedSince {
		remark("the working tree has changed since this run's snapshot")
	}
	if result.SinceLast != nil {
		remark("%s", describe.SinceLast(*result.SinceLast))
	}
	for _, omitted := range result.NotRun[:min(len(result.NotRun), listed)] {
		remark("not run: %s (%s)", omitted.What, omitted.Why)
	}
	if more := len(result.NotRun) - listed; more > 0 {
		remark("%d more were not run; all are in %s", more, result.Artifacts.ResultJSON)
	}
	if left := result.LeftBehind; len(left) > 0 && result.Outcome != spec.Passed {
		remark("these env files were not sent, because git ignores them: %s", someOf(left))
	}
	var changed []string
	for _, cell := range result.Cells {
		for _, file := range cell.ChangedFiles {
			changed = append(changed, file.Path)
		}
	}
	slices.Sort(changed)
	changed = slices.Compact(changed)
	applied := cmp.Or(result.Files, &spec.FileCounts{}).Applied
	wasRefused := applied == 0 && r.filesNote != "" // and the note has said what to do
	if applied < len(changed) && !wasRefused {
		remark("files came back: %s; `gsd apply %s` writes them here", someOf(changed), result.RunID)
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
		if used := failedToolchains(result); used != "" {
			rows = append(rows, row{{dim, "· it failed on " + plain.Line(used, 200)}})
		}
		if tip := slowLeg(result.Cells[0]); tip != "" {
			rows = append(rows, row{{dim, "· " + tip}})
		}
	}
	if len(rows) > 0 {
		rows = slices.Insert(rows, 0, nil)
	}
	return rows
}

// failedToolchains names the versions that the failed cells ran on, since another version may pass.
func failedToolchains(result spec.Result) string {
	var used []string
	for _, cell := range result.Cells {
		if cell.Outcome == spec.Failed {
			used = append(used, cell.Toolchains...)
		}
	}
	slices.Sort(used)
	return strings.ReplaceAll(strings.Join(slices.Compact(used), ", "), "@", " ")
}

// slowLeg returns advice if the install or the build took most of a cell's time.
func slowLeg(cell spec.CellResult) string {
	const worthSaying = 2000 // ms
	for _, leg := range cell.Legs {
		if leg.DurationMs < worthSaying || leg.DurationMs < cell.DurationMs/2 || cell.Error != nil {
			continue
		}
		took := describe.Duration(leg.DurationMs)
		switch {
		case leg.Name == spec.LegBuild:
			return "the build took " + took +
				"; if the tests do not need it, skip it with --no-build, or build = false in gsd.toml"
		case leg.Name == spec.LegInstall && !leg.Cached:
			return "the install took " + took + "; later runs reuse it, and --verbose says what makes it run again"
		}
	}
	return ""
}
