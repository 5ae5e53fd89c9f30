package pytest

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

type textParser struct {
	section   string // the title between the last rules of "="
	collected int    // 0 if the text does not say
	broken    int    // files that could not be collected
	stopped   string // why pytest gave up early
	failure   *transcript.FailedTest
}

// NewTextParser returns a parser for pytest's output at any verbosity.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	switch {
	case strings.HasPrefix(line, "= ") || strings.HasPrefix(line, "=="):
		if strings.HasSuffix(line, "=") {
			p.heading(strings.Trim(line, "= "), t)
		}
	case strings.IndexByte("0123456789n", line[0]) >= 0 && p.total(line, t):
		// With -q the summary has no rules around it. It starts with a count, or with "no tests ran".
	case t.Nested():
	case strings.HasPrefix(line, "!!") && t.Open():
		p.stopped = strings.Trim(line, "! ")
	case strings.HasPrefix(line, "ImportError while loading conftest "):
		p.section, p.failure = "ERRORS", t.FailOutsideTest("conftest.py")
	case p.section == "FAILURES" || p.section == "ERRORS":
		p.report(line, t)
	case p.section == "short test summary info":
		p.recap(line, t)
	case strings.HasSuffix(line, "%]"):
		readProgress(line, t)
	case strings.HasPrefix(line, "collect") && t.Open():
		if _, list, ok := strings.Cut(line, "collected "); ok {
			n := transcript.Labelled(list, " /")
			p.collected = n["item"] + n["items"] - n["deselected"]
		}
	}
}

func (p *textParser) heading(title string, t *transcript.Counter) {
	switch {
	case title == "test session starts":
		t.Begin()
		if !t.Nested() {
			*p = textParser{}
		}
	case p.total(title, t), t.Nested():
	case title == "FAILURES" || title == "ERRORS" || title == "short test summary info":
		t.Saw(transcript.Totals{})
		p.section, p.failure = title, nil
	case title == "PASSES" || title == "XFAILURES" || title == "XPASSES" || title == "warnings summary":
		p.section, p.failure = title, nil
	}
}

// total reads "1 failed, 2 passed in 0.04s" and reports whether s had that form.
func (p *textParser) total(s string, t *transcript.Counter) bool {
	list, duration, ok := strings.Cut(s, " in ")
	seconds, _, _ := strings.Cut(duration, " ")
	if !ok || !strings.Contains(seconds, ".") || strings.Trim(seconds, "0123456789.") != "s" {
		return false
	}
	n := transcript.Labelled(list, ",")
	errors := n["error"] + n["errors"]
	counts := transcript.Totals{
		Passed: n["passed"] + n["xpassed"], Failed: n["failed"], Skipped: n["skipped"], Todo: n["xfailed"], Errored: errors,
	}
	if counts.Tests()+n["deselected"]+n["warning"]+n["warnings"] == 0 && list != "no tests ran" {
		return false
	}
	if t.Nested() {
		t.End(counts, 0)
		return true
	}
	clean := counts.Failed+errors == 0
	hasTooFew := clean && counts.Tests() < p.collected && p.stopped == ""
	if p.collected > 0 && (counts.Passed > p.collected || hasTooFew) {
		return true // It does not account for the tests collected, so a test printed it.
	}
	if clean && p.stopped != "" {
		t.FailOutsideTest("test session").SetMessage(p.stopped)
	}
	counts.Errors = min(p.broken, errors)
	counts.Errored -= counts.Errors
	t.End(counts, counts.Tests())
	*p = textParser{}
	return true
}

// readProgress reads "a.py ..F [ 60%]", "..F [ 60%]" or "a.py::test PASSED [ 60%]".
func readProgress(line string, t *transcript.Counter) {
	line = strings.TrimRight(line[:max(strings.LastIndexByte(line, '['), 0)], " ")
	marks := line[strings.LastIndexByte(line, ' ')+1:]
	switch marks {
	case "PASSED":
		marks = "."
	case "FAILED", "ERROR":
		marks = marks[:1]
	}
	if counts, rest := dots.Count(marks); marks != "" && rest == "" {
		t.Saw(transcript.Totals{})
		t.Dots(counts)
	}
}

var dots = transcript.Dots{Passed: ".X", Failed: "F", Errored: "E", Skipped: "s", Todo: "x"}

// report reads the tracebacks.
func (p *textParser) report(line string, t *transcript.Counter) {
	switch {
	case line[0] == '_' && strings.HasSuffix(line, "_") && strings.Contains(line, "_ "):
		title := strings.TrimSpace(strings.Trim(line, "_"))
		if file, ok := strings.CutPrefix(title, "ERROR collecting "); ok {
			p.broken++
			p.failure = t.FailOutsideTest(file)
		} else if strings.Trim(title, "_ ") != "" {
			p.failure = t.Fail(strings.TrimPrefix(strings.TrimPrefix(title, "ERROR at setup of "), "ERROR at teardown of "))
		}
	case strings.HasPrefix(line, "--") && strings.Contains(line, " Captured "):
		p.failure = nil
	case strings.HasPrefix(line, "E  "):
		p.failure.SetMessage(transcript.Unindent(line[1:]))
	case line[0] != ' ' && line[0] != '>' && strings.Contains(line, ".py:"):
		p.failure.SetPlace(line)
	}
}

// recap reads the short summary, which gives each failure its full name.
func (p *textParser) recap(line string, t *transcript.Counter) {
	status, rest, _ := strings.Cut(line, " ")
	if status != "FAILED" && status != "ERROR" {
		return
	}
	id, message, _ := strings.Cut(rest, " - ")
	file, test, isTest := strings.Cut(id, "::")
	title := file
	if isTest {
		title = strings.ReplaceAll(test, "::", ".")
	}
	f := t.Claim(title)
	if f == nil {
		if !isTest && p.broken == 0 {
			p.broken++
		}
		f = t.Fail(id)
	}
	f.Name = id
	f.SetMessage(message)
	if f.File == "" {
		f.File = file
	}
}
