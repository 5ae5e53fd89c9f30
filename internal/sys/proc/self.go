// Package proc starts processes that do not belong to the caller's terminal.
package proc

import (
	"os"
	"os/exec"
)

// StartSelf starts a hidden command of gsd's in dir, with none of this process's streams.
// The channel is closed if that process ends before this one.
func StartSelf(dir, command, arg string) (<-chan struct{}, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	worker := exec.Command(self, command, "--", arg)
	worker.Dir = dir // the user's folder may be deleted, and on Windows could not be
	Detach(worker)
	if err := worker.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = worker.Wait() // its result is in the store
		close(ended)
	}()
	return ended, nil
}
