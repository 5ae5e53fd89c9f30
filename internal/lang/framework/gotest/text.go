package gotest

import (
	"strconv"
	"strings"

	"gsd/internal/evidence/transcript"
)

// maxRunning bounds the tests and packages that are remembered as running.
const maxRunning = 4096

type textParser struct {
	// running holds what is known of each test in case it fails. With -json, keys start with the package.
	running map[string]*transcript.FailedTest
	// packages are those that -json has begun, and whether a test has failed in each.
	packages   map[string]bool
	verbose    bool                   // this package announces its tests
	overflowed bool                   // it has had more tests running than are remembered
	failed     bool                   // a test of this package has failed
	current    *transcript.FailedTest // what output is about
	cause      transcript.FailedTest  // of a package failing outside its tests
	building   bool                   // in the compiler's messages
}

// NewTextParser returns a parser for go test, plain or with -v or -json.
func NewTextParser() transcript.Parser {
	return &textParser{running: map[string]*transcript.FailedTest{}, packages: map[string]bool{}}
}

func (p *textParser) Line(line string, t *transcript.Counter) {
	text := transcript.Unindent(line)
	switch {
	case strings.HasPrefix(line, `{"`):
		p.event(line, t)
	case strings.HasPrefix(line, "=== RUN "):
		p.verbose = true
		t.Saw(transcript.Totals{})
		p.current = p.start(transcript.Unindent(line[len("=== RUN "):]))
	case strings.HasPrefix(line, "=== CONT ") || strings.HasPrefix(line, "=== NAME "):
		p.current = p.running[transcript.Unindent(line[len("=== CONT "):])]
	case strings.HasPrefix(text, "--- "):
		p.result(text, t)
	case strings.HasPrefix(line, "ok  \t"):
		p.passedPackage(line, t)
	case strings.HasPrefix(line, "?   \t") && strings.HasSuffix(line, "[no test files]"):
		if !t.Open() {
			t.Finish()
		}
	case strings.HasPrefix(line, "FAIL\t"):
		if !p.failed || len(p.running) > 0 {
			pkg, _, _ := strings.Cut(strings.ReplaceAll(line[len("FAIL\t"):], "\t", " "), " ")
			p.failPackage(pkg, t)
		}
		p.finish(t)
	case p.verbose && strings.HasSuffix(line, "s)") && strings.Contains(line, "--- "):
		// A test's output that lacks a newline comes before its result.
		p.result(line[strings.LastIndex(line, "--- "):], t)
	default:
		p.output(line, p.current)
	}
}

func (p *textParser) start(key string) *transcript.FailedTest {
	if len(p.running) == maxRunning {
		p.overflowed = true
		return nil
	}
	f := new(transcript.FailedTest)
	p.running[key] = f
	return f
}

// result reads "--- FAIL: TestName (0.00s)".
func (p *textParser) result(text string, t *transcript.Counter) {
	status, rest, _ := strings.Cut(text[len("--- "):], ": ")
	name, _, _ := strings.Cut(rest, " (")
	if len(p.running) > 0 && !p.overflowed && p.running[name] == nil {
		return // No such test was announced, so a test printed it.
	}
	switch status {
	case "FAIL":
		p.failed = true
		p.current = p.end(name, name, transcript.Totals{Failed: 1}, t)
	case "PASS", "SKIP":
		if p.verbose {
			p.current = p.end(name, name, resultOf(status == "PASS"), t)
		}
	}
}

func resultOf(passed bool) transcript.Totals {
	if passed {
		return transcript.Totals{Passed: 1}
	}
	return transcript.Totals{Skipped: 1}
}

// end records a test's result, and returns its failure if it has one.
func (p *textParser) end(key, name string, result transcript.Totals, t *transcript.Counter) *transcript.FailedTest {
	known := p.running[key]
	delete(p.running, key)
	t.Saw(result)
	if result.Failed == 0 {
		return nil
	}
	f := t.Fail(name)
	if known != nil {
		f.File, f.Line, f.Message = known.File, known.Line, known.Message
	}
	return f
}

func (p *textParser) passedPackage(line string, t *transcript.Counter) {
	if len(p.running) > 0 {
		return // a test printed it
	}
	if !p.verbose && !strings.HasSuffix(line, "[no tests to run]") {
		t.UncountedPasses()
	}
	p.finish(t)
}

func (p *textParser) finish(t *transcript.Counter) {
	t.Finish()
	clear(p.running)
	*p = textParser{running: p.running, packages: p.packages}
}

// failPackage records a package that did not build, or died with no test to blame.
func (p *textParser) failPackage(pkg string, t *transcript.Counter) {
	p.cause.Name = pkg
	*t.FailOutsideTest(pkg) = p.cause
	p.cause, p.building = transcript.FailedTest{}, false
}

// output looks for a place and a message in what a test, the compiler or a panic printed.
func (p *textParser) output(line string, test *transcript.FailedTest) {
	switch {
	case strings.HasPrefix(line, "# "):
		p.building = true
	case strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: "):
		p.cause.SetMessage(line)
		if test != nil {
			test.Line, test.Message = 0, line
		}
	case line[0] == '\t':
		if test != nil && strings.Contains(line, ".go:") {
			place, _, _ := strings.Cut(line[1:], " +0x")
			test.SetPlace(place)
		}
	case line[0] == ' ':
		readLogLine(transcript.Unindent(line), test)
	case p.building:
		readLogLine(line, &p.cause)
		p.building = false
	}
}

// readLogLine reads "file.go:12: message".
func readLogLine(text string, f *transcript.FailedTest) {
	if f == nil || f.Message != "" {
		return
	}
	place, message, _ := strings.Cut(text, ": ")
	if f.Line > 0 {
		f.SetMessage(text) // The message began on the line after its place.
	} else if strings.Contains(place, ".go:") && f.SetPlace(place) {
		f.SetMessage(message)
	}
}

// event reads a line of -json. Packages interleave there, so those that overlap make one run.
func (p *textParser) event(line string, t *transcript.Counter) {
	action, line := jsonField(line, `"Action":"`)
	pkg, line := jsonField(line, `"Package":"`)
	if action == "" || (pkg == "" && action != "build-output") {
		return
	}
	var test string
	if strings.HasPrefix(line, `,"Test":"`) {
		test, line = jsonField(line, `"Test":"`)
	}
	switch action {
	case "output", "build-output":
		if output, _ := jsonField(line, `"Output":"`); len(output) > 1 && output[0] != '=' && output[0] != '-' {
			p.output(strings.TrimSuffix(output, "\n"), p.running[pkg+" "+test])
		}
	case "start", "run":
		if _, ok := p.packages[pkg]; !ok && len(p.packages) < maxRunning {
			p.packages[pkg] = false
		}
		t.Saw(transcript.Totals{})
		if test != "" {
			p.start(pkg + " " + test)
		}
	case "pass", "skip", "fail":
		p.eventResult(action, pkg, test, t)
	}
}

func (p *textParser) eventResult(action, pkg, test string, t *transcript.Counter) {
	switch {
	case test == "":
		if action == "fail" && !p.packages[pkg] {
			p.failPackage(pkg, t)
		}
		delete(p.packages, pkg)
		if len(p.packages) == 0 {
			cause := p.cause // The package that it is about may be yet to start.
			p.finish(t)
			p.cause = cause
		}
	case action == "fail":
		if _, ok := p.packages[pkg]; ok {
			p.packages[pkg] = true
		}
		p.end(pkg+" "+test, test, transcript.Totals{Failed: 1}, t)
	default:
		p.end(pkg+" "+test, test, resultOf(action == "pass"), t)
	}
}

// jsonField returns the JSON string after a key, and the rest of the line. It
// is several times as fast as decoding, and go writes its keys in a fixed order.
func jsonField(line, key string) (value, rest string) {
	at := strings.Index(line, key)
	if at < 0 {
		return "", line
	}
	start := at + len(key)
	escaped := false
	for i := start; i < len(line); i++ {
		switch line[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			value = line[start:i]
			if escaped {
				value, _ = strconv.Unquote(line[start-1 : i+1]) // A malformed string reads as empty.
			}
			return value, line[i+1:]
		}
	}
	return "", ""
}
