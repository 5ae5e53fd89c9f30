package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gsd/images"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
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
	c.emit(spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: time.Since(start).Milliseconds(), Cached: cached && err == nil})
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
		return spec.LegImage.Fail(spec.WithHint(errors.New("gsd was replaced by another version before this run's tests began"), "run the tests again"))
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

	// The watchdog keeps the budget in a container. This keeps it where an engine, or another run's lock, does not give way.
	setup, cancel := context.WithCancel(ctx)
	defer cancel()
	c.setupTimer = time.AfterFunc(c.TimeLimits.Setup+setupSlack, cancel)
	box, used, err := c.setUp(setup)
	if overran := !c.setupTimer.Stop(); err != nil && overran {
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

// setUp starts the test container, and returns it with the images that it stands on.
func (c *cellRun) setUp(ctx context.Context) (*container, []images.Image, error) {
	c.store.LookAhead(ctx, c.imageRefs(c.store)...)
	image, err := c.testerImage(ctx)
	if err != nil {
		return nil, nil, err
	}
	used := []images.Image{image}
	install, caches := c.Plan.Install, c.Plan.Caches
	c.reuseKey = image.ID
	if c.Plan.Deps != nil {
		if image, install, err = c.dependencies(ctx, image); err != nil {
			return nil, nil, err
		}
		if image.ID == used[0].ID { // there is no layer, so the whole install is in the test container
			caches, c.reuseKey = c.Plan.AllCaches(), ""
		} else {
			c.reuseKey = image.ID
		}
		used = append(used, image)
	}
	image, archive, err := c.sources(ctx, image)
	if err != nil {
		return nil, nil, err
	}
	box, err := c.startTests(ctx, image, install, caches, archive)
	return box, append(used, image), err
}

func (c *cellRun) storeOn(b Runtime) ImageSource {
	return b.Images(legLog{c, spec.LegImage}, func(text string) { c.note("%s", text) })
}

func (c *cellRun) testerImage(ctx context.Context) (image images.Image, err error) {
	ctx, cancel := context.WithDeadline(ctx, c.setupEnd)
	defer cancel()
	err = c.leg(spec.LegImage, func() (cached bool, err error) {
		image, cached, err = c.store.Tester(ctx, c.Recipe)
		return cached, err
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = c.outOfTime(spec.LegImage, "the image was not ready")
	}
	c.info.ImageID, c.info.ImageVersion = image.ID, image.Labels[images.LabelVersion]
	c.emit(spec.Event{Type: spec.EventCellInfo, Info: new(c.info)})
	return image, err
}

func (c *cellRun) outOfTime(leg spec.Leg, what string) *spec.LegError {
	return leg.Fail(spec.WithHint(fmt.Errorf("%s within the set-up budget of %s", what, c.TimeLimits.Setup),
		"see in the log what it was waiting for; if it is only slow, raise --setup-timeout"))
}

func (c *cellRun) startTests(ctx context.Context, image images.Image, install []wire.Step, caches []string, archive []*io.SectionReader) (*container, error) {
	install, secrets, err := c.withSecrets(install)
	if err != nil {
		return nil, err
	}
	job := wire.Job{
		Detached: c.Async, Install: install, Build: c.Plan.Build, BuildGuessed: c.Plan.BuildGuessed, Test: &c.Plan.Test,
		TestMs: c.TimeLimits.Test.Milliseconds(), QuietMs: c.TimeLimits.Quiet.Milliseconds(), IdleMs: c.TimeLimits.Idle.Milliseconds(),
		WholeOutput: c.Raw, Redact: secrets, Private: c.Plan.Private,
	}
	if c.Plan.BuildOnDemand {
		job.Build = nil
	}
	if c.Shell != nil {
		job.Shell = &c.Shell.Shell
	}
	if c.Plan.Reusable && !c.NoCache && len(secrets) == 0 {
		job.ReuseKey = c.reuseKey
	}
	job.Selection = selectionOf(c.Unit)
	for _, report := range c.Plan.Reports {
		job.Reports = append(job.Reports, globToRegexp(report.Glob))
	}
	for _, glob := range c.Collect {
		job.Collect = append(job.Collect, globToRegexp(glob))
	}

	sandbox := Sandbox{Image: image, Caches: caches}
	if sandbox.Services, job.Services, err = c.prepareServices(ctx); err != nil {
		return nil, err
	}

	created := func(id string) {
		c.info.Container = id
		c.emit(spec.Event{Type: spec.EventCellInfo, Info: new(c.info)})
	}
	var box *container
	err = c.leg(spec.LegStart, func() (cached bool, err error) {
		if c.usesStandby() {
			c.orderStandby(sandbox, job.Services)
			if box = c.claimStandby(ctx, sandbox, job, archive, created); box != nil {
				return true, nil
			}
		}
		box, err = c.launch(ctx, sandbox, job, archive, created)
		return false, err
	})
	return box, err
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
