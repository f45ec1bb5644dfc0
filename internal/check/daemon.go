package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/perturb/perturb/internal/child"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/transport"
)

// daemon is one of a trial's peers, and its process if that is ours.
type daemon struct {
	Name, Address string
	Options       transport.DialOptions
	child         *child.Child
}

// reach finds or starts a trial's environment, or its agent.
func reach(ctx context.Context, trial *experiment.Trial, dir string, agent bool) (*daemon, error) {
	role, own, peer := "environment", "envd", &trial.Environment.Peer
	if agent {
		role, own, peer = "agent", "agentd", &trial.Agent.Peer
	}
	if peer.Address != "" {
		options := transport.DialOptions{TLS: peer.TLS, Token: os.Getenv(transport.TokenVariable)}
		return &daemon{Name: fmt.Sprintf("the %s at %s", role, peer.Address), Address: peer.Address, Options: options}, nil
	}
	program := child.Program{Name: role, Args: peer.Command, Dir: dir}
	var err error
	if len(peer.Command) > 0 {
		program.Path = peer.Command[0]
	} else if program.Path, err = os.Executable(); err == nil {
		program.Args = []string{own}
	} else {
		return nil, err
	}
	name := fmt.Sprintf("the %s (%s)", role, strings.Join(program.Args, " "))
	if !agent && trial.Environment.Instrument != nil {
		private, err := os.MkdirTemp("", "perturb-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(private)
		path := filepath.Join(private, "instrument.yaml")
		content, err := trial.Environment.InstrumentFile()
		if err == nil {
			err = os.WriteFile(path, content, 0o600)
		}
		if err != nil {
			return nil, err
		}
		program.Args, program.OwnStderr = append(program.Args, path), true
	}
	started, err := child.Start(ctx, program)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &daemon{name, started.Address, transport.DialOptions{Token: started.Token}, started}, nil
}

// Stop ends the daemon if it is our child.
func (d *daemon) Stop(timeout time.Duration) error {
	if d.child == nil {
		return nil
	}
	if err := d.child.Stop(timeout); err != nil {
		return fmt.Errorf("%s did not exit cleanly at the end of its standard input: %w", d.Name, err)
	}
	return nil
}
