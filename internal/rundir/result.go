package rundir

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"
)

// Result is result.json.
type Result struct {
	Trials []Outcome `json:"trials"`
}

// Count returns how many trials have a status.
func (r *Result) Count(status string) int {
	n := 0
	for _, t := range r.Trials {
		if t.Status == status {
			n++
		}
	}
	return n
}

// Pending returns the directory's outcomes so far, and the trials that are not
// complete. The caller holds the lock.
func (d *Dir) Pending(settingsOf func(trial int) json.RawMessage) (*Result, []int, error) {
	result := &Result{Trials: make([]Outcome, d.Manifest.Trials)}
	var pending []int
	for i := range result.Trials {
		trial, err := d.Trial(i)
		if errors.Is(err, fs.ErrNotExist) {
			trial.Settings, trial.Status = settingsOf(i), Interrupted
		} else if err != nil {
			return nil, nil, err
		}
		if result.Trials[i] = trial.Outcome; trial.Status != Complete {
			pending = append(pending, i)
		} else if err := removeIfThere(d.journalPath(i)); err != nil {
			return nil, nil, err
		}
	}
	return result, pending, nil
}

// Fill gets the outcomes of some trials, in order, from several workers. No
// trial starts once ctx has ended.
func (r *Result) Fill(ctx context.Context, trials []int, workers int, do func(worker, trial int) Outcome) {
	queue := make(chan int, len(trials))
	for _, trial := range trials {
		queue <- trial
	}
	close(queue)
	var group sync.WaitGroup
	for worker := range min(workers, len(trials)) {
		group.Go(func() {
			for trial := range queue {
				if ctx.Err() == nil {
					r.Trials[trial] = do(worker, trial)
				}
			}
		})
	}
	group.Wait()
}

// End sets an outcome's status from the error that its trial, run under ctx,
// ended with.
func (o *Outcome) End(ctx context.Context, err error) {
	switch {
	case err == nil:
		o.Status = Complete
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		o.Status = Interrupted
	default:
		o.Status, o.Error = Failed, err.Error()
	}
}
