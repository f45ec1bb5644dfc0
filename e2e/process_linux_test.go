package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// family returns the living processes that share p's working directory, which is
// its own, by the name that they were started under.
func (p *process) family() map[string][]int {
	found := map[string][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		if cwd, _ := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd")); notProcess == nil && cwd == p.Dir {
			arguments, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
			name, _, _ := strings.Cut(string(arguments), "\x00")
			found[filepath.Base(name)] = append(found[filepath.Base(name)], pid)
		}
	}
	return found
}

// eventually waits for what has no event to wait on: the state of a file or of
// a process that is not our child.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); <-time.After(300 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// leavesNothing waits until p and all that it started are gone, and with them
// their sockets.
func (p *process) leavesNothing() {
	p.t.Helper()
	p.wait()
	eventually(p.t, "no child is left", func() bool { return len(p.family()) == 0 })
}

// signalChild waits for a child of that name, and signals it.
func (p *process) signalChild(name string, signal syscall.Signal) {
	p.t.Helper()
	eventually(p.t, "there is a process "+name, func() bool {
		pids := p.family()[name]
		return len(pids) > 0 && syscall.Kill(pids[0], signal) == nil
	})
}
