// Package vitest reads the text output of vitest. Its hook reports live events.
package vitest

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

type textParser struct {
	files   map[string]int // from the line before
	section string
	// failures are those whose error comes next: vitest prints a shared error once.
	failures []*transcript.FailedTest
	inError  bool
}

// NewTextParser returns a parser for vitest's default, verbose and dot reporters.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	files := p.files
	p.files = nil
	text := transcript.Unindent(line)
	switch {
	case strings.HasPrefix(text, "RUN  v"):
		t.Begin()
		p.section = ""
	case strings.HasPrefix(text, "Test Files  "):
		p.files = readTotals(text[len("Test Files  "):])
	case files != nil && strings.HasPrefix(text, "Tests  "):
		p.end(readTotals(text[len("Tests  "):]), files, t)
	case strings.HasPrefix(line, "No test files found, exiting with code "):
		t.End(transcript.Totals{}, 0)
	case strings.HasPrefix(line, "⎯⎯"):
		p.heading(strings.Trim(line, "⎯ "), t)
	case p.section != "":
		p.detail(text, t)
	case strings.HasPrefix(text, "✓ ") || strings.HasPrefix(text, "❯ "):
		// Only a file's line has a count of tests.
		if hasCount(text) && len(line)-len(text) <= 1 {
			t.Mark(transcript.Totals{})
		}
	}
}

// hasCount reports whether s holds "(3 tests" or "(1 test".
func hasCount(s string) bool {
	count, rest, _ := strings.Cut(s[strings.LastIndexByte(s, '(')+1:], " ")
	_, ok := transcript.Number(count)
	return ok && strings.HasPrefix(rest, "test")
}

// readTotals reads "1 failed | 2 passed (3)".
func readTotals(s string) map[string]int {
	if s == "no tests" {
		return map[string]int{}
	}
	list, total, _ := strings.Cut(s, " (")
	n := transcript.Labelled(list, " |")
	if all, ok := transcript.Number(strings.TrimSuffix(total, ")")); ok && n != nil {
		n["total"] = all
		return n
	}
	return nil
}

func (p *textParser) end(n, files map[string]int, t *transcript.Counter) {
	if n == nil {
		return
	}
	counts := transcript.Totals{
		Passed: n["passed"], Failed: n["failed"], Skipped: n["skipped"], Todo: n["todo"] + n["expected fail"],
	}
	// A worker that dies leaves its tests with no result.
	counts.Errored = max(n["total"]-counts.Tests(), 0)
	if counts.Failed == 0 {
		counts.Errors = files["failed"]
	}
	t.End(counts, files["total"]-files["skipped"])
	p.section = ""
}

func (p *textParser) heading(title string, t *transcript.Counter) {
	p.failures, p.inError = p.failures[:0], false
	switch {
	case strings.HasPrefix(title, "Failed Suites"):
		p.section = "suites"
	case strings.HasPrefix(title, "Failed Tests"):
		p.section = "tests"
	case title == "Unhandled Errors":
		p.section = "errors"
	case strings.HasPrefix(title, "Unhandled ") || title == "Uncaught Exception" || title == "Startup Error":
		p.section = "errors"
		p.failures = append(p.failures, t.FailOutsideTest(title))
	}
}

func (p *textParser) detail(text string, t *transcript.Counter) {
	title, isTitle := strings.CutPrefix(text, "FAIL  ")
	if !isTitle {
		p.inError = true
		frame, isFrame := strings.CutPrefix(text, "❯ ")
		for _, f := range p.failures {
			if isFrame {
				f.SetPlace(frame[strings.LastIndexByte(frame, ' ')+1:])
			} else {
				f.SetMessage(text)
			}
		}
		return
	}
	if p.inError {
		return
	}
	title, _, _ = strings.Cut(title, " [ ")
	file, name, inFile := strings.Cut(title, " > ")
	if !inFile {
		name = file
	}
	var f *transcript.FailedTest
	if p.section == "tests" {
		t.Saw(transcript.Totals{Failed: 1})
		f = t.Fail(name)
	} else {
		f = t.FailOutsideTest(name)
	}
	f.File = file
	if len(p.failures) < maxSharing {
		p.failures = append(p.failures, f)
	}
}

// maxSharing bounds how many failures are given one shared error.
const maxSharing = 100
