package review

import (
	"errors"
	"testing"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

func TestWhenAnEnvFileThatStayedBehindMayHaveMattered(t *testing.T) {
	for name, c := range map[string]struct {
		file   string // names the variable
		change func(*Attempt)
		want   bool
	}{
		"a test file":           {"a.test.js", func(*Attempt) {}, true},
		"a source file":         {"lib.js", func(*Attempt) {}, false},
		"that, with a skip":     {"lib.js", func(a *Attempt) { a.Result.Skipped = 1 }, true},
		"that, with a failure":  {"lib.js", func(a *Attempt) { a.Result.Outcome = spec.Failed }, true},
		"another language":      {"test_a.py", func(*Attempt) {}, false},
		"another suite":         {"a.test.js", func(a *Attempt) { a.Cell.Suite.Dir = "web" }, false},
		"a file that never ran": {"a.test.js", func(a *Attempt) { a.Cell.Select.Add("b.test.js", "") }, false},
		"a variable that is given": {"a.test.js", func(a *Attempt) {
			a.Cell.Steps.Test.Env = []toolchain.Var{{Name: "KEY"}}
		}, false},
	} {
		search := func(wanted bool) func() (map[string][]string, error) {
			if !wanted {
				return func() (map[string][]string, error) { return nil, nil }
			}
			return func() (map[string][]string, error) { return map[string][]string{c.file: {"KEY"}}, nil }
		}
		l := leftBehind{map[string]string{"KEY": ".env"}, true, search(mayHoldTests(c.file)), search(true)}
		a := Attempt{Result: spec.CellResult{Outcome: spec.Passed}}
		a.Cell.Suite = spec.Suite{Dir: ".", Toolchain: "node"}
		c.change(&a)
		if _, got := l.wantedBy(a); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestASearchThatFailsIsNoPass(t *testing.T) {
	broken := func() (map[string][]string, error) { return nil, errors.New("damaged") }
	l := leftBehind{map[string]string{"KEY": ".env"}, true, broken, broken}
	if _, wanted := l.wantedBy(Attempt{Result: spec.CellResult{Outcome: spec.Passed}}); !wanted {
		t.Error("the run may pass")
	}
}
