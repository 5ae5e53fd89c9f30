package pipeline

import (
	"testing"

	"gsd/spec"
)

func TestMissedAFile(t *testing.T) {
	failed := func(message string) spec.CellResult {
		failure := spec.Failure{Problem: spec.Problem{Message: message}}
		return spec.CellResult{Counts: spec.Counts{Passed: 1, Failed: 1}, Failures: []spec.Failure{failure}}
	}
	for name, c := range map[string]struct {
		result spec.CellResult
		output string
		want   bool
	}{
		"a child lacks a module":   {failed("1 != 0"), "Error: Cannot find module './dist/cli.js'", true},
		"a page is not served":     {failed(`got 404 "Not Found"`), "", true},
		"the command cannot start": {spec.CellResult{}, "sh: 1: dist/run: not found", true},
		"there are no tests":       {spec.CellResult{Reason: spec.NoTests}, "", true},
		"another test's name":      {failed("1 != 0"), "ok 1 - says not found", false},
		"a temporary file":         {failed("ENOENT"), "ENOENT: no such file or directory, open '/tmp/a'", false},
		"a hang":                   {spec.CellResult{Kill: &spec.Kill{}}, "user not found", false},
	} {
		if got := missedAFile(c.result, c.output); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
