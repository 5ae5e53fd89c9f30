package pipeline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gsd/internal/run/store"
	"gsd/spec"
)

// newProject returns a Go project, for a user who has no runs and no engine.
func newProject(t *testing.T) string {
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"go.mod": "module a\ngo 1.26", "a_test.go": "package a"} {
		writeFile(t, filepath.Join(root, name), text)
	}
	return root
}

func writeFile(t *testing.T, name, text string) {
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// prepare takes a request as far as its cells. It is async, so that no bench is dialled.
func prepare(t *testing.T, s spec.Spec) *preparation {
	t.Helper()
	p := newPreparation(Request{Spec: s, Async: true}, NopView{})
	t.Cleanup(p.close)
	if err := p.prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p
}

// finishWith ends a prepared run as if its one test had had a status.
func finishWith(p *preparation, status spec.Status) {
	cell, test := p.meta.Cells[0], spec.TestRef{File: "a_test.go", Name: "TestA"}
	p.journal.Emit(
		spec.Event{Type: spec.EventTestEnd, Cell: cell, Test: &spec.Test{TestRef: test, Status: status}},
		spec.Event{Type: spec.EventExit, Cell: cell, Exit: &spec.Exit{Code: new(0)}},
		spec.Event{Type: spec.EventCellEnd, Cell: cell})
	p.finish()
}

func TestARunThatCannotBeginIsStoredAndHidesAnEarlierPass(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx  context.Context
		spec spec.Spec
		want spec.Reason
	}{
		"a bad spec":          {t.Context(), spec.Spec{Repeat: -1}, spec.Usage},
		"a path that is gone": {t.Context(), spec.Spec{TestPathPatterns: []string{"b_test.go"}}, spec.Usage},
		"an unset variable":   {t.Context(), spec.Spec{InheritEnv: []string{"GSD_UNSET"}}, spec.Usage},
		"nothing has failed":  {t.Context(), spec.Spec{Failed: true}, spec.Usage},
		"no engine":           {t.Context(), spec.Spec{}, spec.LegFailed},
		"an interrupt":        {cancelled, spec.Spec{}, spec.Cancelled},
	} {
		root := newProject(t)
		finishWith(prepare(t, spec.Spec{Repo: root}), spec.StatusPassed)
		c.spec.Repo = root
		result := Run(c.ctx, Request{Spec: c.spec}, NopView{})
		latest, err := store.Latest(root)
		if err != nil {
			t.Fatal(err)
		}
		if waited := Wait(t.Context(), latest, NopView{}); result.Reason != c.want || waited.Reason != c.want {
			t.Errorf("%s: the run gives %s, and a wait gives %s: %+v", name, result.Reason, waited.Reason, result.Error)
		}
	}
}

func TestAnInheritedValueReachesTheTestsAndIsNotStored(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	p := prepare(t, spec.Spec{Repo: newProject(t), InheritEnv: []string{"TOKEN"}})
	if env := fmt.Sprint(p.plan.Cells[0].Steps.Test.Env); !strings.Contains(env, "hunter2") {
		t.Errorf("the tests get %s", env)
	}
	finishWith(p, spec.StatusPassed)
	files, _ := filepath.Glob(p.run.Path("*.*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), "hunter2") {
			t.Errorf("%s holds the value", file)
		}
	}
}

func TestFailedRepeatsTheLastRunThatHadTests(t *testing.T) {
	root := newProject(t)
	finishWith(prepare(t, spec.Spec{Repo: root, Env: map[string]string{"MODE": "odd"}}), spec.StatusFailed)
	Run(t.Context(), Request{Spec: spec.Spec{Repo: root, Repeat: -1}}, NopView{})
	p := prepare(t, spec.Spec{Repo: root, Failed: true})
	chosen := p.plan.Units[0].Select.Paths["a_test.go"]
	if !slices.Equal(chosen, []string{"TestA"}) || p.Spec.Env["MODE"] != "odd" || !p.plan.Rules.Partial {
		t.Errorf("it runs %v with %v", chosen, p.Spec.Env)
	}
}

func TestAWaitSaysIfTheTreeHasChangedSince(t *testing.T) {
	root := newProject(t)
	p := prepare(t, spec.Spec{Repo: root})
	finishWith(p, spec.StatusPassed)
	if result := Wait(t.Context(), p.run, NopView{}); result.Outcome != spec.Passed || result.Tested.ChangedSince {
		t.Errorf("before the edit: %s, %+v", result.Outcome, result.Tested)
	}
	writeFile(t, filepath.Join(root, "a_test.go"), "package b")
	if result := Wait(t.Context(), p.run, NopView{}); !result.Tested.ChangedSince {
		t.Errorf("after the edit: %+v", result.Tested)
	}
}

func TestABareWaitMeansTheAsyncRunThatNobodyHasCollected(t *testing.T) {
	root := newProject(t)
	async := prepare(t, spec.Spec{Repo: root})
	finishWith(async, spec.StatusFailed)
	blocking := Run(t.Context(), Request{Spec: spec.Spec{Repo: root, Repeat: -1}}, NopView{})
	for _, want := range []string{async.run.ID, blocking.RunID} {
		run, _, err := FindToWait(t.Context(), root)
		if err != nil || run.ID != want {
			t.Fatalf("got %v, %v; want %s", run, err, want)
		}
		Wait(t.Context(), run, NopView{})
	}
}

func TestARunWhoseClientWasKilledIsNoPass(t *testing.T) {
	p := prepare(t, spec.Spec{Repo: newProject(t)})
	p.close()
	if err := Work(t.Context(), p.run.ID); err != nil {
		t.Fatal(err)
	}
	if result, err := p.run.Result(); err != nil || result.Reason != spec.Cancelled {
		t.Errorf("got %s, %v", result.Reason, err)
	}
}

func TestTheTestsSeeTZOnlyIfTheUserHasSetIt(t *testing.T) {
	root := newProject(t)
	hasTZ := func(s spec.Spec) bool {
		return strings.Contains(fmt.Sprint(prepare(t, s).plan.Cells[0].Steps.Test.Env), "{TZ ")
	}
	t.Setenv("TZ", "Asia/Tokyo")
	if !hasTZ(spec.Spec{Repo: root}) || hasTZ(spec.Spec{Repo: root, Check: true}) {
		t.Error("the user's TZ must reach gsd run, and not the check before a push")
	}
	if err := os.Unsetenv("TZ"); err != nil || hasTZ(spec.Spec{Repo: root}) {
		t.Errorf("the tests see a TZ that the user has not set: %v", err)
	}
}
