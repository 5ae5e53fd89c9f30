package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"gsd/internal/run/artifact"
	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/spec"
)

// GitHub Actions reads a line that starts with :: as a command, so gsd never starts a line with a test's text. It also
// reads this older mark as a command, anywhere in a line.
const oldCommandMark = "##["

// maxAnnotations is how many errors GitHub shows for one step.
const maxAnnotations = 10

// maxStepSummary keeps a run's summary well under GitHub's limit of 1 MiB for a step.
const maxStepSummary = 512 << 10

func onGitHubActions() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

// EscapeCommands breaks up the older command mark in a line, if gsd is running on GitHub Actions.
func EscapeCommands(line string) string {
	if !onGitHubActions() {
		return line
	}
	return strings.ReplaceAll(line, oldCommandMark, "## [")
}

// pauseCommands has GitHub ignore commands until the run ends, as raw output cannot be changed.
func (r *Reporter) pauseCommands() {
	if onGitHubActions() && r.display.Mode == spec.ModeRaw {
		r.resumeWord = rand.Text()
		r.screen.err.line(none, "::stop-commands::"+r.resumeWord)
	}
}

// reportToGitHub annotates each failure's line, and adds the account of the run to the step's summary.
func (r *Reporter) reportToGitHub(result spec.Result) {
	if r.resumeWord != "" {
		r.screen.err.line(none, "::"+r.resumeWord+"::")
	}
	if !onGitHubActions() || result.Outcome == spec.Running {
		return
	}
	// GitHub reads both streams. In the JSON modes stdout is for a program, so the annotations go to stderr.
	to := r.screen.err
	if r.isForHumans() {
		to = r.screen.out
	}
	failures := result.Failures()
	for _, f := range failures[:min(len(failures), maxAnnotations)] {
		to.line(none, annotation(f))
	}
	if err := appendSummary(artifact.Markdown(result, failures)); err != nil {
		r.showNote("the step summary was not written: " + err.Error())
	}
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func annotation(f spec.Failure) string {
	var properties []string
	if f.File != "" {
		properties = append(properties, "file="+escapeProperty.Replace(plain.Line(f.File, 400)))
	}
	if f.Line > 0 {
		properties = append(properties, fmt.Sprintf("line=%d", f.Line))
	}
	properties = append(properties, "title="+escapeProperty.Replace(plain.Line(f.Title(), 200)))
	lines := firstN(plain.Lines(describe.FailureText(f)), tailLines, func(line string) string {
		return strings.ToValidUTF8(line[:min(len(line), lineBytes)], "")
	})
	return "::error " + strings.Join(properties, ",") + "::" + escapeData.Replace(strings.Join(lines, "\n"))
}

func appendSummary(markdown []byte) error {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(append(markdown[:min(len(markdown), maxStepSummary)], '\n'))
	return errors.Join(err, file.Close())
}
