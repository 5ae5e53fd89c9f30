//go:build linux || windows

package watchdog

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gsd/reaper/watchdog/wire"
)

const (
	tick         = 250 * time.Millisecond
	probeTimeout = 3 * time.Second // a probe needs a tenth of it, unless the bench is swamped
	maxProbes    = 16
	// settleTime is how long a process that is on its way out may take before it counts as a leak.
	settleTime = 500 * time.Millisecond
	// notRunnable is the shell's exit code for a command that it cannot start.
	notRunnable = 127
)

// runTests runs the test command under its deadlines, and leaves no process behind.
func (w *watchdog) runTests(ctx context.Context, end *wire.End) error {
	if err := writeSelection(w.job.Selection); err != nil {
		return err
	}
	if err := makeReportsDir(); err != nil {
		return err
	}
	events, err := openEvents(w.log)
	if err != nil {
		return err
	}
	out := newOutput(w.log, wire.LegTest, !w.job.WholeOutput)
	defer out.close()

	services := w.procs.list()
	started := time.Now()
	cmd, err := w.start(*w.job.Test, out)
	if err != nil {
		out.copy(strings.NewReader(fmt.Sprintf("gsd: %v\n", err)), true)
		end.ExitCode = new(notRunnable)
		return events.finish()
	}

	code, kill := w.watch(ctx, cmd, events, out)
	if kill != nil {
		// What runners report while they die is not what the tests did.
		events.cutOff()
		kill.ElapsedMs = time.Since(started).Milliseconds()
		for _, leak := range events.runners.leaks(w.procs.alive) {
			w.report(map[string]any{"type": "leak", "leak": leak})
		}
		if !kill.Lingered {
			kill.Probes = w.probe(ctx, events.runners.probes())
		}
		kill.Signals = w.procs.terminate()
		end.Kill = kill
	} else if ctx.Err() == nil && !w.services.troubled() {
		end.ExitCode = &code
		w.reportLeaks(w.procs.orphans(services, settleTime))
	}
	w.procs.killAll()
	<-cmd.drained
	err = events.finish()
	w.kept = events.runners.kept
	return err
}

// writeSelection puts a selection where the hooks look for it.
func writeSelection(selection *wire.Selection) error {
	if selection == nil {
		return nil
	}
	data, err := json.Marshal(selection)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.FromSlash(wire.SelectionFile), data, 0o644)
}

// watch waits for the command's exit code, or for a limit to pass.
func (w *watchdog) watch(ctx context.Context, cmd *command, events *events, out *output) (int, *wire.Kill) {
	deadline := time.After(millis(w.job.TestMs))
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	quiet, idle := newStallClock(w.job.QuietMs), newStallClock(w.job.IdleMs)
	linger := newStallClock(wire.LingerLimit.Milliseconds())
	for {
		select {
		case code := <-cmd.exited:
			return code, nil
		case <-ctx.Done():
			return 0, nil
		case <-w.services.trouble:
			return 0, nil
		case <-deadline:
			return 0, &wire.Kill{LimitMs: w.job.TestMs}
		case <-ticker.C:
		}
		if w.disk.exceeded() {
			w.procs.killAll() // as the kernel does at the memory cap
		}
		w.noticeOrphans(events, cmd)
		w.services.traps.look()
		activity, testing := out.total.Load()+events.total.Load(), events.runners.testing()
		lingering := len(events.runners.leaks(w.procs.alive)) > 0
		switch {
		case linger.stalled(events.total.Load(), lingering && !testing):
			return 0, &wire.Kill{Lingered: true, LimitMs: wire.LingerLimit.Milliseconds()}
		case quiet.stalled(activity, true):
			return 0, &wire.Kill{Stalled: true, LimitMs: w.job.QuietMs}
		case idle.stalled(activity, testing): // history knows how long tests take, but not a compiler
			return 0, &wire.Kill{Stalled: true, LimitMs: w.job.IdleMs}
		}
	}
}

// noticeOrphans finds the processes that hold the pipes of a test process which has
// exited. The runner waits for those pipes to close, and so it lingers.
func (w *watchdog) noticeOrphans(events *events, cmd *command) {
	pipes := events.runners.abandonedPipes(w.procs.alive)
	if len(pipes) == 0 {
		return
	}
	for _, p := range w.procs.holding(pipes, cmd.pid) {
		leak := map[string]string{"file": p.testFile(), "process": p.commandLine()}
		events.runners.note(w.report(map[string]any{"type": "linger", "pid": p.pid, "leak": leak}))
	}
}

// report logs an event as if a hook had written it, and returns its line.
func (w *watchdog) report(event map[string]any) []byte {
	line, _ := json.Marshal(event) // it holds only text, numbers and valid JSON
	w.log.write(wire.Record{Kind: wire.KindEvents, Events: []json.RawMessage{line}})
	return line
}

// stallClock tells when a counter has stood still for too long.
type stallClock struct {
	limit time.Duration
	count int64
	since time.Time
}

func newStallClock(limitMs int64) *stallClock {
	return &stallClock{limit: millis(limitMs), since: time.Now()}
}

// stalled takes the counter's value. Time counts only while the clock applies.
func (c *stallClock) stalled(count int64, applies bool) bool {
	if count != c.count || !applies {
		c.count, c.since = count, time.Now()
	}
	return c.limit > 0 && time.Since(c.since) >= c.limit
}

// probe asks the runners that are still alive where they are.
func (w *watchdog) probe(ctx context.Context, probes []probe) []wire.Probe {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answers := make([]wire.Probe, 0, maxProbes)
	var asking sync.WaitGroup
	for _, p := range probes {
		if len(p.Argv) == 0 || !w.procs.alive(p.PID) || len(answers) == maxProbes {
			continue
		}
		answers = append(answers, wire.Probe{Runner: p.Runner})
		answer := &answers[len(answers)-1]
		asking.Go(func() { answer.Output = w.ask(ctx, p.Argv, "", 64<<10) })
	}
	asking.Wait()
	return answers
}

// orphans waits up to patience for the processes with no parent but the watchdog to end, and returns those that remain.
func (p *processes) orphans(except []process, patience time.Duration) []process {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		all := p.list()
		left := slices.DeleteFunc(slices.Clone(all), func(proc process) bool {
			return !proc.orphaned(all) || slices.ContainsFunc(except, func(e process) bool { return e.pid == proc.pid })
		})
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

func (w *watchdog) reportLeaks(leaked []process) {
	for _, p := range leaked[:min(len(leaked), 20)] {
		w.log.write(wire.Record{Kind: wire.KindLeak, Path: p.testFile(), Text: p.commandLine()})
	}
}
