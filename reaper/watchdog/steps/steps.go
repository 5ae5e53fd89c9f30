//go:build linux || windows

// Package steps runs the commands that come before the tests, or lays down what they made in an earlier run.
package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gsd/reaper/watchdog/kept"
	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/services"
	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// Legs runs the steps of a job's set-up legs.
type Legs struct {
	job      wire.Job
	log      *logbook.Log
	runner   *procs.Runner
	services *services.Set
	keeper   *kept.Keeper // nil if nothing is kept, or nothing more can be

	leg           string
	out           *logbook.Output
	ran, restored bool // whether a step of the current leg has run, or has been restored

	// Failed lists the optional steps that have failed.
	Failed []wire.FailedStep
	// Stale is set if an out-of-date result stands in for the build.
	Stale *StaleBuild
}

// New returns the set-up legs of a job.
func New(job wire.Job, log *logbook.Log, runner *procs.Runner, services *services.Set) *Legs {
	return &Legs{job: job, log: log, runner: runner, services: services, keeper: newKeeper(job, runner)}
}

// Run runs the steps of a leg until one fails. It reports whether earlier runs' results served for all of them.
// A server that a step leaves running is kept for the tests.
func (l *Legs) Run(ctx context.Context, leg string, steps []wire.Step) (cached bool, err error) {
	l.leg, l.out, l.ran, l.restored = leg, logbook.NewOutput(l.log, leg, true), false, false
	defer l.out.Close()
	if leg == wire.LegBuild && l.job.BuildGuessed {
		err = l.guessedBuild(ctx, steps)
	} else {
		err = l.runEach(ctx, steps)
	}
	return err == nil && l.restored && !l.ran, err
}

func (l *Legs) runEach(ctx context.Context, steps []wire.Step) error {
	for _, step := range steps {
		var err error
		if step.Always {
			err = l.runAlways(ctx, step)
		} else {
			err = l.runOrRestore(ctx, step)
		}
		failure, isOwn := errors.AsType[stepError](err)
		if isOwn && step.Optional {
			l.Failed = append(l.Failed, wire.FailedStep(failure))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// stepError is a failure of the step itself. Running out of time or of disk is not one.
type stepError wire.FailedStep

func (e stepError) Error() string { return e.Step + " " + e.How }

func isStepError(err error) bool { return errors.As(err, new(stepError)) }

// run runs one command to its end.
func (l *Legs) run(ctx context.Context, step wire.Step, observers ...trace.Observer) error {
	if l.leg != wire.LegInstall { // which comes before the services
		observers = append(observers, l.services.Observers()...)
	}
	cmd, err := l.runner.Start(step, l.out, observers...)
	if err != nil {
		return stepError{procs.Describe(step), "did not start: " + err.Error()}
	}
	code, err := l.runner.Await(ctx, cmd, func() {})
	if err != nil {
		l.runner.Terminate()
		cmd.AwaitOutput(time.Second)
		return fmt.Errorf("%s did not finish: %w", procs.Describe(step), err)
	}
	cmd.AwaitOutput(250 * time.Millisecond)
	if code != 0 {
		return stepError{procs.Describe(step), fmt.Sprint("exited with code ", code)}
	}
	return nil
}

// say adds a line of gsd's own to the leg's output.
func (l *Legs) say(format string, args ...any) {
	l.out.Add(fmt.Appendf(nil, "gsd: "+format+"\n", args...), true)
}
