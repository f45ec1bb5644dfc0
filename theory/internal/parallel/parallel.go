// Package parallel spreads numbered jobs over the cores.
package parallel

import (
	"sync"
	"sync/atomic"
)

// For calls do for each job from 0 to jobs−1, and returns when all are done.
// Calls with the same worker, which is below workers, never overlap. Which
// worker gets which job is left to chance, so results must not depend on it.
//
// The caller works too, and never waits for a goroutine that has not started,
// so jobs of some tens of microseconds are worth sharing on a busy machine.
func For(workers, jobs int, do func(worker, job int)) {
	if workers <= 1 || jobs <= 1 {
		for job := range jobs {
			do(0, job)
		}
		return
	}
	var next atomic.Int64
	var pending sync.WaitGroup
	pending.Add(jobs)
	work := func(worker int) {
		for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
			do(worker, job)
			pending.Done()
		}
	}
	for worker := 1; worker < min(workers, jobs); worker++ {
		go work(worker)
	}
	work(0)
	pending.Wait()
}
