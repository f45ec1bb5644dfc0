package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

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
	cause := r.Error
	if r.Parcel != nil {
		outcome, err = s.dir.Unpack(s.queue.open(ctx, r.Parcel), r.Trial, s.accept)
		damaged := isAny(err, jetstream.ErrObjectNotFound, jetstream.ErrDigestMismatch, errOversized)
		switch {
		case errors.Is(err, errUnfetched) && !damaged:
			return false, nil
		case damaged || errors.Is(err, rundir.ErrBadParcel):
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
			slog.Warn(fmt.Sprintf("trial %d: the broker did not remove its task", r.Trial))
		}
	}
	s.record(r, outcome, hasFiles)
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

func (s *submission) record(r *result, outcome rundir.Outcome, hasFiles bool) {
	trial := s.Experiment.Trial(r.Trial)
	outcome.Settings = trial.Settings
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.trials[r.Trial]
	state.ticket, state.answered, state.hasFiles = max(state.ticket, r.Ticket), r.Ticket, hasFiles
	s.result.Trials[r.Trial] = outcome
	switch outcome.Status {
	case rundir.Complete:
		delete(s.awaited, r.Trial)
		s.advance(r.Trial, trial.MostSteps())
	case rundir.Failed:
		delete(s.awaited, r.Trial)
		if s.queue.Device { // It may have halted, which another worker's envd would not know.
			clear(s.awaited)
		}
		if len(s.trials) > 1 {
			slog.Error(fmt.Sprintf("trial %d failed: %s", r.Trial, outcome.Error))
		}
	}
	s.showStatus("")
}

// withdraw takes back the trials that wait, stops those being played, and waits
// for their results. It returns the claims of those whose workers are silent.
func (s *submission) withdraw(ctx context.Context) (map[int]string, error) {
	s.display.Status("stopping the workers")
	if err := s.queue.purge(ctx, s.queue.id.stored("trial", "*"), 0); err != nil {
		return nil, err
	}
	began := time.Now()
	// The first pause lets a worker claim a task that it had already been handed.
	for pause(ctx, beatInterval/2) {
		s.Broker.tell(s.queue.id.stops(), everyTrial)
		claims, err := s.queue.trialsWith(ctx, "claim")
		if err != nil {
			return nil, err
		}
		results, err := s.queue.trialsWith(ctx, "result")
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		maps.DeleteFunc(claims, func(trial int, _ string) bool { return !s.awaited[trial] })
		waiting, lease := len(results) > 0, s.queue.lease()
		for trial := range claims {
			waiting = waiting || time.Since(began) < lease || time.Since(s.trials[trial].lastBeat) < lease
		}
		s.mu.Unlock()
		if !waiting {
			return claims, nil
		}
	}
	return nil, context.Cause(ctx)
}

// recordLosses fails the trials of silent workers, if playing them again would
// not give the same steps.
func (s *submission) recordLosses(ctx context.Context, claims map[int]string) error {
	for trial, subject := range claims {
		if s.queue.Reproducible || !s.awaited[trial] {
			continue
		}
		c, err := s.queue.readClaim(ctx, subject)
		if err != nil {
			return err
		}
		outcome, err := run.Fail(s.dir, s.Experiment.Trial(trial), c.loss(false))
		if err != nil {
			return err
		}
		s.record(&result{Trial: trial}, outcome, false)
	}
	return nil
}
