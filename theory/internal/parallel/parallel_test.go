package parallel

import (
	"sync/atomic"
	"testing"
)

func TestEachJobRunsOnceAndWorkersNeverOverlap(t *testing.T) {
	for _, team := range []*Team{nil, NewTeam(1), NewTeam(5)} {
		busy := make([]atomic.Bool, team.Workers())
		for jobs := range 60 {
			runs := make([]int, jobs)
			team.For(jobs, func(worker, job int) {
				if busy[worker].Swap(true) {
					t.Errorf("worker %d has two jobs at once", worker)
				}
				runs[job]++
				busy[worker].Store(false)
			})
			for job, count := range runs {
				if count != 1 {
					t.Fatalf("job %d of %d ran %d times", job, jobs, count)
				}
			}
		}
	}
}
