package cores

import (
	"os"
	"os/signal"
	"runtime"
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
	allowed, several := ownCores()
	if !several {
		return func() {}
	}
	pids := append([]int{os.Getpid()}, children...)
	confine(pids, currentCore())
	announce(children)
	return until(func(lasts func(time.Duration) bool) {
		for lasts(stay) {
			if confine(pids, allowed); lasts(moment) {
				confine(pids, currentCore())
			}
		}
		confine(pids, allowed)
		announce(children)
	})
}

// until starts work, whose lasts waits and reports whether to go on. Release ends
// that, and waits for work to return.
func until(work func(lasts func(time.Duration) bool)) (release func()) {
	released := make(chan struct{})
	var worker sync.WaitGroup
	worker.Go(func() {
		work(func(d time.Duration) bool {
			select {
			case <-released:
				return false
			case <-time.After(d):
				return true
			}
		})
	})
	return func() {
		close(released)
		worker.Wait()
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

// ownCores returns the cores that we may use, and whether several are known.
func ownCores() (set unix.CPUSet, several bool) {
	err := unix.SchedGetaffinity(0, &set)
	return set, err == nil && set.Count() > 1
}

func currentCore() (set unix.CPUSet) {
	var core uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	set.Set(int(core))
	return set
}

// confine sets the cores of every thread.
func confine(pids []int, set unix.CPUSet) {
	for thread := range threadsOf(func() []int { return pids }) {
		_ = unix.SchedSetaffinity(thread, &set)
	}
}
