package child

import (
	"os"
	"syscall"
)

// ownGroup keeps the console's Ctrl-C from the child, whose stop we arrange.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func wakeGroup(*os.Process) {}

// killGroup fails only when the process has ended already.
func killGroup(leader *os.Process) { _ = leader.Kill() }
