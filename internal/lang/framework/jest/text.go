// Package jest reads the text output of jest. Its hook reports live events.
package jest

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

type textParser struct {
	file    string         // the failed file being reported
	suites  map[string]int // from the line before
	recap   bool           // in the repeat of all failures
	failure *transcript.FailedTest
}

// NewTextParser returns a parser for jest's default and verbose reporters.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	suites := p.suites
	p.suites = nil
	// With colour, the badge has a space on each side.
	badge := strings.TrimPrefix(line, " ")
	switch {
	case strings.HasPrefix(badge, "PASS ") || strings.HasPrefix(badge, "FAIL "):
		p.result(badge, t)
	case line[0] == ' ':
		p.detail(line, t)
	case strings.HasPrefix(line, "Test Suites: "):
		p.suites = transcript.Labelled(line[len("Test Suites: "):], ",")
	case strings.HasPrefix(line, "Tests: ") && suites != nil:
		if n := transcript.Labelled(line[len("Tests: "):], ","); n != nil {
			counts := transcript.Totals{Passed: n["passed"], Failed: n["failed"], Skipped: n["skipped"], Todo: n["todo"]}
			if counts.Failed == 0 {
				counts.Errors = suites["failed"]
			}
			t.End(counts, suites["passed"]+suites["failed"])
			p.recap, p.failure = false, nil
		}
	case line == "Summary of all failing tests":
		p.recap, p.failure = true, nil
	case strings.HasPrefix(line, "No tests found, exiting with code "):
		t.End(transcript.Totals{}, 0)
	case strings.HasPrefix(line, "Ran all test suites"):
		p.file = ""
	}
}

// result reads the line that heads a file: "FAIL project path/a.test.js (5.2 s)".
func (p *textParser) result(badge string, t *transcript.Counter) {
	file, _, _ := strings.Cut(transcript.Unindent(badge[len("PASS "):]), " (")
	if p.recap || !strings.Contains(file, ".") {
		return
	}
	t.Mark(transcript.Totals{})
	p.file, p.failure = "", nil
	if badge[0] == 'F' {
		p.file = file
	}
}

func (p *textParser) detail(line string, t *transcript.Counter) {
	if p.file == "" || p.recap {
		return
	}
	name, heading := strings.CutPrefix(line, "  ● ")
	switch {
	case !heading:
		p.failure.Detail(transcript.Unindent(line))
	case name == "Console":
		p.failure = nil
	case p.failure != nil && p.failure.Name == name:
		// A further error of the same test.
	case name == "Test suite failed to run":
		if !t.Listed(p.file) {
			p.failure = t.FailOutsideTest(p.file)
		}
	default:
		t.Saw(transcript.Totals{Failed: 1})
		p.failure = t.Fail(name)
	}
}
