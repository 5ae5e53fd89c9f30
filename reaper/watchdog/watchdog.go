//go:build linux || windows

// Package watchdog is the first tier of reaping. As a container's first process
// it unpacks the sources, runs the legs (on Linux as an unprivileged user), keeps
// their deadlines, and writes the log that is the run's result (see package wire).
//
// It is compiled on the bench from embedded source, so it uses only the
// standard library.
package watchdog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"gsd/reaper/watchdog/wire"
)

const (
	// jobTimeout bounds the wait for a job, before there is a budget to keep.
	jobTimeout = time.Minute
	// reportingTime is the time past all budgets that is left to report in.
	reportingTime = 20 * time.Second
)

var errStopped = errors.New("the container was told to stop")

// Main runs the job on stdin and writes its log to stdout. Its first argument may give it another
// task: "setup" prepares an image, and package wire describes the others.
func Main(args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) == 0 {
		return runJob("", stdin, stdout)
	}
	mode, rest := args[0], args[1:]
	switch {
	case mode == "setup":
		return setUpImage()
	case mode == wire.ServiceArg && len(rest) == 1:
		return runService(rest[0])
	case mode == wire.RelayArg:
		return runRelay(rest)
	case mode == wire.ConnectArg:
		return connectToRelay(stdin, stdout)
	case mode == wire.StandbyArg:
		return runJob(mode, stdin, stdout)
	case mode == wire.PodArg:
		relay, err := enterPod(rest)
		if err != nil {
			return err
		}
		return runJob(mode, relay, relay)
	}
	return fmt.Errorf("unknown arguments %q", args)
}

func runJob(mode string, stdin io.Reader, stdout io.Writer) error {
	procs, err := superviseProcesses()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	// The container ends with this process, whatever else is stuck.
	failsafe := time.AfterFunc(jobTimeout, func() { os.Exit(1) })
	in := bufio.NewReaderSize(stdin, 256<<10)
	started := time.Now()
	var ahead *standby
	if mode == wire.StandbyArg {
		if ahead, err = standBy(ctx, in, failsafe); err != nil {
			return err
		}
	}
	job, err := wire.ReadJob(in)
	if err != nil {
		return err
	}
	failsafe.Reset(millis(job.SetupMs+job.TestMs) + reportingTime)

	w := &watchdog{
		job: job, log: newLog(stdout, job.Redact), procs: procs, disk: newDiskGuard(freeDisk),
		started: started, standby: ahead,
	}
	if job.Shell != nil {
		w.input = make(chan wire.Input, maxQueuedInput)
	}
	if job.Layer && mode == wire.PodArg {
		w.layer = beginLayer("/")
	}
	end := w.run(ctx, in, func() {
		if job.Shell != nil {
			w.readInput(in)
		}
		if !job.Detached {
			_, _ = io.Copy(io.Discard, in) // returns when stdin ends, however it ends
			os.Exit(0)
		}
	})
	if ctx.Err() != nil {
		return errStopped // with no end record, since the job was not done
	}
	if err := w.log.close(end); err != nil {
		return err
	}
	if w.layer != nil && w.layer.archive != nil {
		_, err := io.Copy(stdout, w.layer.archive)
		return err
	}
	if !job.Detached && mode != wire.PodArg {
		// The engine drops what a slow client has not read soon after the
		// container ends, and a layer is saved from a running container.
		<-ctx.Done()
	}
	return nil
}

type watchdog struct {
	job     wire.Job
	log     *log
	procs   *processes
	disk    *diskGuard
	started time.Time
	trusted []wire.Var // the variables that name the job's authorities

	reused   bool // the current leg did not run, as an earlier run's result served
	services *services
	standby  *standby        // nil unless the container was started before its job
	input    chan wire.Input // for a shell
	layer    *layer          // nil unless the watchdog itself must pack the job's changes
	baseline *baseline       // set when the tests begin
	kept     []string        // the files that hooks want kept with the run
}

// run goes through the legs. It calls synced, in a goroutine, once it has read all of in that it needs.
func (w *watchdog) run(ctx context.Context, in io.Reader, synced func()) (end wire.End) {
	w.services = newServices(w.log, w.job.Services)
	if w.standby != nil {
		w.services = w.standby.services
		defer w.standby.finish()
	}
	defer func() {
		w.services.stop(&end)
		w.procs.measure(&end)
		end.LackedHistory = lackedHistory()
		end.DiskFree, end.DiskFull = max(freeDisk(), 0), w.disk.full()
	}()
	setup, cancel := context.WithTimeout(ctx, millis(w.job.SetupMs))
	defer cancel()

	legs := []struct {
		name   string
		wanted bool
		run    func() error
	}{
		{wire.LegSync, true, func() (err error) {
			defer func() { go synced() }()
			w.trusted, err = trust([]byte(w.job.Authorities), filepath.FromSlash(wire.RunDir))
			if err = errors.Join(err, w.unpack(in)); err != nil {
				return err
			}
			if w.standby != nil {
				return w.standby.accept(w.job, w.log)
			}
			return w.services.begin()
		}},
		{wire.LegInstall, len(w.job.Install) > 0, func() error {
			err := w.reuse(w.job.Install, func() error { return nil }, func() (bool, error) {
				err := w.runSteps(setup, wire.LegInstall, w.job.Install)
				return err == nil, err
			})
			if err != nil {
				return err
			}
			return asUser(func() error { return wire.Remove(wire.ProjectDir, w.job.Discard...) })
		}},
		{wire.LegServices, len(w.job.Services) > 0, func() error { return w.services.await(setup) }},
		{wire.LegBuild, len(w.job.Build) > 0, func() error {
			if w.job.BuildGuessed {
				return w.runGuessedBuild(setup)
			}
			return w.runSteps(setup, wire.LegBuild, w.job.Build)
		}},
		{wire.LegTest, w.job.Test != nil, func() error {
			if err := w.markBaseline(); err != nil {
				return err
			}
			if w.job.Shell != nil {
				return w.runShell(ctx, &end)
			}
			return w.runTests(ctx, &end)
		}},
		{wire.LegSync, w.layer != nil, func() error { return w.packLayer(&end) }},
		{wire.LegCollect, w.job.Test != nil, func() error { return w.collect(ctx) }},
	}
	for _, leg := range legs {
		if !leg.wanted {
			continue
		}
		if leg.name == wire.LegCollect && w.services.troubled() {
			break
		}
		start := time.Now()
		w.log.write(wire.Record{Kind: wire.KindLegStart, Leg: leg.name})
		err := leg.run()
		w.log.write(wire.Record{Kind: wire.KindLegEnd, Leg: leg.name, Ms: time.Since(start).Milliseconds(), Cached: w.reused})
		w.reused = false
		if err != nil {
			end.FailedLeg, end.Message = leg.name, err.Error()
			end.TimedOut = errors.Is(err, context.DeadlineExceeded)
			break
		}
	}
	return end
}

// packLayer packs what the job has changed, unless a secret is part of that.
func (w *watchdog) packLayer(end *wire.End) error {
	w.procs.killAll()
	err := w.layer.pack(filepath.FromSlash(wire.RunDir), w.log.secrets)
	if secret, ok := errors.AsType[secretError](err); ok {
		end.SecretIn = secret.file
	}
	return err
}

// unpack lays the job's archive, which comes next in r, over the project.
func (w *watchdog) unpack(r io.Reader) error {
	archive := &io.LimitedReader{R: r, N: w.job.ArchiveBytes}
	err := errDiskFull
	if w.disk.fits(archive.N) {
		err = withOpenRoot(func() error {
			return asUser(func() error { return wire.ExtractAll(archive, wire.ProjectDir) })
		})
	}
	// The client is still sending, and reads the log only when it has finished.
	_, _ = io.Copy(io.Discard, archive)
	if archive.N > 0 {
		return errors.New("the sources were cut short")
	}
	return err
}

// runSteps runs the steps of a set-up leg until one fails. A service that a
// step leaves running is kept for the tests.
func (w *watchdog) runSteps(ctx context.Context, leg string, steps []wire.Step) error {
	out := newOutput(w.log, leg, true)
	defer out.close()
	for _, step := range steps {
		cmd, err := w.start(step, out)
		if err != nil {
			return err
		}
		code, err := w.awaitStep(ctx, cmd)
		if err != nil {
			cmd.awaitOutput(time.Second)
			return fmt.Errorf("%s did not finish: %w", describe(step), err)
		}
		cmd.awaitOutput(250 * time.Millisecond)
		if code != 0 {
			return fmt.Errorf("%s exited with code %d", describe(step), code)
		}
	}
	return nil
}

// awaitStep returns a set-up command's exit code, or why it had to be ended.
func (w *watchdog) awaitStep(ctx context.Context, cmd *command) (int, error) {
	for ticks := time.Tick(tick); ; {
		select {
		case code := <-cmd.exited:
			return code, nil
		case <-ctx.Done():
			w.procs.terminate()
			return 0, ctx.Err()
		case <-ticks:
			if w.disk.exceeded() {
				w.procs.killAll()
				return 0, errDiskFull
			}
		}
	}
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
