package cores

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// window is how long the pace of turns is measured, and mostWindows how many
	// pass on one core before the pace without it is measured anew.
	window      = 25 * time.Millisecond
	mostWindows = 40
	// leastPace, in turns a second, is where waking a core starts to matter.
	leastPace = 500
)

// Try is [Share] where some children are a user's programs, each the leader of a
// process group. Their threads may need the other cores, so it shares only while
// turns, a running count, grows faster for it. It begins by watching, so that a
// program that counts its cores at its first step finds them all. A program that
// has chosen its own cores is left alone, and none is sent a signal.
func Try(turns func() int64, ours, users []int) (release func()) {
	allowed, several := ownCores()
	if !several {
		return func() {}
	}
	threads := threadsOf(func() []int { return append(append(family(users), ours...), os.Getpid()) })
	has := func(thread int, want unix.CPUSet) bool {
		var set unix.CPUSet
		return unix.SchedGetaffinity(thread, &set) != nil || set == want
	}
	move := func(from, to unix.CPUSet) {
		for thread := range threads {
			if has(thread, from) {
				_ = unix.SchedSetaffinity(thread, &to)
			}
		}
		announce(ours)
	}
	return until(func(lasts func(time.Duration) bool) {
		pace := func() float64 {
			before, began := turns(), time.Now()
			if !lasts(window) {
				return 0
			}
			return float64(turns()-before) / time.Since(began).Seconds()
		}
		for rest := time.Duration(0); lasts(rest); {
			// Each try that gains nothing makes the next one rarer.
			rest = 2*rest + window
			free := pace()
			if free < leastPace {
				continue
			}
			for thread := range threads {
				if !has(thread, allowed) {
					return
				}
			}
			core := currentCore()
			move(allowed, core)
			for n := 0; n < mostWindows && pace() > free; n++ {
				if n > 0 {
					rest = 0
				}
			}
			move(core, allowed)
		}
	})
}
