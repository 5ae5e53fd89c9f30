package pipeline

import (
	"context"
	"errors"
	"time"

	"gsd/internal/home"
	"gsd/internal/store"
	"gsd/spec"
)

const (
	followPoll = 10 * time.Millisecond
	// closePoll takes its place for a tick after a cell's tests, when the result is about to come.
	closePoll = time.Millisecond
	// Limits on the workers that one wait starts: those that give up, and all.
	maxSetbacks = 3
	maxWorkers  = 20
)

// Find opens the run with an id or, given none, the latest of the working tree that folder is in.
func Find(ctx context.Context, id, folder string) (*store.Run, error) {
	if id != "" {
		return store.Find(id)
	}
	root, _, err := Locate(ctx, folder)
	if err != nil {
		return nil, err
	}
	return store.Latest(root)
}

// Wait shows a run from its first event to its result, or until ctx ends. The run goes on either way.
func Wait(ctx context.Context, run *store.Run, view View) spec.Result {
	stale := run.Finished()
	view.Begin(run.ID, run.Targets, run.Cells)
	tally := spec.NewTally(run.Cells, run.Rules)
	err := Follow(ctx, run, func(ev spec.Event) {
		tally.Add(ev)
		view.Event(ev)
	}, func() { view.Tick(tally) })

	var result spec.Result
	if err == nil {
		result, err = run.Result()
	}
	switch {
	case errors.Is(err, context.Canceled):
		ev := spec.CancelEvent()
		ev.Error.Message, ev.Error.Hint = "the wait was interrupted, and the run goes on", "wait again, or stop the run with `gsd cancel`"
		return Unstored(run.ID, ev, view)
	case errors.Is(err, context.DeadlineExceeded):
		result = running(run, tally)
	case err != nil:
		return Unstored(run.ID, spec.Event{Type: spec.EventError, Error: spec.LegCollect.Fail(err)}, view)
	default:
		run.MarkCollected()
		if cacheDir, err := home.Cache(); stale && err == nil {
			result.Tested.ChangedSince = changedSince(context.WithoutCancel(ctx), run, cacheDir)
		}
	}
	view.End(result)
	return result
}

// Follow hands visit a run's events until the run has its result, calling idle
// between looks. Whenever no process is at work on the run, it starts one.
func Follow(ctx context.Context, run *store.Run, visit func(spec.Event), idle func()) error {
	events := run.Events()
	nurse := nurse{run: run}
	var checked, closing time.Time
	see := func(ev spec.Event) {
		if ev.Leg == spec.LegCollect {
			closing = time.Now()
		}
		visit(ev)
	}
	for {
		finished := run.Finished()
		if err := events.Drain(see); err != nil || finished {
			return err
		}
		if time.Since(checked) >= tick {
			checked = time.Now()
			if err := nurse.check(); err != nil {
				return err
			}
			idle()
		}
		pause := followPoll
		if time.Since(closing) < tick {
			pause = closePoll
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Revive starts a worker on a run that has neither a result nor a process at
// work on it, and gives it a moment to find that the run is over.
func Revive(ctx context.Context, run *store.Run) error {
	if run.Finished() || run.Attended() {
		return nil
	}
	ended, err := startWorker(run)
	if err != nil {
		return err
	}
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(3 * tick):
	}
	return nil
}

// nurse keeps a process at work on a run.
type nurse struct {
	run               *store.Run
	worker            <-chan struct{} // of the last one that it started
	workers, setbacks int
}

func (n *nurse) check() (err error) {
	if n.worker != nil {
		select {
		case <-n.worker:
		default:
			return nil
		}
	}
	if n.run.Attended() || n.run.Finished() {
		return nil
	}
	var trouble spec.LegError
	if n.worker != nil && n.run.ReadJSON(troubleFile, &trouble) == nil {
		if n.setbacks++; n.setbacks == maxSetbacks {
			return &trouble
		}
	}
	if n.workers++; n.workers > maxWorkers {
		return spec.WithHint(errors.New("every worker that gsd starts on this run ends without a result"),
			"check that %s can be written from here, and wait again", n.run.Dir)
	}
	n.worker, err = startWorker(n.run)
	return err
}
