package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/cores"
	"github.com/perturb/perturb/internal/episode"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/space"
)

const (
	// syncInterval is the most work that a crash of the machine can cost.
	syncInterval = time.Second
	// maxInterrupted is how many of a device's episodes in a row may be cut short
	// before it counts as broken.
	maxInterrupted = 5
)

// attempt is a trial while one set of streams lasts.
type attempt struct {
	*trial
	layout
	agent    agent.Agent
	observed []int
	device   bool
	envs     []environment.Environment
	players  []*episode.Player
	turns    atomic.Int64 // Of all streams.
}

// attempt plays the rounds that the log lacks.
func (t *trial) attempt(ctx context.Context) (err error) {
	// A device that halted in the last episode is opened once more, to lift the halt.
	if len(t.log.Rounds) > t.Rounds && (!t.Resume || !experiment.IsDevice(*t.log.Spec)) {
		return nil
	}
	a := &attempt{trial: t}
	defer func() { err = a.close(err) }()
	if err := a.open(ctx); err != nil {
		return err
	}
	for round := len(t.log.Rounds) + 1; round <= t.Rounds+1; round++ {
		if err := a.play(ctx, round); err != nil {
			return err
		}
		if err := a.study(ctx, round); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) open(ctx context.Context) error {
	if err := a.slot.connect(ctx, a.Trial); err != nil {
		return err
	}
	if a.log.Spec == nil {
		spec, err := a.slot.describe(ctx, a.Trial)
		if err == nil {
			err = a.log.Begin(spec)
		}
		if err != nil {
			return err
		}
	}
	spec := *a.log.Spec
	setup, observed, err := a.Agent.Setup(spec)
	if err != nil {
		return err
	}
	if a.agent, err = a.slot.openAgent(ctx, setup); err != nil {
		return err
	}
	a.layout, a.observed, a.device = chooseLayout(a.Trial, spec, a.slot.sharers), observed, experiment.IsDevice(spec)
	settings := episode.Settings{
		Seed: a.Seed, Lanes: a.lanes, Steps: a.Steps, Observe: observed, LogEvery: syncInterval,
		Stepped: func(taken, unused int) {
			a.turns.Add(int64(min(taken, 1)))
			a.advance(float64(taken + unused))
		},
		Ended: a.ended,
	}
	if a.device {
		settings.LogEvery = 0
	}
	processes, err := a.slot.environments(ctx, a.Trial, a.processes)
	if err != nil {
		return err
	}
	for stream := range a.streams {
		env, err := a.slot.openEnvironment(ctx, processes[stream%len(processes)], a.Trial, a.lanes, a.Resume)
		if err != nil {
			return err
		}
		// One resume clears one halt, not also the next.
		a.envs, a.Resume = append(a.envs, env), false
		opened := env.Spec()
		if err := a.log.Begin(opened); err != nil {
			return err
		}
		settings.Lanes = opened.Lanes(a.lanes)
		a.players = append(a.players, episode.NewPlayer(env, settings, a.batch))
	}
	return nil
}

// close ends the streams of an attempt that err ended, and returns what to report.
func (a *attempt) close(err error) error {
	for _, env := range a.envs {
		if a.device {
			a.status("waiting for the device to go safe")
		}
		// A simulator that fails to close has lost nothing, but a device may not be
		// safe. A stream that had failed already just repeats why.
		if closeErr := env.Close(); a.device && closeErr != nil && !errors.Is(err, errors.Unwrap(closeErr)) {
			err = errors.Join(closeErr, err)
		}
	}
	return err
}

func (a *attempt) roundName(round int) string {
	if round > a.Rounds {
		return "evaluation"
	}
	return fmt.Sprintf("round %d of %d", round, a.Rounds)
}

// play plays the episodes of a round that the log lacks.
func (a *attempt) play(ctx context.Context, round int) error {
	a.status("%s", a.roundName(round))
	missing := a.log.Missing(round, a.Episodes)
	if len(missing) == 0 {
		return nil
	}
	defer a.shareCore()()
	// When one stream fails, the others stop between two steps. One that was cut off
	// within a step would lose it, and hold its lanes after the next had asked for them.
	group, healthy := errgroup.WithContext(ctx)
	batches := make(chan triallog.Span)
	for _, player := range a.players {
		group.Go(func() error {
			actor, err := a.agent.Act(healthy, agent.Play{Snapshot: a.log.Learned.Snapshot, Lanes: player.Lanes, Explore: round <= a.Rounds})
			if err != nil {
				return a.slot.agent.blame(err)
			}
			defer actor.Close()
			decide := agent.ActorFunc(func(_ context.Context, turn agent.Turn) (agent.Decision, error) {
				decision, err := actor.Decide(healthy, turn)
				return decision, a.slot.agent.blame(err)
			})
			for span := range batches {
				if err := player.Play(ctx, decide, round, span.First, span.Count, a.logger(span)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(batches)
		for _, span := range missing {
			for done := 0; done < span.Count; done += a.batch {
				select {
				case batches <- triallog.Span{Round: round, First: span.First + done, Count: min(a.batch, span.Count-done)}:
				case <-healthy.Done():
					return context.Cause(healthy)
				}
			}
		}
		return nil
	})
	return group.Wait()
}

// shareCore puts the trial's processes on one core until release, where that pays.
func (a *attempt) shareCore() (release func()) {
	if !a.Alone || !a.oneCore && !a.tryOneCore {
		return func() {}
	}
	var ours, users []int
	for p, section := range map[*peer]*experiment.Peer{&a.slot.env: &a.Environment.Peer, &a.slot.agent: &a.Agent.Peer} {
		if section.External() {
			users = append(users, p.child.Pid())
		} else {
			ours = append(ours, p.child.Pid())
		}
	}
	if a.oneCore {
		return cores.Share(ours...)
	}
	return cores.Try(a.turns.Load, ours, users)
}

// logger returns the function that puts a batch's rows into the journal.
func (a *attempt) logger(span triallog.Span) func(*steps.Rows) error {
	write := a.log.Batch(span)
	return func(rows *steps.Rows) error {
		if err := write(rows); err != nil {
			return err
		}
		if !a.device {
			a.log.SyncSoon()
			return nil
		}
		schema := a.log.Schema()
		a.status("%s: %s", a.roundName(span.Round), describeLastRow(&schema, rows))
		return a.log.Sync()
	}
}

func describeLastRow(schema *steps.Schema, rows *steps.Rows) string {
	const mostShown = 4
	var values []string
	piece, row := rows.Pieces[len(rows.Pieces)-1], rows.Len()-1
	for k, c := range slices.Concat(schema.Actions, schema.Observations) {
		if len(c.Shape) > 0 || k < len(schema.Actions) && piece.FirstStep+piece.Rows == 1 {
			continue
		}
		var value string
		if c.Discrete() {
			value = c.Choice(c.Index(rows.Columns[k], row))
		} else {
			value = fmt.Sprintf("%.6g", c.Float(rows.Columns[k], row))
		}
		values = append(values, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Name, value, c.Unit)))
	}
	return strings.Join(values[:min(len(values), mostShown)], ", ")
}

func (a *attempt) ended(episode int, end environment.End) error {
	if end.Ending == space.Interrupted {
		a.warn(triallog.Interrupted, fmt.Sprintf("episode %d was interrupted: %s", episode, end.Cause))
	}
	if !a.device {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.interrupted++; end.Ending != space.Interrupted {
		a.interrupted = 0
	}
	if a.interrupted >= maxInterrupted {
		return fmt.Errorf("%d episodes in a row were interrupted, the last because: %s", a.interrupted, end.Cause)
	}
	return nil
}
