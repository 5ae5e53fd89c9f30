package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gsd/images"
	"gsd/reaper"
	"gsd/spec"
)

var (
	// errReaped means that a cell is over, and its kill event is out.
	errReaped = errors.New("reaped from outside")
	// errNeverBegan means that an earlier process's container did not get as far as the tests.
	errNeverBegan = errors.New("the container never began the tests")
)

// setupSlack leaves a watchdog the time to report on a set-up leg that it has ended.
const setupSlack = 2 * reaper.Grace

// cellRun is one cell at work.
type cellRun struct {
	*Executor
	Cell

	bench      Runtime
	store      ImageSource
	info       spec.CellInfo
	setupEnd   time.Time   // when the set-up budget is spent
	setupTimer *time.Timer // ends the set-up, setupSlack after that
	reuseKey   string      // the id of the image that holds the dependencies, if one does
	installed  func()      // if set, called once an install in the test container has succeeded

	chosen    []spec.Service // the services that this attempt starts
	freePorts []int          // those that are not held for dormant services
}

func (c *cellRun) emit(events ...spec.Event) {
	for i := range events {
		events[i].Cell = c.Name
	}
	c.Journal.Emit(events...)
}

func (c *cellRun) note(format string, args ...any) {
	c.emit(spec.Event{Type: spec.EventNote, Text: fmt.Sprintf(format, args...)})
}

// leg times a leg that runs outside the test container.
func (c *cellRun) leg(leg spec.Leg, run func() (cached bool, err error)) error {
	start := time.Now()
	c.emit(spec.Event{Type: spec.EventLegStart, Leg: leg})
	cached, err := run()
	took := time.Since(start).Milliseconds()
	c.emit(spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: took, Cached: cached && err == nil})
	return err
}

// legLog is a writer of a leg's output.
type legLog struct {
	cell *cellRun
	leg  spec.Leg
}

func (l legLog) Write(p []byte) (int, error) {
	l.cell.emit(spec.OutputEvent(l.leg, false, p))
	return len(p), nil
}

// run runs the cell from its beginning. It moves to another bench if one dies
// before the tests begin; tests that have begun are never run again.
func (c *cellRun) run(ctx context.Context) error {
	if c.PlannedFor != c.Recipe.Digest() {
		err := errors.New("gsd was replaced by another version before this run's tests began")
		return spec.LegImage.Fail(spec.WithHint(err, "run the tests again"))
	}
	candidates := slices.Clone(c.Benches)
	for retried := false; ; {
		err := c.attempt(ctx, candidates)
		switch {
		case err == nil || c.testsBegan() || c.bench == nil || ctx.Err() != nil || errors.Is(err, errReaped):
			return err
		case worthRetrying(err) && !retried:
			retried = true
		case len(candidates) > 1 && !c.bench.Reachable(ctx):
			c.note("lost bench %s; %s moves to another", c.bench.Describe().Name, c.Name)
			candidates = slices.DeleteFunc(candidates, func(b spec.Bench) bool { return b.Name == c.bench.Describe().Name })
		default:
			return err
		}
	}
}

func worthRetrying(err error) bool {
	return errors.Is(err, ErrImageGone) || errors.Is(err, ErrCreateAgain)
}

func (c *cellRun) testsBegan() bool {
	leg := c.Journal.Progress(c.Name).Leg
	return leg == spec.LegTest || leg == spec.LegCollect
}

func (c *cellRun) attempt(ctx context.Context, candidates []spec.Bench) error {
	c.bench = nil
	c.info = spec.CellInfo{
		OS: c.Target, ContainerOS: c.Recipe.OS, Framework: c.Plan.Framework, Command: c.Plan.Display,
		Sync: spec.Sync{Files: c.Sources.Files},
	}
	refusal := c.chooseServices()
	c.emit(spec.Event{Type: spec.EventCellStart, Info: new(c.info)})
	if refusal != nil {
		return refusal
	}
	if err := c.leg(spec.LegConnect, func() (bool, error) { return false, c.place(ctx, candidates) }); err != nil {
		return err
	}
	defer c.leave()
	c.info.Bench, c.info.Limits = c.bench.Describe().Name, c.bench.Limits(c.Limits, c.MaxLimits)
	c.setupEnd = time.Now().Add(c.TimeLimits.Setup)
	c.store = c.storeOn(c.bench)

	// In a container the watchdog keeps the budget. This timer keeps it while
	// the cell waits for a stuck engine, or for another run's lock.
	setup, cancel := context.WithCancel(ctx)
	defer cancel()
	c.setupTimer = time.AfterFunc(c.TimeLimits.Setup+setupSlack, cancel)
	box, used, err := c.setUp(setup)
	overran := !c.setupTimer.Stop()
	if err != nil && overran {
		return c.outOfTime(c.Journal.Progress(c.Name).Leg, "bench "+c.bench.Describe().Name+" was not ready")
	}
	if err != nil {
		return err
	}
	for _, task := range c.store.Upkeep(c.cacheUse(used)) {
		c.startTask(ctx, task)
	}
	return c.conclude(ctx, box, 0)
}

// cacheUse says which caches the cell, and the rest of its run, need on the cell's bench.
func (c *cellRun) cacheUse(used []images.Image) CacheUse {
	use := CacheUse{
		Project: c.Project, Async: c.Async, Images: used, Caches: c.Plan.AllCaches(), Repository: c.Recipe.Repository,
	}
	for _, cell := range c.Cells {
		other := &cellRun{Executor: c.Executor, Cell: cell}
		use.AllRefs = append(use.AllRefs, other.imageRefs(c.store)...)
		use.AllCaches = append(use.AllCaches, cell.Plan.AllCaches()...)
	}
	return use
}

// resume takes up the container that an earlier process started.
func (c *cellRun) resume(ctx context.Context, progress spec.Progress) error {
	i := slices.IndexFunc(c.Benches, func(b spec.Bench) bool { return b.Name == progress.Bench })
	if i < 0 {
		return errNeverBegan
	}
	if progress.Exited {
		return nil // its whole log is saved; a sweep removes the container if it is still there
	}
	var err error
	if c.bench, err = c.Pool.Open(c.Benches[i]); err != nil {
		return outOfReachError{err}
	}
	c.info, c.setupEnd = progress.CellInfo, time.Now().Add(c.TimeLimits.Setup)
	return c.conclude(ctx, &container{id: progress.Container, async: true, resumed: true}, progress.Seq)
}
