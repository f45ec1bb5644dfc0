package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/internal/progress"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
)

const (
	// collectors is how many results are fetched at once, so that the disk and the
	// network wait side by side.
	collectors = 4
	// queueBatch is how many tasks are sent before their receipts are awaited.
	queueBatch = 256
	// quietTime is how long no worker may be heard before they are all called.
	quietTime = 2 * time.Second
)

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
}

// trialState is what the submitter has learnt of a trial since it attached.
type trialState struct {
	ticket   uint64 // The newest.
	answered uint64 // The ticket of the result that was stored last.
	hasFiles bool   // That result had a parcel.
	busy     bool   // A result is being stored.
	journal  *blob  // What the newest task goes on from.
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
		result: result, trials: map[int]*trialState{}, awaited: map[int]bool{},
	}
	if resumed {
		sub.resume = trials[0]
	} else {
		sub.lastNews = time.Now() // One has just answered the roll call.
	}
	total := 0.0
	for _, i := range trials {
		sub.trials[i], sub.awaited[i] = &trialState{}, true
		total += s.Experiment.Trial(i).MostSteps()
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
	var silent map[int]string
	if ctx.Err() == nil {
		err = sub.supply(supplying)
	}
	if ctx.Err() != nil {
		silent, err = sub.withdraw(collecting)
	}
	stopCollecting()
	if failure := group.Wait(); failure != nil {
		return failure
	}
	if err != nil {
		return err
	}
	return sub.recordLosses(context.WithoutCancel(ctx), silent)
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

// supply keeps every awaited trial in the broker, and the user told when nobody
// is there to play them. It returns once none is awaited.
func (s *submission) supply(ctx context.Context) error {
	began, absent := time.Now(), false
	for {
		s.mu.Lock()
		left, lastNews := len(s.awaited), s.lastNews
		s.mu.Unlock()
		if left == 0 {
			return nil
		}
		if err := s.queueMissing(ctx); isAny(err, errGone, errUnreadable) {
			return err
		} else if err != nil && ctx.Err() == nil {
			slog.Warn(fmt.Sprintf("%v; trying again", err))
		}
		if time.Since(lastNews) < quietTime {
			absent = false
		} else if time.Since(began) > rollCallTime && s.Broker.conn.IsConnected() {
			_, err := s.Broker.rollCall(ctx, s.queue.terms)
			if err == nil {
				s.mu.Lock()
				s.lastNews = time.Now()
				s.mu.Unlock()
			} else if lastNews.IsZero() && time.Since(began) > s.Wait {
				return err
			} else if !absent && ctx.Err() == nil {
				slog.Warn(fmt.Sprintf("%v; waiting", err))
			}
			absent = err != nil
		}
		// Looking costs in proportion to the trials, and seldom finds any missing.
		if !s.changed.wait(ctx, time.Second+time.Duration(left)*100*time.Microsecond) {
			return context.Cause(ctx)
		}
	}
}

// queueMissing queues the awaited trials that have neither a task nor a result.
// It looks in the order in which those come and go, so it misses none that moves.
func (s *submission) queueMissing(ctx context.Context) error {
	tasks, err := s.queue.trialsWith(ctx, "trial")
	if err != nil {
		return err
	}
	results, err := s.queue.trialsWith(ctx, "result")
	if err != nil {
		return err
	}
	s.mu.Lock()
	wanted := slices.Sorted(maps.Keys(s.awaited))
	s.mu.Unlock()
	if s.queue.Device && len(wanted) > 0 {
		if wanted = wanted[:1]; len(tasks)+len(results) > 0 {
			wanted = nil
		}
	}
	wanted = slices.DeleteFunc(wanted, func(i int) bool { return tasks[i] != "" || results[i] != "" })
	defer func() { s.resume = -1 }()
	for batch := range slices.Chunk(wanted, queueBatch) {
		if err := s.enqueue(ctx, batch); err != nil {
			return err
		}
		s.Broker.tell(changeSubject, nil)
	}
	return nil
}

// enqueue sends tasks. Any that does not arrive is found missing the next time.
func (s *submission) enqueue(ctx context.Context, trials []int) (err error) {
	tasks := make([]task, len(trials))
	for k, i := range trials {
		if tasks[k], err = s.makeTask(ctx, i); err != nil {
			return err
		}
	}
	return s.Broker.try(ctx, refusalPatience, func(ctx context.Context) error {
		receipts := make([]jetstream.PubAckFuture, len(tasks))
		for k, t := range tasks {
			receipts[k], err = s.Broker.js.PublishAsync(s.queue.id.stored("trial", t.Trial), encode(t), jetstream.WithExpectLastSequencePerSubject(0))
			if err != nil {
				return err
			}
		}
		for k, receipt := range receipts {
			select {
			case ack := <-receipt.Ok():
				s.mu.Lock()
				state := s.trials[trials[k]]
				state.ticket, state.journal = max(state.ticket, ack.Sequence), tasks[k].Journal
				s.mu.Unlock()
			case err := <-receipt.Err():
				if !isTaken(err) {
					return fmt.Errorf("queueing trial %d: %w", trials[k], err)
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}

// errUnreadable marks a file of the run directory that cannot be sent.
var errUnreadable = errors.New("cannot read the run directory")

func (s *submission) makeTask(ctx context.Context, index int) (t task, err error) {
	t = task{Trial: index, Resume: index == s.resume}
	if path := run.InputPath(s.Experiment.Trial(index)); path != "" {
		if s.models[path] == nil {
			if s.models[path], err = s.upload(ctx, path); err != nil {
				return t, err
			}
		}
		t.From = s.models[path]
	}
	if t.Journal, err = s.upload(ctx, rundir.JournalPath(index)); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return t, err
}

func (s *submission) upload(ctx context.Context, name string) (*blob, error) {
	file, err := os.Open(s.dir.Join(name))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	defer file.Close()
	return s.queue.put(ctx, rundir.Copy(file))
}
