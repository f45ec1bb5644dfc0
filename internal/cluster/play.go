package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
)

// maxModelBytes bounds the model that a trial starts from.
const maxModelBytes = 1 << 30

// play is a task in a worker's hands.
type play struct {
	task
	worker *Worker
	run    *joinedRun
	msg    jetstream.Msg
	ticket uint64
	path   string // Of its own run directory.
	// ctx ends when the trial is to stop. Its result is delivered all the same.
	ctx  context.Context
	stop context.CancelFunc

	mu      sync.Mutex
	claimed bool
	beat    beat
}

func (w *Worker) newPlay(ctx context.Context, r *joinedRun, msg jetstream.Msg) (*play, error) {
	p := &play{worker: w, run: r, msg: msg, path: filepath.Join(w.scratch.path, rand.Text())}
	if !r.Reproducible && r.allowance.dir != "" {
		// Steps that cannot be had again must outlast a crash, and a reboot.
		p.path = filepath.Join(r.allowance.dir, "perturb-trial-"+rand.Text()[:16])
	}
	metadata, err := msg.Metadata()
	if err == nil {
		err = json.Unmarshal(msg.Data(), &p.task)
	}
	if err == nil && (p.Trial < 0 || p.Trial >= r.Trials) {
		err = fmt.Errorf("there is no trial %d among %d", p.Trial, r.Trials)
	}
	if err != nil {
		return nil, err
	}
	p.ticket, p.beat = metadata.Sequence.Stream, beat{Trial: p.Trial}
	p.ctx, p.stop = context.WithCancel(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	r.playing[p] = true
	return p, nil
}

// see sees a task through. If no result gets out, the task's lease lapses and
// the broker offers it again.
func (p *play) see() {
	w, r := p.worker, p.run
	defer func() {
		p.stop()
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(r.playing, p)
	}()
	defer context.AfterFunc(r.held, p.stop)()
	defer every(beatInterval, p.sendBeat)()
	if slices.Contains(p.FailedOn, w.name) && r.hasWorkerExcept(p.ctx, p.FailedOn) {
		_ = p.msg.NakWithDelay(time.Second) // Or the lease lapses.
		return
	}

	began := time.Now()
	answer := result{Trial: p.Trial, Ticket: p.ticket, Worker: w.name, Status: rundir.Failed}
	dir, outcome, err := p.play()
	if dir != nil {
		defer dir.Close()
	}
	switch {
	case dir == nil && (errors.Is(err, errHeld) || p.ctx.Err() != nil):
		return
	case err != nil:
		_, answer.Lost = errors.AsType[lossError](err)
		answer.Error = err.Error()
	default:
		answer.Status, answer.Error = outcome.Status, outcome.Error
	}
	if err = p.deliver(&answer, dir); err == nil {
		slog.Info(fmt.Sprintf("run %s, trial %d: %s after %v", r.id, p.Trial, describe(&answer), time.Since(began).Round(time.Millisecond)))
	} else if !errors.Is(err, errGone) || !r.Reproducible {
		slog.Warn(fmt.Sprintf("run %s, trial %d: the result was not delivered: %v", r.id, p.Trial, err))
	}
	if dir == nil {
		return
	}
	if dir.Close(); !r.Reproducible && (err != nil || answer.Parcel == nil) {
		slog.Warn(fmt.Sprintf("run %s, trial %d: its steps are kept in %s", r.id, p.Trial, p.path))
	} else if err := os.RemoveAll(p.path); err != nil {
		slog.Warn(err.Error())
	}
}

func describe(r *result) string {
	if r.Error == "" {
		return r.Status
	}
	return fmt.Sprintf("%s (%s)", r.Status, r.Error)
}

// sendBeat keeps the task from being offered again, and once it is claimed tells
// the submitter and any rival how far it has come.
func (p *play) sendBeat() {
	_ = p.msg.InProgress() // The next one may get through.
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.claimed {
		p.run.broker.tell(p.run.id.beats(p.Trial), p.beat)
	}
}

// play checks, claims and plays the trial. It returns a directory if it played.
func (p *play) play() (*rundir.Dir, rundir.Outcome, error) {
	w, r := p.worker, p.run
	e, err := r.experiment(p.ctx)
	var trial *experiment.Trial
	if err == nil {
		trial, err = e.Trial(p.Trial)
	}
	if err == nil {
		err = r.allowance.admit(trial)
	}
	if err != nil {
		return nil, rundir.Outcome{}, fmt.Errorf("the worker %s cannot take it: %w", w.name, err)
	}
	leaveFloor, err := p.claim(trial.Retries)
	if err != nil {
		return nil, rundir.Outcome{}, err
	}
	defer leaveFloor()
	job, dir, err := p.setUp(trial)
	if err != nil {
		return nil, rundir.Outcome{}, fmt.Errorf("the worker %s: %w", w.name, err)
	}
	slot := w.borrowSlot(r)
	defer w.returnSlot(r, slot)
	return dir, slot.Run(p.ctx, dir, job), nil
}

// claim makes the task ours, if it may be played once more.
func (p *play) claim(retries int) (leaveFloor func(), _ error) {
	r, subject := p.run, p.run.id.stored("claim", p.Trial, p.ticket)
	c, err := r.readClaim(p.ctx, subject)
	lost := len(c.Holders)
	if err == nil && lost > 0 {
		var alive bool
		if alive, err = r.isBeating(p.ctx, p.Trial); alive {
			return nil, errHeld
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w, for all that is known: %w", errHeld, err)
	}
	if lost > retries || lost > 0 && !r.Reproducible {
		return nil, lossError{c, r.Reproducible}
	}
	floor := p.worker.floor.RLocker()
	if lost > 0 {
		slog.Warn(fmt.Sprintf("run %s, trial %d: taking over from the silent worker %s", r.id, p.Trial, c.Holders[lost-1].Worker))
		removeAbandonedScratch()
		if lost >= min(2, retries) {
			floor = &p.worker.floor
		}
	}
	floor.Lock()
	// A claim that is begun is finished, or a stop would count as a lost worker.
	if err = p.ctx.Err(); err == nil {
		err = r.extendClaim(r.held, subject, c, holder{p.worker.name, p.path})
	}
	if err != nil {
		floor.Unlock()
		return nil, fmt.Errorf("%w, for all that is known: %w", errHeld, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claimed = true
	return floor.Unlock, nil
}

// setUp makes a run directory that holds what the trial goes on from.
func (p *play) setUp(trial *experiment.Trial) (job run.Job, dir *rundir.Dir, err error) {
	r := p.run
	job = run.Job{Trial: trial, Resume: p.Resume, Sharers: min(p.worker.Slots, r.Trials)}
	if r.Device {
		job.Sharers = 1
	} else if r.Capacity > 0 && r.Shared {
		job.Sharers = min(r.Capacity, r.Trials)
	} else if r.Capacity > 0 {
		job.Sharers = min(r.Capacity, job.Sharers)
	}
	job.Progress = func(steps float64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.beat.Steps += steps
	}
	job.Status = func(status string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.beat.Status = status
	}
	if p.From != nil {
		if job.From, err = r.get(r.held, p.From, maxModelBytes); err != nil {
			return job, nil, err
		}
	}
	if r.Reproducible {
		dir, err = rundir.Scratch(p.path)
	} else {
		dir, err = rundir.Create(p.path, rundir.Manifest{Command: rundir.Run, Trials: r.Trials}, nil)
	}
	if err != nil {
		return job, nil, err
	}
	if p.Journal != nil {
		if err = dir.Write(rundir.JournalPath(p.Trial), rundir.Copy(r.open(r.held, p.Journal))); err != nil {
			dir.Close()
			return job, nil, errors.Join(err, os.RemoveAll(p.path))
		}
	}
	return job, dir, nil
}

// deliver stores the trial's files, if there is a directory, publishes the result
// and only then gives up the task. It waits for a broker that is away.
func (p *play) deliver(answer *result, dir *rundir.Dir) (err error) {
	r, ctx := p.run, p.run.held
	if dir != nil {
		answer.Parcel, err = r.put(ctx, func(out io.Writer) error { return dir.Pack(out, p.Trial) })
		if err != nil && (ctx.Err() != nil || r.broker.hurried.Load()) {
			return err
		}
		if err != nil {
			if answer.Error == "" {
				answer.Error = fmt.Sprintf("its result could not be stored: %v", err)
			}
			answer.Status, answer.Error = rundir.Failed, fmt.Sprintf("the worker %s: %s", answer.Worker, answer.Error)
			if !r.Reproducible {
				answer.Error += "; its steps are kept there in " + p.path
			}
		}
	}
	const longestError = 1 << 16 // Well within one message.
	answer.Error = answer.Error[:min(len(answer.Error), longestError)]
	if err := r.publishResult(ctx, answer, rand.Text()); err != nil {
		return err
	}
	_ = p.msg.Ack() // At worst the trial is played twice, and counts once.
	return nil
}
