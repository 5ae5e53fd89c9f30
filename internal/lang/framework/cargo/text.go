package cargo

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

type textParser struct {
	expected int // the tests that the running binary announced
	// captured says that the lines are the captured output of failed tests.
	captured bool
	failure  *transcript.FailedTest
	// compileError is the compiler's first since the last run.
	compileError transcript.FailedTest
}

// NewTextParser returns a parser for cargo test's pretty and terse formats.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	switch {
	case strings.HasPrefix(line, "running ") && !p.captured:
		n := transcript.Labelled(line[len("running "):], ",")
		if _, many := n["tests"]; !many && n["test"] != 1 {
			return
		}
		t.Begin()
		if !t.Nested() {
			*p = textParser{expected: n["test"] + n["tests"]}
		}
	case strings.HasPrefix(line, "test result: "):
		p.total(line, t)
	case t.Open():
		p.running(line, t)
	case strings.HasPrefix(line, "error: could not compile `"):
		p.compileError.Name, _, _ = strings.Cut(line[len("error: could not compile `"):], "`")
		*t.FailOutsideTest(p.compileError.Name) = p.compileError
		p.compileError = transcript.FailedTest{}
	case strings.HasPrefix(line, "error[") || strings.HasPrefix(line, "error: "):
		p.compileError.SetMessage(line)
	case p.compileError.Message != "":
		if place, ok := strings.CutPrefix(transcript.Unindent(line), "--> "); ok {
			p.compileError.SetPlace(place)
		}
	}
}

// total reads "test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.01s".
func (p *textParser) total(line string, t *transcript.Counter) {
	_, list, _ := strings.Cut(line, ". ")
	list, _, _ = strings.Cut(list, "; finished in")
	n := transcript.Labelled(list, ";")
	if _, whole := n["filtered out"]; !whole {
		return
	}
	counts := transcript.Totals{Passed: n["passed"] + n["measured"], Failed: n["failed"], Skipped: n["ignored"]}
	hidesFailure := p.captured && counts.Failed == 0
	if t.Open() && !t.Nested() && (counts.Tests() != p.expected || hidesFailure) {
		return // a test printed it
	}
	t.End(counts, counts.Tests())
	if !t.Open() {
		p.captured, p.failure = false, nil
	}
}

func (p *textParser) running(line string, t *transcript.Counter) {
	switch {
	case strings.HasPrefix(line, "error: test failed"):
		// Cargo says so after a binary's summary, unless the binary died.
		t.FailOutsideTest("test binary").SetMessage(line)
		t.Finish()
		p.captured, p.failure = false, nil
	case strings.HasPrefix(line, "---- ") && strings.HasSuffix(line[len("---- "):], " stdout ----"):
		name := line[len("---- ") : len(line)-len(" stdout ----")]
		p.captured = true
		p.failure = t.Claim(name)
		if p.failure == nil {
			p.failure = t.Fail(name)
		}
	case p.captured:
		p.output(line)
	case strings.HasPrefix(line, "test "):
		name, result, _ := strings.Cut(line[len("test "):], " ... ")
		switch {
		case result == "ok":
			t.Dots(transcript.Totals{Passed: 1})
		case strings.HasPrefix(result, "ignored"):
			t.Dots(transcript.Totals{Skipped: 1})
		case result == "FAILED":
			t.Dots(transcript.Totals{Failed: 1})
			t.Fail(strings.TrimSuffix(name, " - should panic"))
		}
	}
}

// output looks for the panic, or the returned error, in a failed test's output.
func (p *textParser) output(line string) {
	if p.failure == nil {
		return
	}
	_, place, panicked := strings.Cut(line, " panicked at ")
	isError := strings.HasPrefix(line, "Error: ") || strings.HasPrefix(line, "note: test did not panic")
	if panicked && strings.HasPrefix(line, "thread '") && p.failure.Line == 0 {
		p.failure.SetPlace(place)
		p.failure.Message = ""
	} else if p.failure.Line > 0 || isError {
		p.failure.SetMessage(line)
	}
}
