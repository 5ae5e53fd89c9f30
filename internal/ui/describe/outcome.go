package describe

import (
	"fmt"
	"strings"
	"time"

	"gsd/internal/sys/plain"
	"gsd/spec"
)

// Place formats a file and a line.
func Place(file string, line int) string {
	if file == "" {
		return "?"
	}
	if line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Duration formats a duration to the precision that a reader wants.
func Duration(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	switch {
	case d < time.Second:
		return d.String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// Headline says in one sentence why a cell did not pass.
func Headline(cell spec.CellResult) string {
	command := "`" + plain.Line(strings.Join(cell.Command, " "), 80) + "`"
	exit := ""
	if cell.ExitCode != nil {
		exit = fmt.Sprintf("%s exited with code %d", command, *cell.ExitCode)
	}
	switch {
	case cell.Error != nil:
		return cell.Error.Message
	case cell.Kill != nil:
		return reapedHeadline(cell.Kill)
	case cell.Reason == spec.CommandFailed && cell.Counted:
		return exit + ", though no test failed"
	case cell.Reason == spec.Incomplete:
		return "a runner ended before its tests did; " + exit
	case cell.Reason == spec.NotRun:
		return "some of the tests that you asked for did not run; " + exit
	case cell.Reason == spec.LeftBehind:
		return "the tests may need a file that gsd did not send; " + exit
	case cell.Reason == spec.NoTests:
		return "no test ran; " + exit
	case cell.Reason == spec.TestsNeverStarted:
		return "the tests never started; " + exit
	case exit == "":
		return "the container's log was cut short"
	default:
		return exit
	}
}

func reapedHeadline(kill *spec.Kill) string {
	limit := Duration(kill.EffectiveDeadlineMs)
	if kill.Reason == spec.Leaked {
		text := "the tests ended, but their runner had not exited " + limit + " later"
		if kill.LastActiveTest != nil {
			text += ", in " + kill.LastActiveTest.File
		}
		return text
	}
	if kill.Cause != "" {
		return "the tests did not finish: " + plain.Line(kill.Cause, 400)
	}
	text := map[spec.Reason]string{
		spec.EstimateOverrun: "overran their estimate, and were killed at " + limit,
		spec.Timeout:         "were killed at the timeout of " + limit,
		spec.HardCap:         "were killed at the hard cap of " + limit,
		spec.Stalled:         "made no progress for " + limit + ", and were killed",
		spec.ExternalReaper:  "were killed from outside the container",
	}[kill.Reason]
	if test := kill.LastActiveTest; test != nil && test.Name != "" {
		text += fmt.Sprintf(`, stuck in "%s" at %s`, plain.Line(test.Name, 200), Place(test.File, test.Line))
	} else if test != nil {
		text += ", stuck in " + Place(test.File, test.Line)
	}
	return "the tests " + text
}

// SinceLast says in one line which tests are gone or newly skipped.
func SinceLast(since spec.SinceLast) string {
	var parts []string
	describe := func(count int, tests []spec.TestRef, state string) {
		if count == 0 {
			return
		}
		text, more := fmt.Sprintf("%d tests are %s", count, state), ", …"
		if count == 1 {
			text, more = "1 test is "+state, ""
		}
		if len(tests) > 0 {
			text += fmt.Sprintf(" (%s in %s%s)", plain.Line(tests[0].Name, 80), plain.Line(tests[0].File, 80), more)
		}
		parts = append(parts, text)
	}
	describe(since.Removed, since.RemovedTests, "gone")
	describe(since.NewlySkipped, since.SkippedTests, "newly skipped")
	return fmt.Sprintf("since run %s, %s", since.RunID, strings.Join(parts, " and "))
}
