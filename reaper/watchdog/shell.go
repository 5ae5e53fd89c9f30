//go:build linux || windows

package watchdog

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"gsd/reaper/watchdog/wire"
)

// maxQueuedInput is how many pieces of input may wait for a shell that is not reading.
const maxQueuedInput = 1024

// readInput queues the user's input until the client is gone.
func (w *watchdog) readInput(in io.Reader) {
	decoder := json.NewDecoder(in)
	for {
		var input wire.Input
		if decoder.Decode(&input) != nil {
			return
		}
		w.input <- input
	}
}

// runShell runs the test command on the user's input, until it exits or its time is up.
func (w *watchdog) runShell(ctx context.Context, end *wire.End) error {
	out := newOutput(w.log, wire.LegTest, false)
	defer out.close()
	start := w.startOnPipes
	if w.job.Shell.Terminal {
		start = w.startOnTerminal
	}
	cmd, feed, err := start(out)
	if err != nil {
		return err
	}
	go func() {
		for input := range w.input {
			_, _ = feed.Write(input.Data) // the command need not read it all
			if input.Rows > 0 {
				resize(feed, input.Size)
			}
			if input.End {
				_ = feed.Close()
			}
		}
	}()

	w.awaitShell(ctx, cmd, end)
	w.procs.killAll()
	cmd.awaitOutput(time.Second)
	return nil
}

// awaitShell notes in end how the shell has ended.
func (w *watchdog) awaitShell(ctx context.Context, cmd *command, end *wire.End) {
	deadline := time.After(millis(w.job.TestMs))
	for ticks := time.Tick(tick); ; {
		select {
		case code := <-cmd.exited:
			end.ExitCode = &code
			return
		case <-deadline:
			end.Kill = &wire.Kill{LimitMs: w.job.TestMs, ElapsedMs: w.job.TestMs, Signals: w.procs.terminate()}
			return
		case <-w.services.trouble:
			return
		case <-ctx.Done():
			return
		case <-ticks:
			if w.disk.exceeded() {
				w.procs.killAll()
			}
		}
	}
}

// startOnPipes starts the test command, and returns it with the file that feeds its input.
func (w *watchdog) startOnPipes(out copier) (*command, *os.File, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	cmd, err := w.startWith(*w.job.Test, stdin, out)
	return cmd, feed, err
}
