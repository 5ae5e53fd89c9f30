// Package memory is the one store of what earlier runs have shown about a project's suites.
// It is a cache: without it a run learns the same again, and gives the same result.
package memory

import (
	"math"
	"path/filepath"
	"time"

	"gsd/internal/sys/home"
	"gsd/spec"
)

const (
	// lessonLife is how long a lesson is trusted. A service that the tests have stopped using is then dropped.
	lessonLife = 7 * 24 * time.Hour
	// leastTimedMs is the least time that a suite's tests must take for their times to matter to a split.
	leastTimedMs = 1000
)

// Project is what is known of each suite of a project, by the suite's name.
type Project map[string]Suite

// Suite is what is known of one suite.
type Suite struct {
	Lessons
	LearnedAt time.Time `json:"learned_at,omitzero"`
	// FileMs holds how long each file's tests took in the last whole run.
	FileMs map[string]float64 `json:"file_ms,omitempty"`
}

// Lessons are what a discarded attempt has shown. With them, a later run needs no such attempt.
type Lessons struct {
	Needs spec.Needs `json:"needs,omitzero"`
	// Unsplit says that the suite's shards did not add up to a whole run.
	Unsplit bool `json:"unsplit,omitempty"`
	// Missed says that the suites around this one do not run its tests.
	Missed bool `json:"missed,omitempty"`
}

// Store is the memory of one project.
type Store struct{ file string }

// Open returns the store of the project that has a key.
func Open(cacheDir, project string) Store {
	return Store{filepath.Join(cacheDir, home.Memory, project)}
}

// Recall returns what is known, less the lessons that are too old.
func (s Store) Recall() Project {
	var saved Project
	_ = home.ReadJSON(s.file, &saved) // what cannot be read is learned again
	known := Project{}
	for name, suite := range saved {
		if time.Since(suite.LearnedAt) > lessonLife {
			suite.Lessons = Lessons{}
		}
		known[name] = suite
	}
	return known
}

func (s Store) update(name string, change func(*Suite)) {
	known := s.Recall()
	suite := known[name]
	change(&suite)
	known[name] = suite
	_ = home.WriteJSON(s.file, known) // without it the next run learns the same
}

// Learn remembers why [spec.Tally.NextAttempts] has started a cell again.
func (s Store) Learn(unit spec.Unit, ev spec.Event) {
	s.update(unit.Suite.Name, func(suite *Suite) {
		suite.LearnedAt = time.Now()
		switch ev.Type {
		case spec.EventRetry:
			suite.Needs.Services = ev.Retry.Needs.ServicesWith(suite.Needs)
			suite.Needs.Build = suite.Needs.Build || ev.Retry.Needs.Build
		case spec.EventUnsplit:
			suite.Unsplit = true
		case spec.EventMissed:
			suite.Missed = suite.Missed || unit.Select.IsWhole()
		case spec.EventCovered:
			suite.Missed = false
		}
	})
}

// LearnFromResult keeps what a finished run has shown.
func (s Store) LearnFromResult(result spec.Result) {
	for _, cell := range result.Cells {
		if cell.Error != nil && cell.Error.Leg == spec.LegServices {
			// The tests may no longer want the service that failed.
			s.update(cell.Suite, func(suite *Suite) { suite.Needs = spec.Needs{} })
		}
		if cell.Shard > 0 && cell.Reason == spec.CommandFailed {
			// The step that failed may need the whole suite.
			s.update(cell.Suite, func(suite *Suite) { suite.Unsplit, suite.LearnedAt = true, time.Now() })
		}
	}
	for _, cell := range result.Joined() {
		if !result.Partial && (cell.Outcome == spec.Passed || cell.Reason == spec.TestsFailed) {
			s.learnTimes(cell)
		}
	}
}

func (s Store) learnTimes(cell spec.CellResult) {
	fileMs, totalMs := map[string]float64{}, 0.0
	for _, test := range cell.PerTest {
		fileMs[test.File] += test.DurationMs
		totalMs += test.DurationMs
	}
	for file, ms := range fileMs {
		fileMs[file] = math.Round(ms)
	}
	if totalMs >= leastTimedMs {
		s.update(cell.Suite, func(suite *Suite) { suite.FileMs = fileMs })
	}
}
