package executor

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"gsd/internal/plan"
	"gsd/internal/source/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

var oneCell = spec.Plan{Units: []spec.Unit{{Name: "cell"}}}

func onePass(write func(wire.Record)) {
	write(wire.Record{Kind: wire.KindLegStart, Leg: wire.LegTest})
	write(wire.Record{Kind: wire.KindEvents, Events: []json.RawMessage{
		[]byte(`{"type":"test_end","test":{"name":"a","status":"passed"}}`),
	}})
}

func passes(_ int, _ wire.Job, write func(wire.Record)) {
	onePass(write)
	write(wire.Record{Kind: wire.KindEnd, End: &wire.End{ExitCode: new(0)}})
}

// execute runs one async cell on the benches, going on from what the journal holds.
func execute(t *testing.T, journal *fakeJournal, benches ...*fakeBench) spec.Result {
	t.Helper()
	return executeWith(t, journal, func(*plan.Plan) {}, benches...)
}

// executeWith is execute for a plan that change has altered.
func executeWith(t *testing.T, journal *fakeJournal, change func(*plan.Plan), benches ...*fakeBench) spec.Result {
	t.Helper()
	tree, err := snapshot.List(t.Context(), snapshot.Options{Root: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	sources, err := tree.Capture(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cell := plan.Cell{Unit: oneCell.Units[0], TimeLimits: spec.TimeLimits{Setup: time.Minute, Test: time.Minute}}
	cell.PlannedFor = cell.Recipe.Digest()
	pool := fakeBenches{}
	for _, b := range benches {
		pool[b.name] = b
		cell.Benches = append(cell.Benches, spec.Bench{Name: b.name})
	}
	e := &Executor{
		Plan:    &plan.Plan{Run: plan.Run{RunID: "run", Async: true}, Cells: []plan.Cell{cell}},
		Sources: sources, Pool: pool, Emit: journal.emit, CacheDir: t.TempDir(), FilesDir: t.TempDir(),
	}
	change(e.Plan)
	if err := e.Run(t.Context(), e.Plan.Cells[0], journal.tally.Cell("cell").Progress()); err != nil {
		t.Fatal(err)
	}
	e.Close()
	return journal.tally.Result()
}

func TestALogWithNoEndIsNoPassAndIsNotRunAgain(t *testing.T) {
	cut := &fakeBench{name: "a", play: func(_ int, _ wire.Job, write func(wire.Record)) { onePass(write) }}
	spare := &fakeBench{name: "b", play: passes}
	result := execute(t, newJournal(), cut, spare)
	if result.Reason != spec.ExternalReaper || len(cut.removed) != 1 || len(cut.jobs)+len(spare.jobs) != 1 {
		t.Errorf("got %s after %d and %d jobs, and removed %v", result.Reason, len(cut.jobs), len(spare.jobs), cut.removed)
	}
}

func TestACellLeavesABenchThatDiesBeforeItsTests(t *testing.T) {
	result := execute(t, newJournal(), &fakeBench{name: "a", down: true}, &fakeBench{name: "b", play: passes})
	if result.Outcome != spec.Passed || result.Cells[0].Bench != "b" {
		t.Errorf("got %s on %s", result.Outcome, result.Cells[0].Bench)
	}
}

func TestAnImageThatVanishesIsProvidedOnceMore(t *testing.T) {
	for times, want := range map[int]spec.Outcome{1: spec.Passed, 2: spec.InfraError} {
		b := &fakeBench{name: "a", play: passes, createErrors: slices.Repeat([]error{ErrImageGone}, times)}
		if got := execute(t, newJournal(), b).Outcome; got != want {
			t.Errorf("gone %d times: got %s, want %s", times, got, want)
		}
	}
}

func TestAWorkerMayDieAfterAnyEvent(t *testing.T) {
	first, b := newJournal(), &fakeBench{name: "a", play: passes}
	execute(t, first, b)
	for saved := range first.events {
		next := newJournal()
		next.emit(first.events[:saved]...)
		if result := execute(t, next, b); result.Outcome != spec.Passed || result.Total != 1 {
			t.Errorf("after %d events: got %s with %d tests", saved, result.Outcome, result.Total)
		}
	}
}
