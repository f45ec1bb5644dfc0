package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
)

// collect stores results until ctx ends, or the directory cannot be written.
func (s *submission) collect(ctx context.Context) error {
	for ctx.Err() == nil {
		var msg jetstream.Msg
		err := s.Broker.try(ctx, 2*time.Second, func(ctx context.Context) (err error) {
			msg, err = s.queue.consumer.Next(jetstream.FetchContext(ctx))
			return err
		})
		if err == nil {
			if err := s.receive(ctx, msg); err != nil && ctx.Err() == nil {
				return err
			}
		} else if !errors.Is(err, nats.ErrTimeout) {
			pause(ctx, 100*time.Millisecond)
		}
	}
	return nil
}

// receive deals with one result. One that it does not acknowledge comes again.
func (s *submission) receive(ctx context.Context, msg jetstream.Msg) error {
	var r result
	if json.Unmarshal(msg.Data(), &r) != nil || r.Trial < 0 || r.Trial >= len(s.result.Trials) {
		_ = msg.Term() // Or the next time.
		return nil
	}
	s.mu.Lock()
	state, isNews := s.trials[r.Trial], s.isNews(&r)
	if state != nil && state.busy {
		s.mu.Unlock()
		return nil
	}
	var journal *blob
	if s.lastNews = time.Now(); isNews {
		state.busy, journal = true, state.journal
	}
	s.mu.Unlock()

	if isNews {
		stored, err := s.keep(ctx, &r)
		s.mu.Lock()
		state.busy = false
		s.mu.Unlock()
		if !stored {
			return err
		}
	}
	if s.Broker.try(ctx, requestTimeout, msg.DoubleAck) == nil {
		s.queue.remove(ctx, r.Parcel)
		s.queue.remove(ctx, journal)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.awaited) == 0 || s.awaited[r.Trial] || s.queue.Device {
		s.changed.raise()
	}
	return nil
}

// isNews reports whether a result says more than the directory holds. It is
// called with the lock held.
func (s *submission) isNews(r *result) bool {
	state := s.trials[r.Trial]
	switch {
	case s.result.Trials[r.Trial].Status == rundir.Complete:
		return false
	case r.Status == rundir.Complete && s.queue.Reproducible:
		return true // Whoever played it, and from wherever, it is the same.
	case r.Ticket == state.answered:
		return r.Parcel != nil && !state.hasFiles // A worker that was given up for lost is back.
	}
	return r.Ticket >= state.ticket
}

// keep puts a result on the disk, and reports whether it is done with.
func (s *submission) keep(ctx context.Context, r *result) (stored bool, err error) {
	var outcome rundir.Outcome
	cause, culprit := r.Error, r.Worker
	if r.Parcel != nil {
		outcome, err = s.dir.Unpack(s.queue.open(ctx, r.Parcel), r.Trial, s.accept)
		damaged := isAny(err, jetstream.ErrObjectNotFound, jetstream.ErrDigestMismatch, errOversized)
		switch {
		case errors.Is(err, errUnfetched) && !damaged:
			return false, nil
		case damaged: // As after a crash of the broker's machine.
			cause, culprit = err.Error(), "the broker"
		case errors.Is(err, rundir.ErrBadParcel):
			cause = fmt.Sprintf("from the worker %s: %v", r.Worker, err)
		case err != nil:
			return false, err
		}
	}
	hasFiles := r.Parcel != nil && err == nil
	if !hasFiles {
		if outcome, err = run.Fail(s.dir, s.Experiment.Trial(r.Trial), cause); err != nil {
			return false, err
		}
	}
	if outcome.Status != rundir.Complete {
		// Another task may follow, which must not be taken for this one.
		if s.queue.purge(ctx, s.queue.id.stored("trial", r.Trial), r.Ticket) != nil || s.queue.purge(ctx, s.queue.id.stored("claim", r.Trial, r.Ticket), 0) != nil {
			return false, nil
		}
	}
	trial := s.Experiment.Trial(r.Trial)
	outcome.Settings = trial.Settings
	again := outcome.Status == rundir.Failed && !r.Lost && s.tryElsewhere(ctx, trial, culprit)
	s.record(r, trial, outcome, hasFiles, again)
	return true, nil
}

// accept refuses steps that would not read as one table with the other trials'.
func (s *submission) accept(t *rundir.Trial) error {
	if t.Environment == nil {
		return nil
	}
	if schema := steps.SchemaOf(*t.Environment); schema.Signature() != s.queue.Columns {
		return fmt.Errorf("its environment has the columns %s, and the run has %s", schema.Signature(), s.queue.Columns)
	}
	return nil
}

// tryElsewhere reports whether a trial that failed should go to another worker,
// so that one broken machine does not fail a whole sweep.
func (s *submission) tryElsewhere(ctx context.Context, trial *experiment.Trial, culprit string) bool {
	const remembered = 10 * time.Second // Finding that there is no other takes seconds.
	s.mu.Lock()
	state := s.trials[trial.Index]
	hopeless := !s.queue.Reproducible || slices.Contains(state.failedOn, culprit) || len(state.failedOn) >= trial.Retries
	failedOn := append(slices.Clip(state.failedOn), culprit)
	key := strings.Join(failedOn, " ")
	hopeless = hopeless || time.Since(s.alone[key]) < remembered || !s.awaited[trial.Index]
	s.mu.Unlock()
	if hopeless {
		return false
	}
	found := s.queue.hasWorkerExcept(ctx, failedOn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if state.failedOn = failedOn; !found {
		s.alone[key] = time.Now()
	}
	return found
}

func (s *submission) record(r *result, trial *experiment.Trial, outcome rundir.Outcome, hasFiles, again bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.trials[r.Trial]
	state.ticket, state.answered, state.hasFiles = max(state.ticket, r.Ticket), r.Ticket, hasFiles
	s.result.Trials[r.Trial] = outcome
	switch {
	case outcome.Status == rundir.Complete:
		delete(s.awaited, r.Trial)
		s.advance(r.Trial, trial.MostSteps())
	case again:
		slog.Warn(fmt.Sprintf("trial %d failed on the worker %s, and is queued again: %s", r.Trial, r.Worker, outcome.Error))
	case outcome.Status == rundir.Failed:
		delete(s.awaited, r.Trial)
		if len(s.trials) > 1 {
			slog.Error(fmt.Sprintf("trial %d failed: %s", r.Trial, outcome.Error))
		}
	}
	// It has halted, or someone beside it has stopped it. Another envd would not know.
	if s.queue.Device && outcome.Status != rundir.Complete {
		clear(s.awaited)
	}
	s.showStatus("")
}
