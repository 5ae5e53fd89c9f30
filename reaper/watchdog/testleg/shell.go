//go:build linux || windows

package testleg

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

// MaxQueuedInput is how many pieces of input may wait for a shell that is not reading.
const MaxQueuedInput = 1024

// ReadInput queues the user's input until the client is gone.
func (l *Leg) ReadInput(in io.Reader) {
	decoder := json.NewDecoder(in)
	for {
		var input wire.Input
		if decoder.Decode(&input) != nil {
			return
		}
		l.Input <- input
	}
}

// runShell runs the test command on the user's input, until it exits or its time is up.
func (l *Leg) runShell(ctx context.Context, end *wire.End) error {
	out := logbook.NewOutput(l.Log, wire.LegTest, false)
	defer out.Close()
	cmd, feed, err := l.startShell(out)
	if err != nil {
		return err
	}
	go func() {
		for input := range l.Input {
			_, _ = feed.Write(input.Data) // the command need not read it all
			if input.Rows > 0 {
				procs.Resize(feed, input.Size)
			}
			if input.End {
				_ = feed.Close()
			}
		}
	}()

	if code, kill := l.await(ctx, cmd, func() *wire.Kill { return nil }); kill != nil {
		kill.ElapsedMs, kill.Signals = kill.LimitMs, l.Runner.Terminate()
		end.Kill = kill
	} else if ctx.Err() == nil {
		end.ExitCode = &code
	}
	l.Runner.KillAll()
	cmd.AwaitOutput(time.Second)
	return nil
}

// startShell starts the test command, and returns it with the file that feeds its input.
func (l *Leg) startShell(out procs.Copier) (*procs.Command, *os.File, error) {
	if l.Job.Shell.Terminal {
		return l.Runner.StartOnTerminal(*l.Job.Test, l.Job.Shell.Size, out)
	}
	return l.Runner.StartOnPipes(*l.Job.Test, out)
}
