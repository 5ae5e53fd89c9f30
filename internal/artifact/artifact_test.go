package artifact

import (
	"encoding/xml"
	"strings"
	"testing"

	"gsd/spec"
)

func TestDetail(t *testing.T) {
	got := DetailText(spec.Failure{Problem: spec.Problem{
		Message: "not equal\n+ actual - expected\n its own diff", Expected: "a\nb\nc", Actual: "a\nB\nc", Output: "\x1b[1mhello\n",
		Stack: "Error\n    at x (node_modules/chai/a.js:1:1)\n    at y (test/a.js:2:1)\n    at node:internal/z:3:1",
	}})
	if want := "not equal\n- expected\n+ actual\n a\n-b\n+B\n c\nat y (test/a.js:2:1)\noutput:\nhello"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestMarkdownKeepsTextInItsBlock(t *testing.T) {
	failure := spec.Failure{Name: "`# <img>", Problem: spec.Problem{Message: strings.Repeat("```\n", 100)}}
	md := string(Markdown(spec.Result{}, []spec.Failure{failure}))
	if !strings.Contains(md, "`` `# <img> ``") || strings.Count(md, "\n````") != 2 || strings.Count(md, "\n```\n") > blockLines || !strings.Contains(md, "failures.json") {
		t.Errorf("got\n%s", md)
	}
}

func TestJUnitIsNeverGreenForARunThatDidNotPass(t *testing.T) {
	passed := []spec.TestResult{{Name: "t", Status: spec.StatusPassed}}
	for _, result := range []spec.Result{
		{Summary: spec.Summary{Outcome: spec.InfraError}},
		{Cells: []spec.Cell{{Outcome: spec.Reaped, Reason: spec.Timeout, Kill: &spec.Kill{}, PerTest: passed}}},
		{Cells: []spec.Cell{{Outcome: spec.Failed, Reason: spec.CommandFailed, PerTest: passed}}},
		{Cells: []spec.Cell{{Outcome: spec.Failed, Reason: spec.TestsFailed, PerTest: passed, Failures: []spec.Failure{{Name: "hook"}}}}},
	} {
		data, err := JUnit(result)
		var doc junitSuites
		if err != nil || xml.Unmarshal(data, &doc) != nil || doc.Errors != 1 {
			t.Errorf("got %v from\n%s", err, data)
		}
	}
}

func TestFramesOfGo(t *testing.T) {
	got := Frames("chi.TestSpins(0x1?)\n\ta_test.go:6 +0x1 fp=0x70 sp=0x68 pc=0x61\nmain.main()\n\t_testmain.go:162 +0x9b\n")
	if len(got) != 1 || got[0] != "a_test.go:6" {
		t.Errorf("got %q", got)
	}
}
