package child

import "syscall"

// ownGroup keeps the terminal's Ctrl-C from the child, whose stop we arrange. If
// we die while it is suspended, it is woken to find its standard input closed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
}
