package artifact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"gsd/internal/plain"
	"gsd/spec"
)

// Tone is the part that a line plays in the account of a failure.
type Tone int

// The tones.
const (
	Said     Tone = iota // the error's message
	Expected             // what the test wanted
	Actual               // what it got
	Aside                // stack frames, context and labels
	Printed              // the test's own output
)

// Line is one line of such an account, free of control codes.
type Line struct {
	Tone Tone
	Text string
}

const (
	maxFrames = 6
	// maxDiffed keeps the cost of a diff small.
	maxDiffed = 64 << 10
)

// Detail returns the account of a failure, most telling part first: the
// message, the difference, the trimmed stack and the captured output.
func Detail(f spec.Failure) []Line {
	var lines []Line
	add := func(tone Tone, texts ...string) {
		for _, text := range texts {
			lines = append(lines, Line{tone, text})
		}
	}
	message := Lines(f.Message)
	compared := f.Expected != f.Actual
	if i := slices.IndexFunc(message, startsDiff); compared && i > 0 {
		message = message[:i]
	}
	add(Said, slices.DeleteFunc(message, func(line string) bool { return line == "" })...)

	switch expected, actual := Lines(f.Expected), Lines(f.Actual); {
	case !compared:
	case len(expected) <= 1 && len(actual) <= 1:
		add(Expected, "expected: "+strings.Join(expected, ""))
		add(Actual, "  actual: "+strings.Join(actual, ""))
	default:
		add(Expected, "- expected")
		add(Actual, "+ actual")
		for _, line := range diff(f.Expected, f.Actual) {
			tone := Aside
			if strings.HasPrefix(line, "-") {
				tone = Expected
			} else if strings.HasPrefix(line, "+") {
				tone = Actual
			}
			add(tone, line)
		}
	}
	add(Aside, Frames(f.Stack)...)
	if output := Lines(f.Output); len(output) > 0 {
		add(Aside, "output:")
		add(Printed, output...)
	}
	return lines
}

// DetailText returns the Detail as one text.
func DetailText(f spec.Failure) string {
	var lines []string
	for _, line := range Detail(f) {
		lines = append(lines, line.Text)
	}
	return strings.Join(lines, "\n")
}

// startsDiff recognises the line at which a framework's message goes on to its own comparison.
func startsDiff(line string) bool {
	for _, start := range []string{"+ actual", "- Expected", "Expected: ", "--- Expected"} {
		if strings.HasPrefix(strings.TrimSpace(line), start) {
			return true
		}
	}
	return false
}

func diff(expected, actual string) []string {
	// What is alike at the start can go, so that the bound falls after the first difference.
	same := 0
	for i := 0; i < min(len(expected), len(actual)) && expected[i] == actual[i]; i++ {
		if expected[i] == '\n' && len(expected) > maxDiffed {
			same = i + 1
		}
	}
	bound := func(text string) string { return text[same:min(len(text), same+maxDiffed)] + "\n" }
	lines := Lines(udiff.Unified("expected", "actual", bound(expected), bound(actual)))
	lines = lines[min(len(lines), 3):] // the names and the first hunk's header
	for i, line := range lines {
		if strings.HasPrefix(line, "@@") {
			lines[i] = "…"
		}
	}
	return lines
}

var (
	framePlace = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\S:\d+|", line \d+`) })
	// foreign matches a place outside the project's own code: paths in it are relative.
	foreign = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[\s("])(/|node:|file://|<internal)|node_modules/|(^|[\s(/])vendor/|^_testmain\.go:`)
	})
)

// Frames returns the first frames of a stack that are in the project's own
// code or, if it has none there, the first few that it has.
func Frames(stack string) []string {
	var all, own []string
	for _, line := range Lines(stack) {
		if line = strings.TrimSpace(line); framePlace().MatchString(line) {
			line, _, _ = strings.Cut(line, " +0x") // Go's offsets and registers
			if all = append(all, line); !foreign().MatchString(line) {
				own = append(own, line)
			}
		}
	}
	if len(own) == 0 {
		return all[:min(len(all), maxFrames/3)]
	}
	return own[:min(len(own), maxFrames)]
}

// Lines splits untrusted text at anything that a reader might take for the end of a line.
func Lines(text string) []string {
	text = strings.NewReplacer("\u2028", "\n", "\u2029", "\n").Replace(plain.Text(text))
	if text = strings.Trim(text, "\n"); text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Place spells a file and a line.
func Place(file string, line int) string {
	if file == "" {
		return "?"
	}
	if line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Span spells a duration to the precision that a reader wants.
func Span(ms int64) string {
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
func Headline(cell spec.Cell) string {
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
		return "not all that was asked for ran; " + exit
	case cell.Reason == spec.LeftBehind:
		return "the tests may have wanted something that stayed behind; " + exit
	case cell.Reason == spec.NoTests:
		return "no test ran; " + exit
	case cell.Reason == spec.TestsNeverStarted:
		return "the tests never started; " + exit
	case exit == "":
		return "the container's log has no end"
	default:
		return exit
	}
}

func reapedHeadline(kill *spec.Kill) string {
	limit := Span(kill.EffectiveDeadlineMs)
	if kill.Reason == spec.Leaked {
		text := "the tests ended, but their runner had not exited " + limit + " later"
		if kill.LastActiveTest != nil {
			text += ", in " + kill.LastActiveTest.File
		}
		return text
	}
	text := map[spec.Reason]string{
		spec.EstimateOverrun: "overran their estimate, and were killed at " + limit,
		spec.Timeout:         "were killed at the timeout of " + limit,
		spec.HardCap:         "were killed at the hard cap of " + limit,
		spec.Stalled:         "made no progress for " + limit + ", and were killed",
		spec.ExternalReaper:  "were killed from outside the container",
	}[kill.Reason]
	if test := kill.LastActiveTest; test != nil && test.Name != "" {
		text += fmt.Sprintf(", stuck in %s at %s", plain.Line(test.Name, 200), Place(test.File, test.Line))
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
		text := fmt.Sprintf("%d tests are %s", count, state)
		if count == 1 {
			text = "1 test is " + state
		}
		if len(tests) > 0 {
			text += fmt.Sprintf(" (%s in %s", plain.Line(tests[0].Name, 80), plain.Line(tests[0].File, 80))
			text += strings.Repeat(", …", min(count-1, 1)) + ")"
		}
		parts = append(parts, text)
	}
	describe(since.Removed, since.RemovedTests, "gone")
	describe(since.NewlySkipped, since.SkippedTests, "newly skipped")
	return fmt.Sprintf("since run %s, %s", since.RunID, strings.Join(parts, " and "))
}
