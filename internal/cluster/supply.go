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
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
)

const (
	// queueBatch is how many tasks are sent before their receipts are awaited.
	queueBatch = 256
	// quietTime is how long no worker may be heard before they are all called.
	quietTime = 2 * time.Second
)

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
	// A trial whose task was withdrawn may still be in a worker's hands.
	var claims map[int]uint64
	if !s.queue.Reproducible {
		if claims, err = s.heldTrials(ctx, tasks, results); err != nil {
			return err
		}
	}
	s.mu.Lock()
	wanted := slices.Sorted(maps.Keys(s.awaited))
	s.mu.Unlock()
	if s.queue.Device && len(wanted) > 0 {
		if wanted = wanted[:1]; len(tasks)+len(results)+len(claims) > 0 {
			wanted = nil
		}
	}
	wanted = slices.DeleteFunc(wanted, func(i int) bool { return tasks[i]+results[i]+claims[i] > 0 })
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
	s.mu.Lock()
	t = task{Trial: index, Resume: index == s.resume, FailedOn: s.trials[index].failedOn}
	s.mu.Unlock()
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

// withdraw takes back the trials that wait, stops those being played, and waits
// for their results.
func (s *submission) withdraw(ctx context.Context) error {
	s.display.Status("stopping the workers")
	if err := s.queue.purge(ctx, s.queue.id.stored("trial", "*"), 0); err != nil {
		return err
	}
	s.mu.Lock()
	for _, state := range s.trials { // One that was claimed just now has had no beat yet.
		state.lastBeat = time.Now()
	}
	s.mu.Unlock()
	// The first pause lets a worker claim a task that it had already been handed.
	for pause(ctx, beatInterval/2) {
		s.Broker.tell(s.queue.id.stops(), everyTrial)
		held, err := s.heldTrials(ctx, nil, nil)
		if err != nil {
			return err
		}
		results, err := s.queue.trialsWith(ctx, "result")
		if err != nil || len(held)+len(results) == 0 {
			return err
		}
	}
	return context.Cause(ctx)
}

// heldTrials returns the awaited trials that a worker has claimed and still has
// to answer. Without its task, no other worker would notice that one has fallen
// silent; so for what seeds do not reproduce, the loss is reported from here.
func (s *submission) heldTrials(ctx context.Context, tasks, results map[int]uint64) (map[int]uint64, error) {
	claims, err := s.queue.trialsWith(ctx, "claim")
	silent := map[int]uint64{}
	_, linked := s.Broker.linkState()
	s.mu.Lock()
	for trial, ticket := range claims {
		if state := s.trials[trial]; !s.awaited[trial] || ticket <= state.answered {
			delete(claims, trial)
		} else if min(time.Since(state.lastBeat), time.Since(linked)) > s.queue.lease() && !state.busy && tasks[trial]+results[trial] == 0 {
			silent[trial] = ticket
		}
	}
	s.mu.Unlock()
	for trial, ticket := range silent {
		if s.queue.Reproducible {
			delete(claims, trial)
			continue
		}
		subject := s.queue.id.stored("claim", trial, ticket)
		c, err := s.queue.readClaim(ctx, subject)
		if err == nil && len(c.Holders) > 0 {
			loss := result{Trial: trial, Ticket: ticket, Status: rundir.Failed, Error: lossError{claim: c}.Error(), Lost: true}
			err = s.queue.publishResult(ctx, &loss, subject)
		}
		if err != nil {
			return nil, err
		}
	}
	return claims, err
}
