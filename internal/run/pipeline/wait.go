package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"gsd/internal/plan/project"
	"gsd/internal/run/store"
	"gsd/spec"
)

const (
	followPoll = 10 * time.Millisecond
	// closePoll replaces followPoll just after a cell's tests, when the result is about to come.
	closePoll = time.Millisecond
	// A wait gives up after this many workers have failed, or this many have been started.
	maxFailures = 3
	maxWorkers  = 20
)

// Find opens the run with an id or, given none, the latest of the working tree that folder is in.
func Find(ctx context.Context, id, folder string) (*store.Run, error) {
	if id != "" {
		return store.Find(id)
	}
	root, _, err := project.Locate(ctx, folder)
	if err != nil {
		return nil, err
	}
	return store.Latest(root)
}

// FindToWait returns the run that a bare `gsd wait` means, and the tree's other uncollected runs.
// That is the latest run. But if the latest was a blocking one, an async run that nobody has waited for comes first.
func FindToWait(ctx context.Context, folder string) (run *store.Run, others []*store.Run, err error) {
	run, err = Find(ctx, "", folder)
	if err != nil {
		return nil, nil, err
	}
	others = store.Uncollected(run.Tree.Root)
	if !run.Async && len(others) > 0 {
		run = others[0]
	}
	return run, slices.DeleteFunc(others, func(other *store.Run) bool { return other.ID == run.ID }), nil
}

// Wait shows a run from its first event to its result, or until ctx ends. The run goes on either way.
func Wait(ctx context.Context, run *store.Run, view View) spec.Result {
	stale := run.Finished()
	view.Begin(run.ID, run.Targets, run.Cells)
	tally, err := run.NewTally()
	if err == nil {
		show := func(ev spec.Event) {
			tally.Add(ev)
			view.Event(ev)
		}
		err = Follow(ctx, run, show, func() { view.Tick(tally) })
	}

	var result spec.Result
	if err == nil {
		result, err = run.Result()
	}
	switch {
	case errors.Is(err, context.Canceled):
		ev := spec.CancelEvent()
		ev.Error.Message = "the wait was interrupted, and the run goes on"
		ev.Error.Hint = "wait again, or stop the run with `gsd cancel`"
		return Unstored(run.ID, ev, view)
	case errors.Is(err, context.DeadlineExceeded):
		result = running(run, tally)
	case err != nil:
		return Unstored(run.ID, spec.Event{Type: spec.EventError, Error: spec.LegCollect.Fail(err)}, view)
	default:
		run.MarkCollected()
		if stale {
			result.Tested.ChangedSince = run.TreeChanged(context.WithoutCancel(ctx))
		}
	}
	view.End(result)
	return result
}

// Follow hands visit a run's events until the run has its result, and calls idle
// between polls. Whenever no process is at work on the run, it starts one.
func Follow(ctx context.Context, run *store.Run, visit func(spec.Event), idle func()) error {
	events := run.Events()
	workers := supervisor{run: run}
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
			if err := workers.check(); err != nil {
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
	if run.Finished() || run.IsLocked() {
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

// supervisor keeps a process at work on a run.
type supervisor struct {
	run               *store.Run
	worker            <-chan struct{} // of the last one that it started
	workers, failures int
}

func (s *supervisor) check() (err error) {
	if s.worker != nil {
		select {
		case <-s.worker:
		default:
			return nil
		}
	}
	if s.run.IsLocked() || s.run.Finished() {
		return nil
	}
	var lastError spec.LegError
	if s.worker != nil && s.run.ReadJSON(lastErrorFile, &lastError) == nil {
		s.failures++
		if s.failures == maxFailures {
			return &lastError
		}
	}
	s.workers++
	if s.workers > maxWorkers {
		return spec.WithHint(errors.New("every worker that gsd starts on this run ends without a result"),
			"check that %s can be written from here, and wait again", s.run.Dir)
	}
	s.worker, err = startWorker(s.run)
	return err
}
