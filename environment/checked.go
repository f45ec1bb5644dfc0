package environment

import (
	"context"
	"fmt"
	"slices"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Checked returns an opener whose environments enforce the contract both ways.
// A bad call is [transport.ErrInvalid] and never reaches the environment; a bad
// answer is [transport.ErrProtocol]. [Service] and [Remote] already do this.
func Checked(open Opener) Opener {
	return func(ctx context.Context, request Request) (Environment, error) {
		return openChecked(ctx, open, request)
	}
}

type checked struct {
	Environment
	spec  Spec
	lanes *space.Lanes
}

func openChecked(ctx context.Context, open Opener, request Request) (*checked, error) {
	if request.Lanes < 1 || request.Lanes > space.MaxLanes {
		return nil, transport.Errorf(transport.ErrInvalid, "%d lanes are asked for, want 1 to %d", request.Lanes, space.MaxLanes)
	}
	if len(request.Config) == 0 {
		request.Config = []byte("{}")
	}
	env, err := open(ctx, request)
	if err != nil {
		return nil, err
	}
	spec := env.Spec()
	lanes := spec.Lanes(request.Lanes)
	if err = spec.Validate(); err != nil {
		err = transport.Errorf(transport.ErrProtocol, "the environment's declaration is refused: %w", err)
	} else if lanes > spec.MaxLanes() {
		err = transport.Errorf(transport.ErrExhausted, "%d lanes pass the limit of %d MiB for one batch; at most %d fit", lanes, space.MaxRowBytes>>20, spec.MaxLanes())
	}
	if err != nil {
		_ = env.Close() // Nothing has moved, and the refusal matters more.
		return nil, err
	}
	return &checked{env, spec, space.NewLanes(lanes)}, nil
}

func (c *checked) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (Outcome, error) {
	if len(lanes) == 0 {
		return Outcome{}, transport.Errorf(transport.ErrInvalid, "a reset is refused: no lane is named")
	}
	if err := c.lanes.Start(lanes, seeds); err != nil {
		return Outcome{}, transport.Errorf(transport.ErrInvalid, "a reset is refused: %w", err)
	}
	outcome, err := c.Environment.Reset(ctx, lanes, seeds)
	if err != nil {
		return Outcome{}, err
	}
	return outcome, c.accept(&outcome, lanes, false)
}

func (c *checked) Step(ctx context.Context, lanes []uint32, actions space.Batch) (Outcome, error) {
	err := c.lanes.CheckLive(lanes)
	if err == nil {
		err = c.spec.Actions.CheckActions(actions, len(lanes))
	}
	if err != nil {
		return Outcome{}, transport.Errorf(transport.ErrInvalid, "a step is refused: %w", err)
	}
	outcome, err := c.Environment.Step(ctx, lanes, actions)
	if err != nil {
		return Outcome{}, err
	}
	return outcome, c.accept(&outcome, lanes, c.spec.Rewards)
}

func (c *checked) accept(outcome *Outcome, lanes []uint32, rewards bool) error {
	if err := c.fault(outcome, lanes, rewards); err != nil {
		return transport.Errorf(transport.ErrProtocol, "the environment's outcome is refused: %w", err)
	}
	for _, end := range outcome.Ends {
		c.lanes.End(end.Lane)
	}
	return nil
}

func (c *checked) fault(outcome *Outcome, lanes []uint32, rewards bool) error {
	if err := c.spec.Observations.CheckObservations(outcome.Observations, len(lanes)); err != nil {
		return err
	}
	if err := space.CheckOptional("rewards", outcome.Rewards, rewards, len(lanes)); err != nil {
		return err
	}
	if err := space.CheckOptional("times", outcome.Times, c.spec.Times, len(lanes)); err != nil {
		return err
	}
	for _, end := range outcome.Ends {
		at, found := slices.BinarySearch(lanes, end.Lane)
		if !found {
			return fmt.Errorf("lane %d ends out of order, or was not in the request", end.Lane)
		}
		lanes = lanes[at+1:]
		if end.Ending == space.Ongoing || end.Ending > space.Interrupted {
			return fmt.Errorf("lane %d ends as %v, want terminated, truncated or interrupted", end.Lane, end.Ending)
		}
	}
	return nil
}
