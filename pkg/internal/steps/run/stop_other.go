//go:build !unix

package run

import "os/exec"

// stopWithChildren leaves the default, which kills the program alone, where there are no process groups.
func stopWithChildren(*exec.Cmd) {}
