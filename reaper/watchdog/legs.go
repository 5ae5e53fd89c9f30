//go:build linux || windows

package watchdog

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/reaper/watchdog/collect"
	"gsd/reaper/watchdog/docker"
	"gsd/reaper/watchdog/layer"
	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/services"
	"gsd/reaper/watchdog/steps"
	"gsd/reaper/watchdog/testleg"
	"gsd/reaper/watchdog/wire"
)

// jobRun takes a job through its legs. Each leg's own package does the work.
type jobRun struct {
	job      wire.Job
	log      *logbook.Log
	runner   *procs.Runner
	services *services.Set
	docker   *docker.API
	steps    *steps.Legs
	tests    *testleg.Leg
	started  time.Time

	standby   *services.Standby  // nil unless the container was started before its job
	layer     *layer.Layer       // nil unless the watchdog itself must pack the job's changes
	collector *collect.Collector // set when the tests begin
	cached    bool               // earlier results have served for the current leg
	end       wire.End
}

func newJobRun(job wire.Job, log *logbook.Log, supervisor *procs.Supervisor, standby *services.Standby) *jobRun {
	w := &jobRun{job: job, log: log, standby: standby, services: services.New(log, job.Services)}
	if standby != nil {
		w.services = standby.Set
	}
	w.runner = &procs.Runner{Supervisor: supervisor, Disk: procs.NewDiskGuard(procs.FreeDisk)}
	w.steps = steps.New(job, log, w.runner, w.services)
	w.tests = &testleg.Leg{
		Job: job, Log: log, Runner: w.runner, Input: make(chan wire.Input, testleg.MaxQueuedInput),
	}
	return w
}

// run goes through the legs. Once it has read the sources from in, it calls synced in a goroutine.
func (w *jobRun) run(ctx context.Context, in io.Reader, synced func()) wire.End {
	work, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		<-w.services.Trouble
		giveUp()
	}()
	w.docker = &docker.API{Log: w.log, Bound: w.services.Bound, GiveUp: giveUp}
	setup, cancel := context.WithTimeout(work, wire.Millis(w.job.SetupMs))
	defer cancel()

	w.leg(wire.LegSync, true, func() error { return w.sync(in, synced) })
	w.stepsLeg(setup, wire.LegInstall, w.job.Install)
	w.leg(wire.LegServices, len(w.job.Services) > 0, func() error { return w.services.Await(setup) })
	w.stepsLeg(setup, wire.LegBuild, w.job.Build)
	w.stepsLeg(setup, wire.LegSetup, w.job.Setup)
	w.leg(wire.LegTest, w.job.Test != nil, func() error { return w.test(work) })
	w.leg(wire.LegSync, w.job.Layer, w.finishLayer)
	startsAgain := w.services.Troubled() || w.end.NeededBuild
	if startsAgain {
		w.end.ExitCode = nil
	}
	w.leg(wire.LegCollect, w.job.Test != nil && !startsAgain, func() error { return w.collect(ctx) })

	w.end.FailedSteps = w.steps.Failed
	w.services.Stop(&w.end)
	w.docker.Finish(&w.end)
	w.runner.Measure(&w.end)
	w.end.LackedHistory = lackedHistory()
	toolchains, _ := os.ReadFile(wire.Toolchains) // an image of the user's own has no such file
	w.end.Toolchains = strings.Fields(string(toolchains))
	w.end.DiskFree, w.end.DiskFull = max(procs.FreeDisk(), 0), w.runner.Disk.Full()
	return w.end
}

// leg runs a leg if it is wanted and no earlier one has failed.
func (w *jobRun) leg(name string, wanted bool, run func() error) {
	if !wanted || w.end.FailedLeg != "" {
		return
	}
	start := time.Now()
	w.cached = false
	w.log.Write(wire.Record{Kind: wire.KindLegStart, Leg: name})
	err := run()
	w.log.Write(wire.Record{Kind: wire.KindLegEnd, Leg: name, Ms: time.Since(start).Milliseconds(), Cached: w.cached})
	if err != nil {
		w.end.FailedLeg, w.end.Message = name, err.Error()
		w.end.TimedOut = errors.Is(err, context.DeadlineExceeded)
	}
}

func (w *jobRun) stepsLeg(ctx context.Context, name string, steps []wire.Step) {
	w.leg(name, len(steps) > 0, func() (err error) {
		w.cached, err = w.steps.Run(ctx, name, steps)
		return err
	})
}

// sync lays the sources out, and starts the services.
func (w *jobRun) sync(in io.Reader, synced func()) error {
	defer func() { go synced() }()
	trusted, err := trust([]byte(w.job.Authorities), filepath.FromSlash(wire.RunDir))
	dockerVars, dockerErr := w.docker.Listen(w.job.Docker)
	w.runner.Env = slices.Concat(w.job.Proxies, trusted, dockerVars, procs.SetTimeZone(w.job.TimeZone))
	if err = errors.Join(err, dockerErr, w.unpack(in)); err != nil {
		return err
	}
	linkByName(w.job.FolderName)
	if w.standby != nil {
		return w.standby.Accept(w.job, w.log)
	}
	return w.services.Begin()
}

// linkByName lets tests reach the project as ../NAME, as those of a Python package at the top of its repository do.
func linkByName(name string) {
	if filepath.IsLocal(name) {
		link := path.Join(path.Dir(wire.ProjectDir), name)
		_ = os.Symlink(path.Base(wire.ProjectDir), link) // the name may be taken, and few tests need it
	}
}

func (w *jobRun) test(ctx context.Context) (err error) {
	if len(w.runner.List()) == 0 { // a server that a step has started with npx or uvx runs from there
		procs.CloseDownloads()
	}
	if w.collector, err = collect.Begin(w.job, w.log, w.runner, w.started); err != nil {
		return err
	}
	w.tests.Observers = w.services.Observers()
	stale := w.steps.Stale
	if stale == nil {
		return w.tests.Run(ctx, &w.end)
	}
	testing, stop := context.WithCancel(ctx)
	defer stop()
	w.tests.Observers = append(w.tests.Observers, stale.Observer(stop))
	err = w.tests.Run(testing, &w.end)
	w.end.NeededBuild = stale.Needed(ctx)
	return err
}

// finishLayer removes what must not be in a layer. In a Pod it then packs the layer, unless a secret is part of it.
func (w *jobRun) finishLayer() error {
	w.runner.KillAll()
	err := procs.AsUser(func() error { return wire.Remove(wire.ProjectDir, w.job.Discard...) })
	if err != nil || w.layer == nil {
		return err
	}
	err = w.layer.Pack(filepath.FromSlash(wire.RunDir), w.job.Redact)
	if secret, ok := errors.AsType[layer.SecretError](err); ok {
		w.end.SecretIn = secret.File
	}
	return err
}

func (w *jobRun) collect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reportingTime/2)
	defer cancel()
	return w.collector.Send(ctx, w.tests.Kept)
}

// unpack lays the job's archive, which comes next in r, over the project.
func (w *jobRun) unpack(r io.Reader) error {
	archive := &io.LimitedReader{R: r, N: w.job.ArchiveBytes}
	err := procs.ErrDiskFull
	if w.runner.Disk.Fits(archive.N) {
		err = procs.WithOpenRoot(func() error {
			return procs.AsUser(func() error { return wire.ExtractAll(archive, wire.ProjectDir) })
		})
	}
	// The client is still sending, and reads the log only when it has finished.
	_, _ = io.Copy(io.Discard, archive)
	if archive.N > 0 {
		return errors.New("the sources were cut short")
	}
	return err
}

// lackedHistory reports whether git wanted a part of the project's history that was not sent.
func lackedHistory() bool {
	info, err := os.Stat(wire.MissingHistoryFile)
	return err == nil && info.Size() > 0
}
