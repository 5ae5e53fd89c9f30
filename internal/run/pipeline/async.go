package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gsd/internal/plan"
	"gsd/internal/run/journal"
	"gsd/internal/run/store"
	"gsd/internal/runtime/pool"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/home"
	"gsd/internal/sys/proc"
	"gsd/spec"
)

// WorkerCommand is the hidden command of gsd's that calls [Work].
const WorkerCommand = "worker"

// Files of a run that has no result yet.
var (
	pendingFile = filepath.Join(store.PendingFolder, "work.json")
	// lastErrorFile holds why the last worker gave up.
	lastErrorFile = filepath.Join(store.PendingFolder, "trouble.json")
)

// pending is what a worker needs besides the snapshot.
type pending struct {
	Plan       *plan.Plan `json:"Work"`
	Storage    spec.Storage
	Engine     map[string]string // the variables that say which engine and which clusters are meant
	ConfigFile string
}

// dispatch saves a prepared run and leaves it to a worker.
func (p *preparation) dispatch(ctx context.Context) spec.Result {
	work := pending{p.plan, p.storage, pool.LocalSettings(), p.configFile}
	err := errors.Join(p.sources.Save(p.run.Path(store.PendingFolder)), p.run.WriteJSON(pendingFile, work))
	if err == nil {
		p.describe()
		p.run.Async = true
		err = p.run.SaveMeta()
	}
	if err == nil {
		_, err = startWorker(p.run) // it waits for this process to let go of the lock
	}
	if err != nil {
		err = spec.WithHint(fmt.Errorf("hand the run to a worker: %w", err), "run without --async")
		return p.refuse(ctx, spec.LegSnapshot.Fail(err))
	}
	p.run.Unlock()
	var result spec.Result
	p.journal.Read(func(tally *spec.Tally) { result = running(p.run, tally) })
	p.view.End(result)
	return result
}

// running returns the result so far of a run that has not finished.
func running(run *store.Run, tally *spec.Tally) spec.Result {
	result := spec.Result{SchemaVersion: spec.SchemaVersion, Cells: []spec.CellResult{}}
	soFar := tally.Result()
	result.Summary = spec.Summary{
		RunID: run.ID, Outcome: spec.Running, Counted: soFar.Counted, Partial: soFar.Partial, Counts: soFar.Counts,
		DurationMs: time.Since(run.Created).Milliseconds(), Tested: run.Tested, PerOS: soFar.PerOS,
		Top: []spec.TopFailure{}, Artifacts: spec.Artifacts{Dir: run.Dir},
	}
	for _, cell := range tally.Cells() {
		if p := cell.Progress(); !p.Done {
			group := cell.Result().GroupName()
			result.PerOS[group] = spec.CellSummary{Counts: result.PerOS[group].Counts, Outcome: spec.Running}
		}
	}
	return result
}

// startWorker starts a process of its own on a run. The channel is closed if that process ends before this one.
func startWorker(run *store.Run) (<-chan struct{}, error) {
	return proc.StartSelf(filepath.Dir(run.Dir), WorkerCommand, run.ID)
}

// Work continues a run from where it stands until it has a result, unless another process has locked it.
func Work(ctx context.Context, id string) error {
	run, err := store.Find(id)
	if err != nil {
		return err
	}
	if locked, err := run.Lock(time.Second); !locked {
		return err
	}
	s := &session{run: run, view: NopView{}, describe: func() {}}
	defer s.close()
	if run.Finished() {
		return nil
	}
	if err = s.resume(ctx); err != nil {
		return errors.Join(err, run.WriteJSON(lastErrorFile, spec.LegSnapshot.Fail(err)))
	}
	return nil
}

func (s *session) resume(ctx context.Context) (err error) {
	if s.journal, err = journal.Open(s.run, s.view.Event); err != nil {
		return err
	}
	if !s.run.Async {
		// A blocking run's containers went with its client.
		ev := spec.CancelEvent()
		ev.Error.Message = "the gsd process that ran this was killed"
		s.journal.Emit(ev)
		s.finish()
		return nil
	}
	var saved pending
	if err := s.run.ReadJSON(pendingFile, &saved); err != nil {
		return err
	}
	s.plan, s.storage, s.configFile = saved.Plan, saved.Storage, saved.ConfigFile
	planned, err := s.run.Planned()
	if err != nil {
		return err
	}
	s.plan.Plan = planned.Plan
	if s.sources, err = snapshot.Load(s.run.Path(store.PendingFolder)); err != nil {
		return spec.WithHint(fmt.Errorf("the snapshot in %s is damaged: %w", s.run.Dir, err), "run the tests again")
	}
	if s.cacheDir, err = home.Cache(); err != nil {
		return err
	}
	if err := os.Remove(s.run.Path(lastErrorFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Whoever revived the run may have another engine, where its container would seem to be gone.
	for name, value := range saved.Engine {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	s.openPool(context.WithoutCancel(ctx))
	s.connect()
	_, err = s.execute(ctx)
	return err
}
