package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gsd/executor"
	"gsd/internal/plan"
	"gsd/internal/plan/memory"
	"gsd/internal/run/artifact"
	"gsd/internal/run/attempts"
	"gsd/internal/run/census"
	"gsd/internal/run/history"
	"gsd/internal/run/journal"
	"gsd/internal/run/review"
	"gsd/internal/run/store"
	"gsd/internal/run/upkeep"
	"gsd/internal/run/writeback"
	"gsd/internal/runtime/pool"
	"gsd/internal/source/snapshot"
	"gsd/reaper"
	"gsd/spec"
)

const tick = 100 * time.Millisecond

// session is a process's work on a run that it has locked.
type session struct {
	run        *store.Run
	journal    *journal.Journal
	view       View
	plan       *plan.Plan
	sources    *snapshot.Snapshot
	shell      *executor.Shell
	storage    spec.Storage
	cacheDir   string
	configFile string
	pool       *pool.Pool

	// describe fills in the run's description of its snapshot, which may take a wait for git.
	describe func()
	// treeChanged, once it is set, waits for the latest check of the working tree.
	treeChanged atomic.Pointer[func() bool]
}

// openPool makes the pool of connections to the benches.
func (s *session) openPool(ctx context.Context) {
	s.pool = pool.New(ctx, pool.Options{
		CacheDir: s.cacheDir, CacheLimit: s.storage.CacheLimit, Policy: upkeep.SweepPolicy(), Swept: s.noteSweep,
	})
}

// noteSweep tells of the overdue containers that a sweep found. Its error is dropped, since the next run sweeps again.
func (s *session) noteSweep(bench string, reaped []reaper.Reaped, _ error) {
	var overdue []string
	for _, r := range reaped {
		if r.Why != reaper.RunIsOver {
			overdue = append(overdue, r.String())
		}
	}
	if len(overdue) > 0 {
		text := fmt.Sprintf("swept bench %s: %s", bench, strings.Join(overdue, "; "))
		s.journal.Emit(spec.Event{Type: spec.EventNote, Text: text})
	}
}

// connect starts to reach and sweep the cells' benches. The journal must be open.
func (s *session) connect() {
	for _, cell := range s.plan.Cells {
		for _, config := range cell.Benches {
			s.pool.Begin(config)
		}
	}
}

// execute runs the cells and stores the result. It fails only if an async run must be taken up again later.
func (s *session) execute(ctx context.Context) (spec.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.run.Cancelled() {
		cancel()
	}
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { upkeep.Prune(s.storage, s.cacheDir, false) })
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() { s.tickUntil(done, cancel) })

	ex := &executor.Executor{
		Plan: s.plan, Sources: s.sources, Pool: s.pool, Shell: s.shell, Emit: s.emit,
		CacheDir: s.cacheDir, FilesDir: s.run.Path(store.FilesFolder),
	}
	if s.plan.Standby > 0 {
		ex.Standbys = upkeep.Standbys()
	}
	defer ex.Close()
	known := memory.Open(s.cacheDir, s.run.Project)
	cells := attempts.Loop{
		Journal: s.journal, Plan: s.plan, Execute: ex.Run, Learn: known.Learn,
		Reviewer: review.New(s.run, s.plan, s.sources),
	}
	err := cells.Run(ctx)
	if err == nil {
		s.triageIfAsked(ctx)
	}
	close(done)
	ticking.Wait()
	if err != nil {
		return spec.Result{}, err
	}

	if s.treeChanged.Load() == nil {
		s.checkTree()
	}
	result := s.finish()
	if !s.run.Auxiliary() {
		known.LearnFromResult(result)
	}
	if result.Outcome != spec.InfraError && !s.run.Auxiliary() {
		// A history that cannot be read was noted when the run was planned.
		_ = history.Record(context.WithoutCancel(ctx), s.run.Project, s.run.Selection, s.run.Conditions, result)
	}
	left := upkeep.Requests{Removals: ex.Removals()}
	if result.Outcome != spec.InfraError && ctx.Err() == nil {
		left.Standbys, left.Layers = ex.StandbyRequests(), ex.LayerRequests()
	}
	upkeep.Leave(s.cacheDir, s.run, left)
	return result, nil
}

// emit passes the executor's events on. It has the working tree checked during the last cell's collect leg.
func (s *session) emit(events ...spec.Event) {
	s.journal.Emit(events...)
	startsCollecting := func(ev spec.Event) bool { return ev.Type == spec.EventLegStart && ev.Leg == spec.LegCollect }
	if !slices.ContainsFunc(events, startsCollecting) {
		return
	}
	s.journal.Read(func(tally *spec.Tally) {
		isTesting := func(cell *spec.CellTally) bool {
			p := cell.Progress()
			return !p.Done && p.Leg != spec.LegCollect
		}
		if !slices.ContainsFunc(tally.Cells(), isTesting) {
			s.checkTree()
		}
	})
}

// checkTree starts to find out whether the working tree has changed since the snapshot.
func (s *session) checkTree() {
	changed := sync.OnceValue(func() bool {
		s.describe()
		return s.run.TreeChanged(context.Background())
	})
	s.treeChanged.Store(&changed)
	go changed()
}

// finish judges the run, stores its artifacts and ends the view. A store that
// fails loses the artifacts, not the result.
func (s *session) finish() spec.Result {
	s.describe()
	changed := s.treeChanged.Load()
	changedSince := changed != nil && (*changed)()
	result := s.journal.Result()
	result.Files = writeback.AtFinish(s.run, result, s.journal.Emit)
	saveErr := s.journal.Close()

	result.RunID = s.run.ID
	result.Tested = s.run.Tested
	result.Tested.ChangedSince = changedSince
	result.Artifacts = s.run.Artifacts()
	result.DurationMs = time.Since(s.run.Created).Milliseconds()
	if s.plan != nil && !result.Partial && !s.run.Auxiliary() && result.Total > 0 {
		result.SinceLast = census.Update(s.run.CensusPath(), s.run.Tree.Root, s.plan.Branch, result)
	}
	err := errors.Join(saveErr, s.run.SaveMeta(), artifact.Write(result), s.run.Finish(result.Summary))
	if err != nil {
		s.view.Event(spec.Event{Type: spec.EventNote, Text: "not all of this run could be stored: " + err.Error()})
	}
	s.view.End(result)
	return result
}

// tickUntil keeps the view up to date, and calls cancel if `gsd cancel` has been run.
func (s *session) tickUntil(done <-chan struct{}, cancel func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		if s.run.Cancelled() {
			cancel()
		}
		s.journal.Read(s.view.Tick)
	}
}

func (s *session) close() {
	if s.pool != nil {
		s.pool.Close()
	}
	if s.sources != nil {
		_ = s.sources.Close() // only read
	}
	if s.journal != nil {
		_ = s.journal.Close() // finish has reported its error
	}
	if s.run != nil {
		if s.run.Finished() {
			_ = os.RemoveAll(s.run.Path(store.PendingFolder)) // it goes with the run otherwise
		}
		s.run.Unlock()
	}
}
