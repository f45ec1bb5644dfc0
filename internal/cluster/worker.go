package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/settings"
)

const (
	// lookInterval is how often a worker looks for new runs and for trials whose
	// lease has lapsed. Anything else is announced.
	lookInterval = time.Second
	// idleTime is how long a run's daemons are kept without work.
	idleTime = 5 * time.Second
)

// Worker takes trials from every run that it agrees to, in turn.
type Worker struct {
	Broker *Broker
	// Slots is how many trials it plays at once.
	Slots      int
	Allowances []*Allowance

	name    string
	scratch *scratch
	// floor is shared by the trials being played, except by one that may be what
	// has been killing workers: that one must take no other down with it.
	floor   sync.RWMutex
	work    signal // There may be a trial to take.
	pending sync.WaitGroup

	mu     sync.Mutex
	runs   []*joinedRun // The next to be asked first.
	unsafe error        // From a device that did not confirm its stop.
}

// joinedRun is a run that a worker takes trials from.
type joinedRun struct {
	*queue
	allowance *Allowance
	// held ends when the broker no longer holds the run.
	held    context.Context
	release func()

	fetching sync.Mutex
	parsed   *experiment.Unchecked

	// These are guarded by the worker's lock.
	idle     []*run.Slot
	playing  map[*play]bool
	lastUsed time.Time
}

// experiment returns the run's experiment, which is fetched once.
func (r *joinedRun) experiment(ctx context.Context) (*experiment.Unchecked, error) {
	r.fetching.Lock()
	defer r.fetching.Unlock()
	if r.parsed != nil {
		return r.parsed, nil
	}
	text, err := r.get(ctx, &r.Experiment, settings.MaxBytes)
	if err == nil {
		r.parsed, err = experiment.ParseUnchecked("the run's experiment.yaml", text)
	}
	return r.parsed, err
}

// Run serves until ctx ends. It then stops its trials and hands back what they
// have played, so that others go on from there. It fails if a device may not be
// safe.
func (w *Worker) Run(ctx context.Context) (err error) {
	host, _ := os.Hostname() // The process number alone still tells something.
	w.name, w.work = fmt.Sprintf("%s/%d", host, os.Getpid()), newSignal()
	if w.scratch, err = newScratch(); err != nil {
		return err
	}
	defer w.scratch.close()

	changed := newSignal()
	stopListening, err := listen(w.Broker, changeSubject, func(any, string) { changed.raise() })
	if err != nil {
		return err
	}
	defer stopListening()
	if err := w.answerCalls(ctx); err != nil {
		return err
	}
	slog.Info(fmt.Sprintf("worker %s (perturb %s) takes up to %d trials at once from %s", w.name, thisVersion(), w.Slots, w.Broker.Place.URL))
	w.pending.Go(func() {
		for refused := map[runID]bool{}; ; {
			w.look(ctx, refused)
			if w.work.raise(); !changed.wait(ctx, lookInterval) {
				return
			}
		}
	})
	w.dispatch(ctx)
	w.pending.Wait()
	for _, r := range w.runs {
		r.release()
		w.closeSlots(r.idle)
	}
	return w.unsafe
}

// agree returns what a run is played under, or why it is refused.
func (w *Worker) agree(t terms) (*Allowance, error) {
	if t.Version != thisVersion() {
		return nil, fmt.Errorf("it is perturb %s, and the run comes from perturb %.60s", thisVersion(), t.Version)
	}
	if slices.Contains(t.Except, w.name) {
		return nil, errors.New("it is not wanted")
	}
	return allowanceFor(w.Allowances, t.Needs)
}

// look brings the worker's runs up to date with the broker's. What fails here is
// tried again at the next look.
func (w *Worker) look(ctx context.Context, refused map[runID]bool) {
	held := map[runID]bool{}
	if w.Broker.try(ctx, requestTimeout, func(ctx context.Context) error {
		names := w.Broker.js.StreamNames(ctx, jetstream.WithStreamListSubject(runID("*").stored("offer")))
		for name := range names.Name() {
			held[runID(strings.TrimPrefix(name, streamPrefix))] = true
		}
		return names.Err()
	}) != nil {
		return
	}
	for id := range refused {
		if !held[id] {
			delete(refused, id)
		}
		delete(held, id)
	}

	var unused []*run.Slot
	w.mu.Lock()
	w.runs = slices.DeleteFunc(w.runs, func(r *joinedRun) bool {
		gone := !held[r.id]
		if delete(held, r.id); gone {
			r.release()
		}
		if gone || len(r.playing) == 0 && time.Since(r.lastUsed) > idleTime {
			unused, r.idle = append(unused, r.idle...), nil
		}
		return gone
	})
	w.mu.Unlock()
	w.pending.Go(func() { w.closeSlots(unused) })

	for id := range held {
		var q *queue
		if w.Broker.try(ctx, requestTimeout, func(ctx context.Context) (err error) {
			q, err = openQueue(ctx, w.Broker, id, trialConsumer)
			return err
		}) != nil {
			continue
		}
		if err := w.join(q); err != nil {
			slog.Warn(fmt.Sprintf("this worker refuses the run %s: %v", id, err))
			refused[id] = true
		}
	}
}

func (w *Worker) join(q *queue) (err error) {
	r := &joinedRun{queue: q, playing: map[*play]bool{}}
	if r.allowance, err = w.agree(q.terms); err != nil {
		return err
	}
	stopListening, err := listen(w.Broker, q.id.stops(), func(trial int, _ string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for p := range r.playing {
			if trial == everyTrial || trial == p.Trial {
				p.stop()
			}
		}
	})
	if err != nil {
		return err
	}
	held, cancel := context.WithCancelCause(context.Background())
	r.held, r.release = held, func() {
		cancel(errGone)
		stopListening()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = append(w.runs, r)
	slog.Info(fmt.Sprintf("run %s: joined; it has %d trials", q.id, q.Trials))
	return nil
}

// dispatch takes a task whenever a slot is free, and never one more.
func (w *Worker) dispatch(ctx context.Context) {
	busy := make(chan struct{}, w.Slots)
	for {
		select {
		case <-ctx.Done():
			return
		case busy <- struct{}{}:
		}
		r, msg := w.take(ctx)
		for ; msg == nil; r, msg = w.take(ctx) {
			if !w.work.wait(ctx, lookInterval) {
				return
			}
		}
		p, err := w.newPlay(ctx, r, msg)
		if err != nil {
			slog.Warn(fmt.Sprintf("run %s: a task is dropped: %v", r.id, err))
			_ = msg.Term() // Or the next time.
			<-busy
			continue
		}
		w.pending.Go(func() {
			p.see()
			<-busy
			w.work.raise()
		})
	}
}

// take returns a task of the first run that has one, and puts that run last.
func (w *Worker) take(ctx context.Context) (*joinedRun, jetstream.Msg) {
	w.mu.Lock()
	runs := slices.DeleteFunc(slices.Clone(w.runs), func(r *joinedRun) bool { return r.Capacity > 0 && len(r.playing) >= r.Capacity })
	w.mu.Unlock()
	for _, r := range runs {
		if ctx.Err() != nil {
			break
		}
		batch, err := r.consumer.FetchNoWait(1)
		if err != nil {
			continue
		}
		for msg := range batch.Messages() {
			w.mu.Lock()
			if at := slices.Index(w.runs, r); at >= 0 {
				w.runs = append(slices.Delete(w.runs, at, at+1), r)
			}
			w.mu.Unlock()
			return r, msg
		}
	}
	return nil, nil
}

// borrowSlot returns the slot that a run used last, whose daemons are running.
func (w *Worker) borrowSlot(r *joinedRun) *run.Slot {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(r.idle) == 0 {
		return run.NewSlot(r.allowance.dir)
	}
	slot := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return slot
}

func (w *Worker) returnSlot(r *joinedRun, slot *run.Slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.held.Err() != nil {
		w.pending.Go(func() { w.closeSlots([]*run.Slot{slot}) })
		return
	}
	r.idle, r.lastUsed = append(r.idle, slot), time.Now()
}

func (w *Worker) closeSlots(slots []*run.Slot) {
	for _, slot := range slots {
		if err := slot.Close(); err != nil {
			slog.Error(err.Error())
			w.mu.Lock()
			w.unsafe = errors.Join(w.unsafe, err)
			w.mu.Unlock()
		}
	}
}
