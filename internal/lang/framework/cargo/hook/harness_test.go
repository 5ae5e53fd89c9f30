package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gsd/reaper/watchdog/shim"
)

// In this run a test prints a line that looks like the end of the suite.
const harnessOutput = `{ "type": "suite", "event": "started", "test_count": 3 }
{ "type": "test", "event": "started", "name": "cart::adds" }
{ "type": "suite", "event": "ok", "passed": 9 }
{ "type": "test", "name": "cart::adds", "event": "ok" }
{ "type": "test", "event": "started", "name": "slow" }
{ "type": "test", "name": "slow", "event": "ignored" }
{ "type": "test", "event": "started", "name": "sums" }
{ "type": "test", "name": "sums", "event": "failed", "stdout": "hi\n\nthread 'sums' panicked at /a.rs:3:5:\n` +
	`assertion ` + "`left == right`" + ` failed\n  left: 1\n right: 2\n" }
{ "type": "suite", "event": "failed", "passed": 1, "failed": 1, "ignored": 1, "exec_time": 0.5 }
`

func TestHarness(t *testing.T) {
	var events, text strings.Builder
	h := &harness{
		runner: shim.NewRunner(&events, framework),
		find:   func(string) declared { return declared{} },
		print:  &printer{out: &text},
	}
	for line := range strings.Lines(harnessOutput) {
		h.line(line)
	}
	if h.suites != 1 || h.open != 0 {
		t.Errorf("%d suites began, and %d are open", h.suites, h.open)
	}

	var results []string
	var last shim.Test
	for line := range strings.Lines(events.String()) {
		var event struct{ Test shim.Test }
		if json.Unmarshal([]byte(line), &event) == nil && event.Test.Status != "" {
			last = event.Test
			results = append(results, last.Name+" "+last.Status)
		}
	}
	if want := []string{"cart > adds passed", "slow skipped", "sums failed"}; !slices.Equal(results, want) {
		t.Fatalf("the results are %q, want %q", results, want)
	}
	if p := last.Problem; p.Class != "assertion" || p.Actual != "1" || p.Expected != "2" || p.Output != "hi\n" {
		t.Errorf("the problem is %+v", p)
	}
	for _, want := range []string{
		"running 3 tests\n{ \"type\": \"suite\"", "test cart::adds ... ok\ntest slow ... ignored\ntest sums ... FAILED\n",
		"---- sums stdout ----\nhi\n", "test result: FAILED. 1 passed; 1 failed; 1 ignored;",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &text)
		}
	}
}

func TestBuildLogKeepsTheFirstErrorOfACrate(t *testing.T) {
	const output = "warning: unused\n\n\x1b[31merror[E0425]\x1b[0m: no x\n --> /p/src/lib.rs:7:1\n\nerror: second\n\n" +
		"error: could not compile `cart` (lib)\nerror: could not compile `cart` (lib test)\n"
	var log buildLog
	for line := range strings.Lines(output) {
		log.line(line)
	}
	if len(log.failures) != 1 {
		t.Fatalf("the failures are %+v", log.failures)
	}
	p := log.failures[0].Problem
	if p.File != "/p/src/lib.rs" || p.Line != 7 || strings.Contains(p.Message, "second") {
		t.Errorf("the problem is %+v", p)
	}
}

func TestOnlyChecksAreGates(t *testing.T) {
	for command, want := range map[string]bool{
		"clippy": true, "fmt --check": true, "clippy --fix": false, "fmt": false, "test": false, "": false,
	} {
		if got := isGate(strings.Fields(command)); got != want {
			t.Errorf("cargo %s: got %v", command, got)
		}
	}
}
