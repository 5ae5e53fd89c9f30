//go:build unix

package pipeline

import (
	"os/exec"
	"syscall"
)

// detach keeps a process out of reach of the signals for the caller's terminal and process group.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
