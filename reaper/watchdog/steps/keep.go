//go:build linux || windows

package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"time"

	"gsd/reaper/watchdog/kept"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// settleTime is how long a step's helpers may take to exit after it.
const settleTime = 200 * time.Millisecond

func newKeeper(job wire.Job, runner *procs.Runner) *kept.Keeper {
	if job.Keep == nil {
		return nil
	}
	inProject := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, path.Join(wire.ProjectDir, name))
		}
		return paths
	}
	roots := slices.Concat(inProject("."), inProject(job.Keep.Outside...))
	return &kept.Keeper{
		Dir: path.Join(wire.CacheDir, wire.ResultsCache), Image: job.Keep.Image, Renew: job.Keep.Renew,
		Tree:    kept.Tree{Roots: roots, Installed: job.Private, Except: inProject(job.Keep.Tracked...)},
		Unseen:  []string{"/proc", "/sys", "/dev", wire.CacheDir, wire.RunDir, wire.Program},
		Private: inProject(job.EnvFiles...),
		Secrets: slices.Concat(job.Redact, job.Keep.Secrets),
		AsUser:  procs.AsUser,
		Fits:    runner.Disk.HasRoom,
	}
}

// identify returns what the result of some steps is kept under.
func identify(steps ...wire.Step) kept.Step {
	var commands, variables []any
	secret := false
	for _, step := range steps {
		commands = append(commands, step.Argv, step.Dir)
		variables = append(variables, step.Env)
		secret = secret || step.Secret
	}
	return kept.Step{Command: commands, Variables: variables, Secret: secret}
}

// runAlways runs a step that is not traced. Its command becomes part of the key of every later result.
func (l *Legs) runAlways(ctx context.Context, step wire.Step) error {
	if l.keeper != nil {
		l.keeper.Image += fmt.Sprintf("%q %v", step.Argv, step.Env)
	}
	return l.run(ctx, step)
}

func (l *Legs) runOrRestore(ctx context.Context, step wire.Step) error {
	if found := l.find(step); found != nil {
		defer found.Close()
		if found.Change == "" {
			return l.restore(found)
		}
		l.say("%s runs again: %s", procs.Describe(step), found.Change)
	}
	return l.record([]wire.Step{step}, func(observers ...trace.Observer) error { return l.run(ctx, step, observers...) })
}

// find returns the current or else the last result of some steps, or nil.
func (l *Legs) find(steps ...wire.Step) *kept.Found {
	if l.keeper == nil {
		return nil
	}
	return l.keeper.Find(identify(steps...))
}

func (l *Legs) restore(found *kept.Found) error {
	l.restored = true
	return l.keeper.Restore(found)
}

// record traces some steps while work runs them, and keeps their result if it can.
func (l *Legs) record(steps []wire.Step, work func(...trace.Observer) error) error {
	l.ran = true
	if l.keeper == nil {
		return work()
	}
	recording := l.keeper.Record(identify(steps...))
	observer := recording.Observer()
	if steps[0].TypesOnly {
		observer.Path = func(name string, use trace.Use) { recording.Touch(name, use&^trace.Stat|trace.Examine) }
	}
	observer.Connect = func(to netip.AddrPort) {
		if l.services.Serves(to) {
			recording.Refuse(errors.New("it connected to a service"))
		}
	}
	err := work(observer)
	if err != nil && !isStepError(err) {
		return err
	}
	if err != nil {
		recording.Refuse(errors.New("it failed"))
	}

	var file string
	whyNot := errors.New("it left a process running")
	if len(l.runner.Orphans(nil, settleTime)) > 0 {
		observer.Lost()
		l.keeper = nil // the process may do anything to later steps
	} else if file, whyNot = recording.Finish(); errors.Is(whyNot, kept.ErrUnseen) {
		l.keeper = nil
	}
	if whyNot != nil && err == nil {
		l.say("the result of %s is not kept: %v", procs.Describe(steps[0]), whyNot)
	}
	if whyNot == nil && l.job.Keep.Send {
		l.send(file)
	}
	return err
}

// send puts a result in the log, unless it is too large to travel with every run.
func (l *Legs) send(file string) {
	if info, err := os.Stat(file); err != nil || info.Size() > wire.MaxSentResults {
		l.say("that result is too large to keep for a cluster")
	} else if content, err := os.ReadFile(file); err == nil {
		_ = l.log.SendFile(path.Base(file), wire.File{Result: true}, bytes.NewReader(content)) // it is in memory
	}
}
