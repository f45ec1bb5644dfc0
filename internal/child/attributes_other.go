//go:build unix && !linux

package child

import "syscall"

// ownGroup keeps the terminal's Ctrl-C from the child, whose stop we arrange.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
