package main

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/reaper/watchdog/shim"
)

// test is one that has started. Its ID is Go's name for it.
type test struct {
	shim.Test
	parent      *test
	since       time.Time
	paused      bool
	children    int // that have not ended
	childFailed bool
	inner       bool        // another test runs it for its own ends, so it is not reported
	doubtful    []shim.Test // failed subtests; if this test passes, they were meant to fail

	log    shim.Text // from t.Log and the like
	output shim.Text // the log, and all else that was printed while it ran
	held   []byte    // by the printer
}

// binary follows the output of one package's test binary.
type binary struct {
	runner *shim.Runner
	pkg    *pkg
	print  *printer

	running map[string]*test
	current *test
	inLog   bool   // the last line was of a test's log
	bench   string // the benchmark that was just announced

	// A panic, or an example's output, comes after the line that says that the
	// test failed. So failures wait here to see what follows them.
	failing []*test
	after   shim.Text // what has been printed outside any test, since the last one ended
	crash   shim.Text // from the first line that looks like the start of a panic or a fatal error

	started, failed, finished bool

	pid        int
	finishedAt time.Time // zero once the binary has been reported to linger
}

func newBinary(runner *shim.Runner, pkg *pkg, printer *printer) *binary {
	return &binary{runner: runner, pkg: pkg, print: printer, running: map[string]*test{}}
}

func (b *binary) line(line string) {
	b.print.raw(line)
	text, frame, framed := strings.Cut(line, marker)
	if text != "" {
		b.text(text)
	}
	if framed && !b.frame(frame) {
		b.text(frame)
	}
}

// frame reads a marked line, and reports whether it was one of the testing package's.
func (b *binary) frame(line string) bool {
	b.inLog = false
	fields := strings.Fields(line)
	if line == "PASS\n" || line == "FAIL\n" {
		b.resume()
		b.finished, b.finishedAt = true, time.Now()
		b.current = nil
		b.print.plain(line)
		return true
	}
	if len(fields) < 2 {
		return false
	}
	verb, name := fields[0]+" "+fields[1], ""
	if len(fields) > 2 {
		name = fields[2]
	}
	t := b.running[name]
	switch {
	case verb == "=== NAME":
		b.resume()
		b.current = t
	case verb == "=== RUN":
		b.resume()
		if strings.HasPrefix(name, "Benchmark") { // which is no test, and gets no result
			b.bench = name
			break
		}
		b.start(name)
		b.print.status(name, line)
	case t == nil:
		return false
	case fields[0] == "===":
		b.resume()
		b.current, t.paused = t, verb == "=== PAUSE"
		b.print.status(name, line)
	case verb == "--- PASS:":
		b.end(t, shim.Passed, line)
	case verb == "--- SKIP:":
		b.end(t, shim.Skipped, line)
	case verb == "--- FAIL:":
		b.end(t, shim.Failed, line)
	default:
		return false
	}
	return true
}

func (b *binary) text(line string) {
	if b.bench != "" && line == b.bench+"\n" {
		b.print.status(b.bench, line)
		return
	}
	if b.current != nil && strings.HasPrefix(line, indent) {
		_, _, _, placed := cutPlace(line[len(indent):])
		continuesEntry := b.inLog && strings.HasPrefix(line, indent+indent)
		b.inLog = placed || continuesEntry
		if b.inLog {
			b.current.log.Add(line)
			b.current.output.Add(line)
			b.print.log(b.current, line)
			return
		}
	}
	b.inLog = false
	b.print.plain(line)
	switch {
	case len(b.crash) > 0, startsCrash(line):
		b.crash.Add(line)
	case strings.HasSuffix(line, "SIGQUIT: quit\n"): // after a line that a test left open
		b.crash.Add("SIGQUIT: quit\n")
	case b.current != nil:
		b.current.output.Add(line)
	default:
		b.after.Add(line)
	}
}

func startsCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") ||
		strings.HasPrefix(line, "SIGQUIT: ")
}

func (b *binary) start(name string) {
	t := &test{Test: shim.Test{ID: name, Name: name}, since: time.Now()}
	// A subtest's own name may hold slashes.
	for i := len(name); i > 0 && t.parent == nil; {
		i = strings.LastIndexByte(name[:i], '/')
		if i > 0 {
			t.parent = b.running[name[:i]]
		}
	}
	if p := t.parent; p != nil {
		p.children++
		t.Name = p.Name + " > " + name[len(p.ID)+1:]
		t.File, t.Line = p.File, p.Line
		t.inner = p.inner
	} else {
		// The package's own tests start only while all the others are paused.
		t.inner = b.pkg.nests && len(b.activeTests()) > 0
		declared := b.pkg.funcs[name]
		t.File, t.Line = cmp.Or(declared.file, b.pkg.first), declared.line
	}
	b.running[name], b.current, b.started = t, t, true
	if !t.inner {
		b.runner.TestStart(t.Test)
	}
}

func (b *binary) end(t *test, status, line string) {
	t.Status, t.DurationMs = status, float64(time.Since(t.since).Microseconds())/1000
	// Go's own figure leaves out the wait of a parallel test, but has only two decimals.
	d, err := time.ParseDuration(strings.Trim(line[strings.LastIndexByte(line, ' ')+1:], "()\n"))
	if err == nil && (d > 0 || t.DurationMs > 5) {
		t.DurationMs = float64(d.Milliseconds())
	}
	b.print.result(t, line, status == shim.Failed)
	delete(b.running, t.ID)
	b.current = nil
	if t.parent != nil {
		t.parent.children--
		t.parent.childFailed = t.parent.childFailed || status == shim.Failed
	}
	if t.inner {
		return
	}
	if status != shim.Failed {
		b.resume()
		// A real subtest's failure would have failed this test. So these ran under testing.RunTests, and were meant to
		// fail. They are not counted.
		for _, inner := range t.doubtful {
			inner.Scope, inner.Status = shim.ScopeSuite, shim.Passed
			inner.Problem, inner.Inherited = nil, false
			b.runner.TestEnd(inner)
		}
		b.runner.TestEnd(t.Test)
		return
	}
	if len(b.failing) > 0 && b.failing[len(b.failing)-1].parent != t {
		b.resume()
	}
	if len(b.failing) == 0 {
		b.after = nil
	}
	b.failing = append(b.failing, t)
}

// resume is called when the binary goes on with its tests. What looked like a crash was then only a test's output.
func (b *binary) resume() {
	if b.current != nil {
		b.current.output.Add(string(b.crash))
	}
	b.crash = nil
	b.reportFailing()
}

// reportFailing reports the failures that wait, unless a crash is being printed.
func (b *binary) reportFailing() {
	if len(b.crash) > 0 {
		return
	}
	for _, t := range b.failing {
		b.explain(t)
		failures := slices.Concat(t.doubtful, []shim.Test{t.Test})
		t.doubtful = nil
		if b.pkg.nests && t.parent != nil {
			t.parent.doubtful = append(t.parent.doubtful, failures...)
			continue
		}
		b.report(failures)
	}
	b.failing = nil
}

func (b *binary) report(failures []shim.Test) {
	for _, failure := range failures {
		b.failed = true
		b.runner.TestEnd(failure)
	}
}

// idle is called while the binary is silent.
func (b *binary) idle() {
	b.reportFailing()
	if !b.finishedAt.IsZero() && time.Since(b.finishedAt) > time.Second {
		b.finishedAt = time.Time{}
		b.runner.Linger(b.pid, shim.Leak{File: b.pkg.funcs["TestMain"].file, Handles: []string{"TestMain"}})
	}
}

// explain gives a failed test its problem, unless a crash has.
func (b *binary) explain(t *test) {
	if t.Problem != nil {
		return
	}
	t.Problem = &shim.Problem{Class: "assertion", Message: "the test failed with no message", Output: string(t.output)}
	if e, isError := b.pkg.firstError(string(t.log)); isError || (e.text != "" && !t.childFailed) {
		t.Problem.File, t.Problem.Line, t.Problem.Message = e.file, e.line, e.text
		if len(entries(string(t.log))) == 1 && len(t.log) == len(t.output) {
			t.Problem.Output = "" // it is the message
		}
	} else if got, ok := strings.CutPrefix(string(b.after), "got:\n"); ok && strings.HasPrefix(t.ID, "Example") {
		got, want, _ := strings.Cut(strings.Replace(got, "\nwant (unordered):\n", "\nwant:\n", 1), "\nwant:\n")
		t.Problem.Message = "the example's output differs"
		t.Problem.Actual, t.Problem.Expected = got, strings.TrimSuffix(want, "\n")
	} else {
		t.Inherited = t.childFailed
	}
}

// exited reports what is left to report of a binary that has ended. How describes its exit.
func (b *binary) exited(success bool, how string) {
	crash := string(b.crash)
	if crash != "" && !success && !b.finished {
		b.blame(crash)
	}
	b.crash = nil
	b.reportFailing()
	for _, t := range b.running {
		b.report(t.doubtful)
	}
	if !success && !b.failed && len(b.running) == 0 {
		// It was init, TestMain, a benchmark or the race detector.
		problem := &shim.Problem{Message: "the test binary failed outside its tests: " + how, Output: string(b.after)}
		if crash != "" {
			problem = crashProblem(crash, string(b.after))
		}
		problem.Class = "setup"
		if b.started {
			problem.Class = "teardown"
		}
		at := cmp.Or(b.pkg.funcs["TestMain"], place{file: b.pkg.first})
		b.runner.TestEnd(shim.Test{
			File: at.file, Line: at.line, Name: "package " + filepath.Base(b.pkg.dir),
			Scope: shim.ScopeSuite, Status: shim.Failed, Problem: problem,
		})
	}
	// TestMain may choose to run nothing. Without one, a binary that exits 0 before its tests was cut short.
	_, hasMain := b.pkg.funcs["TestMain"]
	hadNothingToRun := !b.started && (hasMain || !success)
	if b.finished || hadNothingToRun {
		b.runner.End()
	}
}

// blame gives a crash to the test that it came from.
func (b *binary) blame(crash string) {
	if len(b.failing) == 0 {
		suspects := b.activeTests()
		if len(suspects) == 0 {
			return
		}
		// The first goroutine is the one that crashed.
		_, goroutines, _ := strings.Cut(crash, "\ngoroutine ")
		first, _, _ := strings.Cut(goroutines, "\n\n")
		t := suspects[max(0, slices.IndexFunc(suspects, func(t *test) bool { return runs(first, t) }))]
		t.Status, b.failing = shim.Failed, []*test{t}
	}
	t := b.failing[0]
	t.Problem = crashProblem(crash, string(t.output))
	if strings.HasPrefix(crash, "panic: test timed out") {
		t.Problem.Class, t.Problem.Stack = "timeout", stuckFirst(t.Problem.Stack, t)
	}
}

func crashProblem(crash, output string) *shim.Problem {
	message, stack, found := strings.Cut(crash, "\ngoroutine ")
	if found {
		stack = "goroutine " + stack
	}
	message = strings.NewReplacer(" [recovered, repanicked]", "", " [recovered]", "").Replace(message)
	return &shim.Problem{Class: "throw", Message: strings.TrimSpace(message), Stack: stack, Output: output}
}

// activeTests lists the tests that are at work, longest-running first.
func (b *binary) activeTests() []*test {
	all := slices.SortedFunc(maps.Values(b.running), func(a, b *test) int { return a.since.Compare(b.since) })
	return slices.DeleteFunc(all, func(t *test) bool { return t.paused || t.children > 0 || t.inner })
}

// quitStack returns the goroutines that the binary printed on SIGQUIT, if it did.
func (b *binary) quitStack() string {
	if !strings.HasPrefix(string(b.crash), "SIGQUIT: ") {
		return ""
	}
	suspect := &test{}
	if suspects := b.activeTests(); len(suspects) > 0 {
		suspect = suspects[0]
	}
	return stuckFirst(crashProblem(string(b.crash), "").Stack, suspect)
}

// stuckFirst orders goroutines so that a test's own comes first, and those that only wait for other tests last.
func stuckFirst(stack string, t *test) string {
	rank := func(goroutine string) int {
		switch {
		case strings.Contains(goroutine, "testing.(*T).Run("), strings.Contains(goroutine, "testing.(*T).Parallel("):
			return 3
		case !runs(goroutine, t):
			return 2
		case !strings.Contains(goroutine, "testing.tRunner("):
			return 1
		}
		return 0
	}
	goroutines := strings.Split(stack, "\n\n")
	slices.SortStableFunc(goroutines, func(a, b string) int { return rank(a) - rank(b) })
	return strings.Join(goroutines, "\n\n")
}

// runs reports whether a goroutine is in a test's function, or in a closure of it.
func runs(goroutine string, t *test) bool {
	name, _, _ := strings.Cut(t.ID, "/")
	return strings.Contains(goroutine, "."+name+"(") || strings.Contains(goroutine, "."+name+".")
}
