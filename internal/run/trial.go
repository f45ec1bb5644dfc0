package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/transport"
)

// partBytes is about how much of a journal goes into one Parquet file. Files are
// converted side by side.
const partBytes = 32 << 20

// Job is a trial, and what it needs beyond its settings.
type Job struct {
	*experiment.Trial
	// From is the content of the model file that the agent starts from, if any.
	From []byte
	// Sharers is how many trials run at once on this machine, this one included.
	Sharers int
	// Alone says that this process does nothing else meanwhile, and so may be
	// moved to the trial's core.
	Alone bool
	// Resume tells the environment that the user has asked to go on after a halt.
	Resume bool
	// Progress is told of steps played or skipped, and negatively of those lost.
	// Status is told what is going on. Either may be nil.
	Progress func(steps float64)
	Status   func(string)
}

// Run plays a trial into a locked directory, from wherever its journal left off.
// However the trial ends, the steps taken are then in steps/.
func (s *Slot) Run(ctx context.Context, dir *rundir.Dir, job Job) rundir.Outcome {
	log, err := dir.OpenLog(job.Index)
	if err != nil {
		return rundir.Outcome{Settings: job.Settings, Status: rundir.Failed, Error: err.Error()}
	}
	defer log.Close()
	s.sharers = max(1, job.Sharers)
	t := &trial{Job: job, slot: s, log: log}
	if dropped := log.Dropped(); dropped > 0 {
		t.warn(triallog.Damage, fmt.Sprintf("the last %d bytes of the journal are damaged and were dropped; all before them is kept", dropped))
	}
	if len(log.Rounds) == 0 {
		log.Learned = agent.Learned{Snapshot: job.From}
		if json.Valid(job.From) {
			log.Learned.Model = job.From
		}
	}

	err = t.persist(ctx)
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Note(triallog.Failure, err.Error())
	}
	result := rundir.TrialOf(log)
	result.Settings = job.Settings
	result.End(ctx, err)
	if err == nil {
		result.Evaluation = log.Rounds[job.Rounds].Evaluation
	}
	if ctx.Err() == nil { // A failed trial has no work left either.
		t.advanceTo(job.MostSteps())
	}
	t.status("writing the steps")
	if saveErr := dir.Save(job.Index, &result, log.Learned, log.Parts(partBytes)); saveErr != nil {
		result.Status, result.Error = rundir.Failed, cmp.Or(result.Error, saveErr.Error())
	}
	return result.Outcome
}

// trial is a job while it runs.
type trial struct {
	Job
	slot *Slot
	log  *triallog.Log

	mu          sync.Mutex
	advanced    float64
	interrupted int // Episodes in a row.
}

func (t *trial) warn(kind, message string) {
	slog.Warn(fmt.Sprintf("trial %d: %s", t.Index, message))
	t.log.Note(kind, message)
}

func (t *trial) status(format string, args ...any) {
	if t.Status != nil {
		t.Status(fmt.Sprintf(format, args...))
	}
}

func (t *trial) advance(steps float64) {
	t.mu.Lock()
	t.advanced += steps
	t.mu.Unlock()
	if t.Progress != nil {
		t.Progress(steps)
	}
}

func (t *trial) advanceTo(steps float64) { t.advance(steps - t.advanced) }

// persist makes attempts at the trial until one ends otherwise than by losing a
// peer, or too many in a row have got no further.
func (t *trial) persist(ctx context.Context) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	reached := -1
	for failures := 0; ; {
		t.advanceTo(float64(t.log.Episodes()) * float64(t.Steps))
		err := t.attempt(ctx)
		lost := lostPeer(err)
		if lost == nil || ctx.Err() != nil {
			return err
		}
		// Whoever stops a device's own daemon wants the device to stay stopped.
		if t.slot.device && lost == &t.slot.env && lost.child != nil && errors.Is(err, transport.ErrStopping) {
			return lost.dropLost(err)
		}
		if now := t.log.Episodes() + len(t.log.Rounds); now > reached {
			reached, failures = now, 0
			pauses.Reset()
		}
		remedy, pause := "reconnecting", pauses.NextBackOff()
		if lost.child != nil {
			remedy, pause = "restarting it", 0
		}
		err = lost.dropLost(err)
		if failures++; failures > t.Retries {
			return fmt.Errorf("%w; gave up after %d retries", err, t.Retries)
		}
		t.warn(triallog.Retry, fmt.Sprintf("%v; %s (retry %d of %d)", err, remedy, failures, t.Retries))
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
