//go:build linux || windows

// Package testleg runs the test command under its deadlines, and passes on the events of its hooks.
package testleg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

const (
	probeTimeout = 3 * time.Second // a probe needs a tenth of it, unless the bench is swamped
	maxProbes    = 16
	// settleTime is how long a process that is on its way out may take before it counts as a leak.
	settleTime = 500 * time.Millisecond
	// notRunnable is the shell's exit code for a command that it cannot start.
	notRunnable = 127
)

// Leg is the test leg of a job.
type Leg struct {
	Job    wire.Job
	Log    *logbook.Log
	Runner *procs.Runner
	// Observers are told of what the tests do.
	Observers []trace.Observer
	Input     chan wire.Input // for a shell

	Kept []string // after Run, the files that hooks want kept with the run
}

// Run runs the test command under its deadlines, and leaves no process behind.
func (l *Leg) Run(ctx context.Context, end *wire.End) error {
	if l.Job.Shell != nil {
		return l.runShell(ctx, end)
	}
	if err := errors.Join(writeSelection(l.Job.Selection), makeReportsDir()); err != nil {
		return err
	}
	events, err := openEvents(l.Log)
	if err != nil {
		return err
	}
	out := logbook.NewOutput(l.Log, wire.LegTest, !l.Job.WholeOutput)
	defer out.Close()

	earlier := l.Runner.List()
	started := time.Now()
	cmd, err := l.Runner.Start(*l.Job.Test, out, l.Observers...)
	if err != nil {
		out.Copy(strings.NewReader(fmt.Sprintf("gsd: %v\n", err)), true)
		end.ExitCode = new(notRunnable)
		return events.finish()
	}

	code, kill := l.await(ctx, cmd, l.stallCheck(cmd, events, out))
	if kill != nil {
		// What runners report while they die is not what the tests did.
		events.cutOff()
		kill.ElapsedMs = time.Since(started).Milliseconds()
		for _, leak := range events.runners.leaks(l.Runner.Alive) {
			l.report(map[string]any{"type": "leak", "leak": leak})
		}
		if !kill.Lingered {
			kill.Probes = l.probe(ctx, events.runners.probes())
		}
		kill.Signals = l.Runner.Terminate()
		end.Kill = kill
	} else if ctx.Err() == nil {
		end.ExitCode = &code
		l.reportLeaks(l.Runner.Orphans(earlier, settleTime))
	}
	l.Runner.KillAll()
	<-cmd.Drained
	err = events.finish()
	l.Kept = events.runners.kept
	return err
}

// writeSelection puts a selection where the hooks look for it.
func writeSelection(selection *wire.Selection) error {
	if selection == nil {
		return nil
	}
	data, _ := json.Marshal(selection) // it is plain data
	return os.WriteFile(filepath.FromSlash(wire.SelectionFile), data, 0o644)
}

// await waits for the command's exit code. It returns a kill instead if the deadline passes, or if check returns one.
func (l *Leg) await(ctx context.Context, cmd *procs.Command, check func() *wire.Kill) (code int, kill *wire.Kill) {
	ctx, stop := context.WithTimeout(ctx, wire.Millis(l.Job.TestMs))
	defer stop()
	code, err := l.Runner.Await(ctx, cmd, func() {
		if kill = cmp.Or(kill, check()); kill != nil {
			stop()
		}
	})
	if errors.Is(err, context.DeadlineExceeded) {
		kill = &wire.Kill{LimitMs: l.Job.TestMs}
	}
	return code, kill
}

// stallCheck returns a check for await. It asks for a kill if the tests go silent, or if a finished runner stays alive.
func (l *Leg) stallCheck(cmd *procs.Command, events *events, out *logbook.Output) func() *wire.Kill {
	quiet, idle := newStallClock(l.Job.QuietMs), newStallClock(l.Job.IdleMs)
	linger := newStallClock(wire.LingerLimit.Milliseconds())
	return func() *wire.Kill {
		l.noticeOrphans(events, cmd)
		activity, testing := out.Total.Load()+events.total.Load(), events.runners.testing()
		lingering := len(events.runners.leaks(l.Runner.Alive)) > 0
		switch {
		case linger.stalled(events.total.Load(), lingering && !testing):
			return &wire.Kill{Lingered: true, LimitMs: wire.LingerLimit.Milliseconds()}
		case quiet.stalled(activity, true):
			return &wire.Kill{Stalled: true, LimitMs: l.Job.QuietMs}
		case idle.stalled(activity, testing): // history knows how long tests take, but not a compiler
			return &wire.Kill{Stalled: true, LimitMs: l.Job.IdleMs}
		}
		return nil
	}
}

// noticeOrphans finds the processes that hold the pipes of a test process which has
// exited. The runner waits for those pipes to close, and so it lingers.
func (l *Leg) noticeOrphans(events *events, cmd *procs.Command) {
	pipes := events.runners.abandonedPipes(l.Runner.Alive)
	if len(pipes) == 0 {
		return
	}
	for _, p := range l.Runner.Holding(pipes, cmd.PID) {
		leak := map[string]string{"file": p.TestFile(), "process": p.CommandLine()}
		events.runners.note(l.report(map[string]any{"type": "linger", "pid": p.PID, "leak": leak}))
	}
}

// report logs an event as if a hook had written it, and returns its line.
func (l *Leg) report(event map[string]any) []byte {
	line, _ := json.Marshal(event) // it holds only text, numbers and valid JSON
	l.Log.Write(wire.Record{Kind: wire.KindEvents, Events: []json.RawMessage{line}})
	return line
}

// stallClock tells when a counter has stood still for too long.
type stallClock struct {
	limit time.Duration
	count int64
	since time.Time
}

func newStallClock(limitMs int64) *stallClock {
	return &stallClock{limit: wire.Millis(limitMs), since: time.Now()}
}

// stalled takes the counter's value. Time counts only while the clock applies.
func (c *stallClock) stalled(count int64, applies bool) bool {
	if count != c.count || !applies {
		c.count, c.since = count, time.Now()
	}
	return c.limit > 0 && time.Since(c.since) >= c.limit
}

// probe asks the runners that are still alive where they are.
func (l *Leg) probe(ctx context.Context, probes []probe) []wire.Probe {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answers := make([]wire.Probe, 0, maxProbes)
	var asking sync.WaitGroup
	for _, p := range probes {
		if len(p.Argv) == 0 || !l.Runner.Alive(p.PID) || len(answers) == maxProbes {
			continue
		}
		answers = append(answers, wire.Probe{Runner: p.Runner})
		answer := &answers[len(answers)-1]
		asking.Go(func() { answer.Output = l.Runner.Ask(ctx, p.Argv, "", 64<<10) })
	}
	asking.Wait()
	return answers
}

func (l *Leg) reportLeaks(leaked []procs.Process) {
	for _, p := range leaked[:min(len(leaked), 20)] {
		l.Log.Write(wire.Record{Kind: wire.KindLeak, Path: p.TestFile(), Text: p.CommandLine()})
	}
}

// makeReportsDir makes the folder in which hooks have their runners write reports, and empties it.
func makeReportsDir() error {
	dir := filepath.FromSlash(wire.ReportsDir)
	return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777))
}
