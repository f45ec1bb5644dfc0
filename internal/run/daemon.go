package run

import (
	"context"
	"fmt"
	"time"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/transport"
)

// Daemon is one of a trial's peers, started or found just as for a run, for
// a caller that talks to it directly.
type Daemon struct {
	Name, Address string
	Options       transport.DialOptions
	peer          *peer
}

// ReachEnvironment starts or finds a trial's environment. A command runs in dir.
func ReachEnvironment(ctx context.Context, trial *experiment.Trial, dir string) (*Daemon, error) {
	s := NewSlot(dir)
	how, err := s.launchEnvironment(trial)
	if err != nil {
		return nil, err
	}
	return s.env.reach(ctx, &trial.Environment.Peer, how)
}

// ReachAgent is [ReachEnvironment] for the agent.
func ReachAgent(ctx context.Context, trial *experiment.Trial, dir string) (*Daemon, error) {
	s := NewSlot(dir)
	return s.agent.reach(ctx, &trial.Agent.Peer, s.launch(trial))
}

func (p *peer) reach(ctx context.Context, want *experiment.Peer, how launch) (*Daemon, error) {
	err := p.connect(ctx, want, how)
	return &Daemon{p.name, p.address, p.options, p}, err
}

// Stop ends the daemon if it is our child, which may take the given time or the usual one.
func (d *Daemon) Stop(timeout time.Duration) error {
	d.peer.stopTimeout = max(d.peer.stopTimeout, timeout)
	if err := d.peer.drop(); err != nil {
		return fmt.Errorf("%s did not exit cleanly at the end of its standard input: %w", d.Name, err)
	}
	return nil
}
