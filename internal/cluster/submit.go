package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/internal/progress"
	"github.com/perturb/perturb/internal/rundir"
)

// collectors is how many results are fetched at once, so that the disk and the
// network wait side by side.
const collectors = 4

// submission is a run while its submitter is attached to it.
type submission struct {
	*Submitter
	queue   *queue
	dir     *rundir.Dir
	display *progress.Display
	changed signal
	// resume is the trial that may clear a device's halt, or -1.
	resume int
	models map[string]*blob // By path in the directory.

	mu       sync.Mutex
	result   *rundir.Result
	trials   map[int]*trialState // Those that were not complete at first.
	awaited  map[int]bool        // Those that have neither completed nor failed since.
	lastNews time.Time           // Zero until a worker is heard of.
	// alone is when each list of workers was last found to be all there are.
	alone map[string]time.Time
}

// trialState is what the submitter has learnt of a trial since it attached.
type trialState struct {
	ticket   uint64 // The newest.
	answered uint64 // The ticket of the result that was stored last.
	hasFiles bool   // That result had a parcel.
	busy     bool   // A result is being stored.
	journal  *blob  // What the newest task goes on from.
	failedOn []string
	lastBeat time.Time
	steps    float64 // As counted in the display.
}

// follow sees a run through until no trial is awaited or the workers have stopped.
func (s *Submitter) follow(ctx context.Context, q *queue, dir *rundir.Dir, result *rundir.Result, trials []int, resumed bool) error {
	if len(trials) == 0 {
		return nil
	}
	if q.Version != thisVersion() {
		return fmt.Errorf("the run was submitted by perturb %s, and this is perturb %s", q.Version, thisVersion())
	}
	sub := &submission{
		Submitter: s, queue: q, dir: dir, changed: newSignal(), resume: -1, models: map[string]*blob{},
		result: result, trials: map[int]*trialState{}, awaited: map[int]bool{}, alone: map[string]time.Time{},
	}
	if resumed {
		sub.resume = trials[0]
	} else {
		sub.lastNews = time.Now() // One has just answered the roll call.
	}
	total := 0.0
	for _, i := range trials {
		sub.trials[i], sub.awaited[i] = &trialState{lastBeat: time.Now()}, true
		total += s.Experiment.Outline(i).MostSteps()
	}
	sub.display = progress.Start(total, "submitting")
	defer sub.display.Close()
	stopListening, err := listen(s.Broker, q.id.beats("*"), sub.noteBeat)
	if err != nil {
		return err
	}
	defer stopListening()

	// Results are still collected while the workers stop.
	collecting, stopCollecting := context.WithCancel(context.WithoutCancel(ctx))
	group, collecting := errgroup.WithContext(collecting)
	for range collectors {
		group.Go(func() error { return sub.collect(collecting) })
	}
	supplying, stopSupplying := context.WithCancel(collecting)
	defer stopSupplying()
	defer context.AfterFunc(ctx, stopSupplying)()
	if ctx.Err() == nil {
		err = sub.supply(supplying)
	}
	if ctx.Err() != nil {
		err = sub.withdraw(collecting)
	}
	stopCollecting()
	if failure := group.Wait(); failure != nil {
		return failure
	}
	return err
}

func (s *submission) noteBeat(b beat, _ string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Trial < 0 || b.Trial >= len(s.result.Trials) {
		return
	}
	if s.lastNews = time.Now(); s.result.Trials[b.Trial].Status == rundir.Complete {
		s.Broker.tell(s.queue.id.stops(), b.Trial) // It woke after another had played its trial.
		return
	}
	s.trials[b.Trial].lastBeat = time.Now()
	s.advance(b.Trial, b.Steps)
	s.showStatus(b.Status)
}

// advance and showStatus are called with the lock held.
func (s *submission) advance(trial int, steps float64) {
	state := s.trials[trial]
	s.display.Add(steps - state.steps)
	state.steps = steps
}

func (s *submission) showStatus(ofTrial string) {
	if len(s.trials) > 1 {
		s.display.Status(fmt.Sprintf("%d of %d trials done", len(s.trials)-len(s.awaited), len(s.trials)))
	} else if ofTrial != "" {
		s.display.Status(ofTrial)
	}
}
