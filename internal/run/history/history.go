// Package history remembers, for each project and in bounded space, how long
// its tests take and which of them misbehave.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"gsd/internal/sys/home"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

const version = 1

// Bounds on what is remembered. The least recently seen goes first.
const (
	maxTimings      = 200
	maxDurations    = 9
	maxObservations = 30
	maxFailed       = 200
	maxTests        = 100 // in each list of Stats
	maxName         = 300
)

// History is one project's.
type History struct {
	Version int `json:"version"`
	Stats
	AllTimings   []timingsEntry `json:"paces"`
	Observations []observation  `json:"sightings"`
}

// Stats lists the tests that need attention.
type Stats struct {
	Runs    int    `json:"runs"`
	Runaway []Test `json:"runaway"` // tripped the reaper
	Leaking []Test `json:"leaking"` // files, with what they leaked as the name
	Flaky   []Test `json:"flaky"`   // changed their result on an unchanged snapshot
	Slowest []Test `json:"slowest"`
	// Native lists the test commands that the agents' hook left on the workstation, with the reason as the name.
	Native []Test `json:"native"`
}

// Test is one entry in a list.
type Test struct {
	File       string    `json:"file"`
	Name       string    `json:"name"`
	Count      int       `json:"count"`
	DurationMs float64   `json:"duration_ms,omitempty"` // in its last run
	LastSeen   time.Time `json:"last_seen"`
}

type timingsEntry struct {
	Key string `json:"key"`
	spec.Timings
}

// observation is what one cell found in one snapshot.
type observation struct {
	Key       string   `json:"key"` // the snapshot, the cell and the conditions
	Selection string   `json:"selection"`
	Failed    []string `json:"failed"`
	Whole     bool     `json:"whole"` // every selected test ran, and Failed lists all that failed
}

func fileOf(state, project string) string { return filepath.Join(state, "history", project+".json") }

// Load reads a project's history, which is empty before its first run.
func Load(project string) (*History, error) {
	h := &History{Version: version, Stats: Stats{
		Runaway: []Test{}, Leaking: []Test{}, Flaky: []Test{}, Slowest: []Test{}, Native: []Test{},
	}}
	for _, state := range home.StateDirs() {
		name := fileOf(state, project)
		err := home.ReadJSON(name, h)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return &History{}, spec.WithHint(fmt.Errorf("%s is damaged: %w", name, err), "delete it; the history starts again")
		}
		if h.Version > version {
			err := fmt.Errorf("%s has format %d, and this gsd reads up to %d", name, h.Version, version)
			return &History{}, spec.WithHint(err, "upgrade gsd")
		}
		break
	}
	return h, nil
}

// Timings returns what is known of a selection in a cell.
func (h *History) Timings(selection, cell string) spec.Timings {
	key := home.Key(selection, cell)
	for _, entry := range h.AllTimings {
		if entry.Key == key {
			return entry.Timings
		}
	}
	return spec.Timings{}
}

// Record adds a finished run to a project's history.
func Record(ctx context.Context, project, selection, conditions string, result spec.Result) error {
	return update(ctx, project, func(h *History) { h.add(selection, conditions, result, time.Now().UTC()) })
}

// RecordNative counts a test command that the agents' hook left on the workstation.
func RecordNative(ctx context.Context, project, command, why string) error {
	return update(ctx, project, func(h *History) { h.Native = countTest(h.Native, command, why, time.Now().UTC()) })
}

// update changes a project's history. One that cannot be read is left as it is.
func update(ctx context.Context, project string, change func(*History)) error {
	state, err := home.State()
	if err != nil {
		return err
	}
	unlock, err := home.Lock(ctx, state, "history", project, nil)
	if err != nil {
		return err
	}
	defer unlock()
	h, err := Load(project)
	if err != nil {
		return err
	}
	change(h)
	return home.WriteJSON(fileOf(state, project), h)
}

func (h *History) add(selection, conditions string, result spec.Result, now time.Time) {
	h.Runs++
	for _, cell := range result.Joined() {
		if cell.Shard == 0 { // a shard's time says nothing of the suite's
			h.addTimings(selection, cell)
		}
		if cell.Kill != nil && cell.Kill.LastActiveTest != nil {
			h.Runaway = countTest(h.Runaway, cell.Kill.LastActiveTest.File, cell.Kill.LastActiveTest.Name, now)
		}
		for _, leak := range cell.Leaks {
			h.Leaking = countTest(h.Leaking, leak.File, leak.What(), now)
		}
		key := home.Key(result.Tested.Digest, cell.GroupName(), cell.ImageID, conditions)
		for _, test := range h.flips(key, selection, cell) {
			h.Flaky = countTest(h.Flaky, test.File, test.Name, now)
		}
		h.addDurations(cell.PerTest, now)
	}
}

func (h *History) addTimings(selection string, cell spec.CellResult) {
	p := timingsEntry{home.Key(selection, cell.GroupName()), h.Timings(selection, cell.GroupName())}
	i := slices.IndexFunc(cell.Legs, func(l spec.LegTime) bool { return l.Name == spec.LegTest })
	switch {
	case cell.Outcome == spec.Passed && i >= 0:
		p.Tests = cell.Total
		p.PassedMs = prepend(p.PassedMs, cell.Legs[i].DurationMs, maxDurations)
		// The limit stays raised for as long as the median does not cover how slow the tests have become.
		usual := spec.Budget{}.TimeLimits(spec.Timings{PassedMs: p.PassedMs})
		if usual.Idle.Milliseconds() > p.PassedMs[0] {
			p.Stalls = 0
		}
	case cell.Reason == spec.Stalled && len(p.PassedMs) > 0:
		p.Stalls++
	default:
		return
	}
	others := slices.DeleteFunc(h.AllTimings, func(old timingsEntry) bool { return old.Key == p.Key })
	h.AllTimings = prepend(others, p, maxTimings)
}

// flips returns the tests whose result differs from the last that they had in the same snapshot.
func (h *History) flips(key, selection string, cell spec.CellResult) (flipped []spec.TestResult) {
	now := observation{
		Key: key, Selection: selection, Whole: cell.Outcome == spec.Passed || cell.Reason == spec.TestsFailed,
	}
	var before observation
	if i := slices.IndexFunc(h.Observations, func(s observation) bool { return s.Key == key }); i >= 0 {
		before = h.Observations[i]
	}
	failedNow := map[string]bool{}
	for _, test := range cell.PerTest {
		if test.Status != spec.StatusFailed {
			continue
		}
		id := home.Key(test.File, test.Name)
		failedNow[id] = true
		if len(now.Failed) == maxFailed {
			now.Whole = false
			continue
		}
		now.Failed = append(now.Failed, id)
		if before.Whole && before.Selection == selection && !slices.Contains(before.Failed, id) {
			flipped = append(flipped, test)
		}
	}
	for _, test := range cell.PerTest {
		if len(before.Failed) == 0 || test.Status != spec.StatusPassed {
			continue
		}
		id := home.Key(test.File, test.Name)
		if !failedNow[id] && slices.Contains(before.Failed, id) {
			flipped = append(flipped, test)
		}
	}
	if len(cell.PerTest) > 0 {
		others := slices.DeleteFunc(h.Observations, func(s observation) bool { return s.Key == key })
		h.Observations = prepend(others, now, maxObservations)
	}
	return flipped
}

func (h *History) addDurations(tests []spec.TestResult, now time.Time) {
	type id struct{ file, name string }
	known := map[id]int{}
	for i, test := range h.Slowest {
		known[id{test.File, test.Name}] = i
	}
	tests = slices.SortedFunc(slices.Values(tests), func(a, b spec.TestResult) int {
		return cmp.Compare(b.DurationMs, a.DurationMs)
	})
	for rank, test := range tests {
		name := test.Name
		if len(name) > maxName {
			name = plain.Line(name, maxName)
		}
		if i, ok := known[id{test.File, name}]; ok && test.Status != spec.StatusSkipped {
			h.Slowest[i] = Test{test.File, name, h.Slowest[i].Count + 1, test.DurationMs, now}
		} else if rank < maxTests && test.Status != spec.StatusSkipped {
			known[id{test.File, name}] = len(h.Slowest)
			h.Slowest = append(h.Slowest, Test{test.File, name, 1, test.DurationMs, now})
		}
	}
	const forgetAfter = 30 * 24 * time.Hour // a test that no longer runs
	h.Slowest = slices.DeleteFunc(h.Slowest, func(t Test) bool { return now.Sub(t.LastSeen) > forgetAfter })
	slices.SortStableFunc(h.Slowest, func(a, b Test) int { return cmp.Compare(b.DurationMs, a.DurationMs) })
	h.Slowest = h.Slowest[:min(len(h.Slowest), maxTests)]
}

// countTest counts one more for a test, and moves it to the front of its list.
func countTest(list []Test, file, name string, now time.Time) []Test {
	test := Test{File: plain.Line(file, maxName), Name: plain.Line(name, maxName), Count: 1, LastSeen: now}
	if i := slices.IndexFunc(list, func(t Test) bool { return t.File == test.File && t.Name == test.Name }); i >= 0 {
		test.Count += list[i].Count
		list = slices.Delete(list, i, i+1)
	}
	return prepend(list, test, maxTests)
}

// prepend puts item first in a list of at most limit.
func prepend[T any](list []T, item T, limit int) []T {
	return append([]T{item}, list[:min(len(list), limit-1)]...)
}
