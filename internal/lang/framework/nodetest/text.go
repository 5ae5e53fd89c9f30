// Package nodetest reads the text output of node:test. Its hook reports live events.
package nodetest

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

// maxDepth bounds the nesting, and the number of parents, that is remembered.
const maxDepth = 256

type textParser struct {
	totals  map[string]int // the closing summary so far
	failure *transcript.FailedTest

	// The spec and dot reporters.
	groups  []string          // the suites and parent tests that are open
	orphans []string          // failed tests in those
	parents map[string]string // by the name of a failed test
	recap   bool              // in the closing list of failures
	place   string            // where the next failure in it was declared

	// The tap reporter.
	tap      bool
	point    string // a "not ok" whose YAML has not yet said whether it is a suite
	key      string // the YAML block that is open
	isSuite  bool
	declared string
}

// NewTextParser returns a parser for the spec, tap and dot reporters.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	if rest, ok := strings.CutPrefix(line, "ℹ "); ok {
		p.total(rest, t)
		return
	}
	text := transcript.Unindent(line)
	switch {
	case strings.HasPrefix(text, "# Subtest: "):
		p.tap, p.recap, p.failure = true, false, nil
		t.Saw(transcript.Totals{})
	case strings.HasPrefix(line, "# "):
		p.total(line[2:], t)
	case p.tap:
		p.tapLine(text, t)
	case line == "✖ failing tests:" || line == "Failed tests:":
		p.recap, p.failure = true, nil
		t.Relist()
	case p.recap && p.recapLine(line, text, t):
	default:
		p.recap = false
		p.result(line, text, t)
	}
}

// total reads one line of the closing summary, which counts only when it is whole.
func (p *textParser) total(s string, t *transcript.Counter) {
	label, value, _ := strings.Cut(s, " ")
	n, isCount := transcript.Number(value)
	switch label {
	case "tests":
		p.totals = map[string]int{label: n}
	case "suites", "pass", "fail", "cancelled", "skipped", "todo":
		if isCount && p.totals != nil {
			p.totals[label] = n
		}
	case "duration_ms":
		if n := p.totals; len(n) == 7 {
			counts := transcript.Totals{
				Passed: n["pass"], Failed: n["fail"], Errored: n["cancelled"], Skipped: n["skipped"], Todo: n["todo"],
			}
			t.End(counts, n["tests"]+n["suites"])
			p.tap, p.groups, p.orphans = false, nil, nil
		}
		p.totals = nil
	}
}

// splitTitle splits "name (1.2ms) # note".
func splitTitle(s string) (name, note string, timed bool) {
	end := strings.LastIndex(s, "ms)")
	if start := strings.LastIndex(s[:max(end, 0)], " ("); start >= 0 && strings.Contains(s[start:end], ".") {
		return s[:start], s[end+3:], true
	}
	return s, "", false
}

// result reads a line of the spec or dot reporter's progress.
func (p *textParser) result(line, text string, t *transcript.Counter) {
	if line[0] == '.' || line[0] == 'X' {
		if counts, rest := dots.Count(line); rest == "" {
			t.Dots(counts)
			return
		}
	}
	// A test's output that lacks a newline comes before the symbol.
	if text[0] < 0x80 {
		if !strings.HasSuffix(text, "ms)") {
			return
		}
		text = text[max(strings.Index(text, "✔ "), strings.Index(text, "✖ "), 0):]
	}
	symbol, title, _ := strings.Cut(text, " ")
	var counts transcript.Totals
	switch symbol {
	case "✔", "▶":
		counts.Passed = 1
	case "✖":
		counts.Failed = 1
	case "﹣":
		counts.Skipped = 1
	case "⚠":
		counts.Todo = 1
	default:
		return
	}
	name, note, timed := splitTitle(title)
	last := len(p.groups) - 1
	switch {
	case symbol == "▶" && !timed:
		if len(p.groups) < maxDepth {
			p.groups = append(p.groups, name)
		}
	case !timed && !t.Open():
	case last >= 0 && p.groups[last] == name:
		p.groups = p.groups[:last]
		p.adopt(name)
		t.Mark(transcript.Totals{})
	case note != "" && symbol != "﹣":
		t.Mark(transcript.Totals{Todo: 1})
	default:
		t.Mark(counts)
		if symbol == "✖" && timed {
			t.Fail(name)
			if last >= 0 && len(p.orphans) < maxDepth {
				p.orphans = append(p.orphans, name)
			}
		}
	}
}

var dots = transcript.Dots{Passed: ".", Failed: "X"}

// adopt makes a group that just closed the parent of the tests that failed in it.
func (p *textParser) adopt(parent string) {
	if p.parents == nil {
		p.parents = map[string]string{}
	}
	for _, child := range p.orphans {
		if len(p.parents) < maxDepth {
			p.parents[child] = parent
		}
	}
	p.orphans = p.orphans[:0]
}

// recapLine reads the closing list of failures and reports whether the line belongs to it.
func (p *textParser) recapLine(line, text string, t *transcript.Counter) bool {
	if place, ok := strings.CutPrefix(line, "test at "); ok {
		p.place = place
		return true
	}
	title, failed := strings.CutPrefix(line, "✖ ")
	switch {
	case failed || strings.HasPrefix(line, "⚠ "):
		p.failure, p.declared, p.place = nil, p.place, ""
		if name, note, _ := splitTitle(title); failed && note == "" {
			p.failure = t.Fail(name)
		}
	case len(text) == len(line):
		return false
	case p.failure == nil:
	case strings.HasPrefix(text, "at TestContext.test "):
		// Node counts a parent test as failed but not a suite, and only this frame tells them apart.
		if parent, ok := p.parents[p.failure.Name]; ok && !t.Listed(parent) {
			t.Fail(parent).SetMessage("a subtest failed")
		}
	case strings.HasPrefix(text, "'") && p.failure.Message == "":
		// A bare reason, such as a timeout, comes with no stack.
		p.failure.SetMessage(strings.Trim(text, "'"))
		p.failure.SetPlace(p.declared)
	default:
		p.failure.Detail(text)
	}
	return true
}

func (p *textParser) tapLine(text string, t *transcript.Counter) {
	point, failed := strings.CutPrefix(text, "not ")
	if point, ok := strings.CutPrefix(point, "ok "); ok && p.failure == nil {
		_, name, _ := strings.Cut(point, " - ")
		p.point, p.key, p.declared, p.isSuite = "", "", "", false
		switch {
		case strings.Contains(name, " # SKIP"):
			t.Mark(transcript.Totals{Skipped: 1})
		case strings.Contains(name, " # TODO"):
			t.Mark(transcript.Totals{Todo: 1})
		case failed:
			t.Mark(transcript.Totals{Failed: 1})
			p.point = strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace(name)
		default:
			t.Mark(transcript.Totals{Passed: 1})
		}
		return
	}
	if p.point == "" {
		return
	}
	key, value, _ := strings.Cut(text, ": ")
	value = strings.Trim(value, `'"`)
	switch {
	case text == "...":
		p.failure.SetPlace(p.declared)
		p.point, p.failure = "", nil
	case key == "type":
		p.isSuite = value == "suite"
	case key == "location":
		p.declared = value
	case key == "failureType" && p.failure == nil:
		if !p.isSuite || value != "subtestsFailed" {
			p.failure = t.Fail(p.point)
		}
	case value == "|-":
		p.key = key
	case key == "error":
		p.failure.SetMessage(value)
	case p.key == "error":
		p.failure.SetMessage(text)
	case p.key == "stack":
		p.failure.Frame(text)
	}
}
