//go:build unix

package run

import (
	"os/exec"
	"syscall"
)

// stopWithChildren has the end of the command's context reach all that it has started, such as a script's programs.
func stopWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
