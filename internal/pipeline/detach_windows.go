package pipeline

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach gives a process a hidden console of its own, so that it outlives the
// caller's and its git and ssh open no window.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
