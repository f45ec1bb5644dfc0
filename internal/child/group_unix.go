//go:build unix

package child

import (
	"os"
	"syscall"
)

// The signals below fail only when nobody is left in the group.

func wakeGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGCONT) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
