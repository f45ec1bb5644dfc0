package run

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/space"
)

// Slot runs one trial at a time, and keeps its daemons from one to the next.
// Trials that run side by side have a slot each, so that one which brings a
// daemon down takes no other with it.
type Slot struct {
	dir        string
	env, agent peer
	copies     []*peer // Further processes of the environment; see [layout].
	device     bool    // The environment is a real thing, whose safe stop matters.
	sharers    int     // Of the latest job.
}

// NewSlot returns a slot whose commands run in dir.
func NewSlot(dir string) *Slot {
	return &Slot{dir: dir, env: peer{role: "environment", program: "envd"}, agent: peer{role: "agent", program: "agentd"}}
}

// Close stops the slot's children. It fails if a device may not be safe.
func (s *Slot) Close() error {
	var group errgroup.Group
	for _, p := range append(s.copies, &s.agent) {
		group.Go(p.drop)
	}
	err := s.env.drop()
	_ = group.Wait() // Nothing hangs on how an agent or a simulator ends.
	if err != nil && s.device {
		return s.env.blame(fmt.Errorf("THE DEVICE MAY NOT BE SAFE: %w", err))
	}
	return nil
}

// launch gives daemons only their share of the cores. Threads beyond it would
// spend the time of other trials on looking for work.
func (s *Slot) launch(trial *experiment.Trial) launch {
	how := launch{dir: s.dir, lease: trial.Lease}
	if s.sharers > 1 {
		how.threads = coresOfOne(s.sharers)
	}
	return how
}

// launchEnvironment is launch with the instrument's file, if the trial has one.
func (s *Slot) launchEnvironment(trial *experiment.Trial) (how launch, err error) {
	if how = s.launch(trial); trial.Environment.Instrument != nil {
		how.instrumentFile, err = trial.Environment.InstrumentFile()
	}
	return how, err
}

func (s *Slot) connect(ctx context.Context, trial *experiment.Trial) error {
	ofEnvironment, err := s.launchEnvironment(trial)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return s.env.connect(ctx, &trial.Environment.Peer, ofEnvironment) })
	group.Go(func() error { return s.agent.connect(ctx, &trial.Agent.Peer, s.launch(trial)) })
	return group.Wait()
}

// environments returns n processes of a connected trial's environment.
func (s *Slot) environments(ctx context.Context, trial *experiment.Trial, n int) ([]*peer, error) {
	for len(s.copies) < n-1 {
		s.copies = append(s.copies, &peer{role: s.env.role, program: s.env.program})
	}
	var group errgroup.Group
	for _, p := range s.copies[:n-1] {
		group.Go(func() error { return p.connect(ctx, &trial.Environment.Peer, s.launch(trial)) })
	}
	return append([]*peer{&s.env}, s.copies[:n-1]...), group.Wait()
}

func (s *Slot) openEnvironment(ctx context.Context, p *peer, trial *experiment.Trial, lanes int, resume bool) (environment.Environment, error) {
	env, err := environment.Remote(p.conn)(ctx, environment.Request{
		Kind: trial.Environment.Kind, Config: trial.Environment.Request, Lanes: lanes, Resume: resume,
	})
	if err != nil {
		return nil, p.blame(err)
	}
	p.stopTimeout, s.device = max(p.stopTimeout, env.Spec().StopTimeout), experiment.IsDevice(env.Spec())
	return namedEnvironment{env, p}, nil
}

func (s *Slot) openAgent(ctx context.Context, setup agent.Setup) (agent.Agent, error) {
	opened, err := agent.Remote(s.agent.conn)(ctx, setup)
	return opened, s.agent.blame(err)
}

// describe returns the spec of a trial's environment, and moves nothing.
func (s *Slot) describe(ctx context.Context, trial *experiment.Trial) (environment.Spec, error) {
	if world := trial.Environment.World; world != nil && !trial.Environment.External() {
		return world.Spec(), nil
	}
	if err := s.connect(ctx, trial); err != nil {
		return environment.Spec{}, err
	}
	env, err := s.openEnvironment(ctx, &s.env, trial, 1, false)
	if err != nil {
		return environment.Spec{}, err
	}
	return env.Spec(), env.Close()
}

// namedEnvironment puts its peer's name to each error.
type namedEnvironment struct {
	environment.Environment
	peer *peer
}

func (n namedEnvironment) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	outcome, err := n.Environment.Reset(ctx, lanes, seeds)
	return outcome, n.peer.blame(err)
}

func (n namedEnvironment) Step(ctx context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	outcome, err := n.Environment.Step(ctx, lanes, actions)
	return outcome, n.peer.blame(err)
}

func (n namedEnvironment) Close() error { return n.peer.blame(n.Environment.Close()) }
