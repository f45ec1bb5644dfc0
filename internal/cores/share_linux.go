package cores

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// After each stay the kernel is free to place the processes for a moment, and they
// settle where it has put them. So they move away from a core that others use.
const (
	stay   = 100 * time.Millisecond
	moment = 2 * time.Millisecond
)

// Share keeps this process and some of its children on one core until release is
// called. It changes nothing but the speed, so it ignores a kernel that refuses.
// Start no process meanwhile: it would stay on that core.
func Share(children ...int) (release func()) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() == 1 {
		return func() {}
	}
	pids := append([]int{os.Getpid()}, children...)
	confine(pids, currentCore())
	announce(children)
	released := make(chan struct{})
	lasts := func(d time.Duration) bool {
		select {
		case <-released:
			return false
		case <-time.After(d):
			return true
		}
	}
	var mover sync.WaitGroup
	mover.Go(func() {
		for lasts(stay) {
			if confine(pids, allowed); lasts(moment) {
				confine(pids, currentCore())
			}
		}
	})
	return func() {
		close(released)
		mover.Wait()
		confine(pids, allowed)
		announce(children)
	}
}

// notice tells a child that its cores have changed. One that does not listen for
// this signal ignores it.
const notice = unix.SIGWINCH

func announce(children []int) {
	for _, pid := range children {
		_ = unix.Kill(pid, notice) // Whoever talks to a dead child reports it.
	}
	recount()
}

// Follow makes a daemon fit its threads to its cores as soon as its parent's
// [Share] changes them. The runtime by itself would take a second or more.
func Follow() {
	notices := make(chan os.Signal, 1)
	signal.Notify(notices, notice)
	go func() {
		for range notices {
			recount()
		}
	}()
}

func recount() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
}

func currentCore() (set unix.CPUSet) {
	var core uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	set.Set(int(core))
	return set
}

// confine sets the cores of every thread. One that starts meanwhile inherits the
// old set, so it looks again until it finds none that is new.
func confine(pids []int, set unix.CPUSet) {
	done := map[string]bool{}
	for known := -1; len(done) > known; {
		known = len(done)
		for _, pid := range pids {
			threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
			for _, thread := range threads {
				if id, err := strconv.Atoi(thread.Name()); err == nil && !done[thread.Name()] {
					done[thread.Name()] = true
					_ = unix.SchedSetaffinity(id, &set)
				}
			}
		}
	}
}
