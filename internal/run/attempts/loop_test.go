package attempts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gsd/internal/plan"
	"gsd/internal/run/journal"
	"gsd/internal/run/review"
	"gsd/internal/run/store"
	"gsd/internal/source/snapshot"
	"gsd/spec"
)

// fixture is a stored run whose attempts play back what script returns.
type fixture struct {
	Loop
	script func(plan.Cell) ([]spec.Event, error)

	mu      sync.Mutex
	started []string
	learned []spec.EventType
}

func newFixture(t *testing.T, units ...spec.Unit) *fixture {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	planned := &plan.Plan{Plan: spec.Plan{Units: units}}
	for _, unit := range units {
		limits := spec.TimeLimits{Test: time.Minute, Reason: spec.Timeout}
		planned.Cells = append(planned.Cells, plan.Cell{Unit: unit, TimeLimits: limits})
	}
	run, err := store.Create(store.Meta{ID: "run"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(run.Unlock)
	saveErr := run.SavePlan(store.Planned{Plan: planned.Plan})
	events, err := journal.Open(run, func(spec.Event) {})
	if err := errors.Join(saveErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = events.Close() })

	f := &fixture{}
	f.Loop = Loop{
		Plan: planned, Journal: events, Execute: f.execute, Reviewer: review.New(run, planned, &snapshot.Snapshot{}),
		Learn: func(_ spec.Unit, ev spec.Event) { f.learned = append(f.learned, ev.Type) },
	}
	return f
}

func (f *fixture) execute(_ context.Context, cell plan.Cell, _ spec.Progress) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.started = append(f.started, cell.Name)
	events, err := f.script(cell)
	for _, ev := range events {
		ev.Cell = cell.Name
		f.Journal.Emit(ev)
	}
	return err
}

func (f *fixture) run(t *testing.T) spec.Result {
	if err := f.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return f.Journal.Result()
}

// ran returns the events of an attempt that has run one test, and has wanted some services.
func ran(file string, status spec.Status, wanted ...string) []spec.Event {
	return []spec.Event{
		{Type: spec.EventTestEnd, Test: &spec.Test{TestRef: spec.TestRef{File: file, Name: "t"}, Status: status}},
		{Type: spec.EventExit, Exit: &spec.Exit{Code: new(0), Wanted: wanted}},
	}
}

func TestACellStartsAgainWithWhatItLackedAndOnlyThatAttemptCounts(t *testing.T) {
	f := newFixture(t, spec.Unit{Name: "a"})
	f.script = func(cell plan.Cell) ([]spec.Event, error) {
		if slices.Contains(cell.Needs.Services, "db") {
			return ran("a.js", spec.StatusPassed), nil
		}
		return ran("a.js", spec.StatusFailed, "db"), nil
	}
	result := f.run(t)
	if result.Outcome != spec.Passed || result.Total != 1 || len(result.Attempts) != 1 {
		t.Fatalf("got %s with %d tests, after %v", result.Outcome, result.Total, result.Attempts)
	}
	if why := result.Attempts[0].Why; !strings.Contains(why, "service db") || !strings.Contains(why, "limit of 1m") {
		t.Errorf("the verdict says: %s", why)
	}
	if !slices.Equal(f.learned, []spec.EventType{spec.EventRetry}) {
		t.Errorf("later runs learn of %v", f.learned)
	}
}

func TestAFailureStopsNoOtherCellAndGetsNoSecondAttempt(t *testing.T) {
	f := newFixture(t, spec.Unit{Name: "failed"}, spec.Unit{Name: "passed"})
	f.script = func(cell plan.Cell) ([]spec.Event, error) { return ran("a.js", spec.Status(cell.Name)), nil }
	if result := f.run(t); result.Outcome != spec.Failed || result.Passed != 1 || len(f.started) != 2 {
		t.Errorf("got %s with %d passed, after starting %v", result.Outcome, result.Passed, f.started)
	}
}

func TestANestedSuiteStartsOnlyIfTheOuterOneMissedIt(t *testing.T) {
	for outerRuns, want := range map[string][]string{"a.js": {"outer", "inner"}, "inner/a.js": {"outer"}} {
		f := newFixture(t, spec.Unit{Name: "outer", Suite: spec.Suite{Name: "outer", Dir: "."}}, spec.Unit{
			Name: "inner", Suite: spec.Suite{Name: "inner", Dir: "inner"},
			Nested: &spec.Nested{Outer: []string{"outer"}, Waits: true, Extensions: []string{".js"}},
		})
		f.script = func(plan.Cell) ([]spec.Event, error) { return ran(outerRuns, spec.StatusPassed), nil }
		if result := f.run(t); result.Outcome != spec.Passed || !slices.Equal(f.started, want) {
			t.Errorf("with %s run: got %s, after starting %v", outerRuns, result.Outcome, f.started)
		}
	}
}

func TestALaterRunTakesUpOnlyTheCellThatWasOutOfReach(t *testing.T) {
	f := newFixture(t, spec.Unit{Name: "far"}, spec.Unit{Name: "near"})
	lost := errors.New("out of reach")
	f.script = func(cell plan.Cell) ([]spec.Event, error) {
		if cell.Name == "far" && lost != nil {
			return nil, lost
		}
		return ran("a.js", spec.StatusPassed), nil
	}
	if err := f.Run(t.Context()); !errors.Is(err, lost) || f.Journal.Result().Outcome == spec.Passed {
		t.Fatalf("got %v and %s", err, f.Journal.Result().Outcome)
	}
	lost, f.started = nil, nil
	if result := f.run(t); result.Outcome != spec.Passed || !slices.Equal(f.started, []string{"far"}) {
		t.Errorf("got %s, after starting %v", result.Outcome, f.started)
	}
}
