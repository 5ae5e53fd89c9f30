package rspec

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

type textParser struct {
	timed   bool // the line before gave the run's duration
	listing bool // in the list of failures
	failure *transcript.FailedTest
	// source says that the failure's message is so far only the source of its failing line.
	source bool
}

// NewTextParser returns a parser for RSpec's progress and documentation formats.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	timed := p.timed
	p.timed = false
	switch {
	case strings.HasPrefix(line, "Finished in ") && strings.Contains(line, "(files took "):
		p.timed, p.listing, p.failure = true, false, nil
	case timed:
		readTotals(line, t)
	case line == "Failures:":
		p.listing, p.failure = true, nil
	case strings.HasPrefix(line, "An error occurred while loading "):
		file, _, _ := strings.Cut(line[len("An error occurred while loading "):], ". - ")
		p.failure = t.FailOutsideTest(strings.TrimSuffix(file, "."))
	case strings.HasPrefix(line, "An error occurred in a") && strings.HasSuffix(line, " hook."):
		_, hook, _ := strings.Cut(line, "`")
		p.failure = t.FailOutsideTest(strings.Replace(strings.TrimSuffix(hook, "."), "`", "", 1))
	case p.listing || p.failure != nil:
		p.report(line, t)
	case line[0] == '.' || line[0] == 'F' || line[0] == '*':
		// A test's output may follow the dots on their line.
		if counts, rest := dots.Count(line); rest == "" || (line[0] == '.' && rest[0] != '/') {
			t.Dots(counts)
		}
	}
}

// readTotals reads "8 examples, 3 failures, 2 pending", which leaves the passes to subtraction.
func readTotals(line string, t *transcript.Counter) {
	n := transcript.Labelled(strings.TrimSuffix(line, " occurred outside of examples"), ",")
	if len(n) < 2 || !strings.Contains(line, " example") {
		return
	}
	examples := n["example"] + n["examples"]
	counts := transcript.Totals{
		Failed: n["failure"] + n["failures"], Skipped: n["pending"], Errors: n["error"] + n["errors"],
	}
	counts.Passed = max(examples-counts.Tests(), 0)
	t.End(counts, examples)
}

var dots = transcript.Dots{Passed: ".", Failed: "F", Skipped: "*"}

func (p *textParser) report(line string, t *transcript.Counter) {
	text := transcript.Unindent(line)
	name, numbered := transcript.Numbered(text)
	continues := p.failure != nil && (strings.HasSuffix(p.failure.Message, ":") || strings.HasPrefix(text, "got:"))
	switch {
	case numbered && len(line)-len(text) == 2:
		t.Saw(transcript.Totals{})
		p.failure, p.source = t.Fail(name), false
	case p.failure == nil:
	case strings.HasPrefix(text, "# "):
		p.failure.SetPlace(text[2:])
		p.source = false
	case strings.HasPrefix(text, "Failure/Error:"):
		p.failure.Message, p.source = text, true
	case p.source:
		p.failure.Message, p.source = text, false
	case continues && p.failure.Line == 0 && len(p.failure.Message) < 200:
		p.failure.Message += " " + text
	}
}
