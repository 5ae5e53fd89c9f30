package watchdog

import (
	"os"

	"gsd/reaper/watchdog/wire"
)

// startOnTerminal gives the command pipes, as the watchdog makes no console on Windows.
func (w *watchdog) startOnTerminal(out copier) (*command, *os.File, error) {
	return w.startOnPipes(out)
}

func resize(*os.File, wire.Size) {}
