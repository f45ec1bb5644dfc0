// Package parallel spreads numbered jobs over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// patience is how many times an idle thread yields, a few hundred microseconds
// in all, before it gives up waiting for work. Waking a sleeping thread takes
// as long as the jobs of a sparse product do.
const patience = 2000

// A Team is a number of workers, of which the caller of For is the first. The
// others start when there is work, and end by themselves soon after the last.
// A nil Team is the caller alone.
type Team struct {
	alive   []atomic.Bool // By worker.
	current atomic.Pointer[batch]
}

type batch struct {
	do   func(worker, job int)
	jobs int64
	// Each worker has a share of the jobs, of which taken[worker] have been taken.
	taken    []paddedCount
	done     atomic.Int64
	finished sync.WaitGroup
}

type paddedCount struct {
	atomic.Int64
	_ cpu.CacheLinePad
}

// NewTeam returns a team of the given size.
func NewTeam(workers int) *Team { return &Team{alive: make([]atomic.Bool, workers)} }

// Workers returns the size of the team.
func (t *Team) Workers() int {
	if t == nil {
		return 1
	}
	return len(t.alive)
}

// For calls do for each job from 0 to jobs−1, and returns when all are done.
// Calls with the same worker never overlap. Which worker gets which job is left
// to chance, so results must not depend on it. The caller never waits for a
// worker that has not begun a job, so a busy machine costs little.
func (t *Team) For(jobs int, do func(worker, job int)) {
	if t.Workers() == 1 || jobs <= 1 {
		for job := range jobs {
			do(0, job)
		}
		return
	}
	b := &batch{do: do, jobs: int64(jobs), taken: make([]paddedCount, len(t.alive))}
	b.finished.Add(jobs)
	t.current.Store(b)
	for worker := 1; worker < min(len(t.alive), jobs); worker++ {
		if t.alive[worker].CompareAndSwap(false, true) {
			go t.help(worker)
		}
	}
	b.work(0)
	for idle := 0; idle < patience && b.done.Load() < b.jobs; idle++ {
		runtime.Gosched()
	}
	b.finished.Wait()
}

func (t *Team) help(worker int) {
	defer t.alive[worker].Store(false)
	var last *batch
	for idle := 0; idle < patience; idle++ {
		if b := t.current.Load(); b != last {
			b.work(worker)
			last, idle = b, 0
		}
		runtime.Gosched()
	}
}

// work does a worker's own share first, whose data its cache may still hold from
// the last batch, and then helps with the others.
func (b *batch) work(worker int) {
	workers := int64(len(b.taken))
	for i := range workers {
		owner := (int64(worker) + i) % workers
		first, end := owner*b.jobs/workers, (owner+1)*b.jobs/workers
		for job := first + b.taken[owner].Add(1) - 1; job < end; job = first + b.taken[owner].Add(1) - 1 {
			b.do(worker, int(job))
			b.finished.Done()
			b.done.Add(1)
		}
	}
}
