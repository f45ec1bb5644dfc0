//go:build unix

package child

import (
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from the child, whose stop we arrange.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// The signals below fail only when nobody is left in the group.

func wakeGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGCONT) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
