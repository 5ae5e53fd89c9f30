// Package describe puts failures and outcomes into words, for the terminal, the MCP server and the artifacts alike.
package describe

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

// Tone is the kind of a line in the description of a failure.
type Tone int

// The tones.
const (
	Message  Tone = iota // the error's message
	Expected             // what the test wanted
	Actual               // what it got
	Context              // stack frames, context and labels
	Output               // the test's own output
)

// Line is one line of such a description, free of control codes.
type Line struct {
	Tone Tone
	Text string
}

const (
	maxFrames = 6
	// maxDiffed keeps the cost of a diff small.
	maxDiffed = 64 << 10
)

// Failure describes a failure, most useful part first: the
// message, the difference, the trimmed stack and the captured output.
func Failure(f spec.Failure) []Line {
	var lines []Line
	add := func(tone Tone, texts ...string) {
		for _, text := range texts {
			lines = append(lines, Line{tone, text})
		}
	}
	message := plain.Lines(f.Message)
	compared := f.Expected != f.Actual
	if i := slices.IndexFunc(message, startsDiff); compared && i > 0 {
		message = message[:i]
	}
	add(Message, slices.DeleteFunc(message, func(line string) bool { return line == "" })...)

	expected, actual := plain.Lines(f.Expected), plain.Lines(f.Actual)
	switch {
	case !compared:
	case len(expected) <= 1 && len(actual) <= 1:
		add(Expected, "expected: "+strings.Join(expected, ""))
		add(Actual, "  actual: "+strings.Join(actual, ""))
	default:
		add(Expected, "- expected")
		add(Actual, "+ actual")
		for _, line := range diff(f.Expected, f.Actual) {
			tone := Context
			if strings.HasPrefix(line, "-") {
				tone = Expected
			} else if strings.HasPrefix(line, "+") {
				tone = Actual
			}
			add(tone, line)
		}
	}
	add(Context, Frames(f.Stack)...)
	if output := plain.Lines(f.Output); len(output) > 0 {
		add(Context, "output:")
		add(Output, output...)
	}
	return lines
}

// FailureText returns the lines of [Failure] as one text.
func FailureText(f spec.Failure) string {
	var lines []string
	for _, line := range Failure(f) {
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
	// A long text is cut to maxDiffed. Its common first lines are skipped, so that the first difference survives the cut.
	same := 0
	for i := 0; i < min(len(expected), len(actual)) && expected[i] == actual[i]; i++ {
		if expected[i] == '\n' && len(expected) > maxDiffed {
			same = i + 1
		}
	}
	bound := func(text string) string { return text[same:min(len(text), same+maxDiffed)] + "\n" }
	lines := plain.Lines(udiff.Unified("expected", "actual", bound(expected), bound(actual)))
	lines = lines[min(len(lines), 3):] // the names and the first hunk's header
	for i, line := range lines {
		if strings.HasPrefix(line, "@@") {
			lines[i] = "…"
		}
	}
	return lines
}

var (
	framePlace = lazy.Regexp(`\S:\d+|", line \d+`)
	// foreign matches a frame outside the project's own code. Frames inside it have relative paths.
	foreign = lazy.Regexp(`(^|[\s("])(/|node:|file://|<internal)|node_modules/|(^|[\s(/])vendor/|^_testmain\.go:`)
)

// Frames returns the first frames of a stack that are in the project's own
// code or, if it has none there, the first few that it has.
func Frames(stack string) []string {
	var all, own []string
	for _, line := range plain.Lines(stack) {
		if !framePlace().MatchString(line) {
			continue
		}
		frame, _, _ := strings.Cut(strings.TrimSpace(line), " +0x") // Go adds offsets and registers
		all = append(all, frame)
		if !foreign().MatchString(frame) {
			own = append(own, frame)
		}
	}
	if len(own) == 0 {
		return all[:min(len(all), maxFrames/3)]
	}
	return own[:min(len(own), maxFrames)]
}
