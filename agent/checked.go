package agent

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// checkedActor enforces the contract both ways, at each end of the wire.
type checkedActor struct {
	Actor
	setup *Setup
	lanes *space.Lanes
}

func (c *checkedActor) Decide(ctx context.Context, turn Turn) (Decision, error) {
	if err := c.checkTurn(&turn); err != nil {
		return Decision{}, transport.Errorf(transport.ErrInvalid, "an observation is refused: %w", err)
	}
	decision, err := c.Actor.Decide(ctx, turn)
	if err != nil {
		return Decision{}, err
	}
	err = c.setup.Actions.CheckActions(decision.Actions, len(turn.Lanes))
	if n := len(decision.States); err == nil && n != 0 && n != len(turn.Lanes) {
		err = fmt.Errorf("there are %d states for %d lanes", n, len(turn.Lanes))
	}
	if err != nil {
		return Decision{}, transport.Errorf(transport.ErrProtocol, "the agent's decision is refused: %w", err)
	}
	return decision, nil
}

func (c *checkedActor) checkTurn(turn *Turn) error {
	if err := c.lanes.Start(turn.Started, turn.Seeds); err != nil {
		return err
	}
	if err := c.lanes.CheckLive(turn.Lanes); err != nil {
		return err
	}
	if len(turn.Lanes) < c.lanes.Len() {
		for _, lane := range turn.Started {
			if _, found := slices.BinarySearch(turn.Lanes, lane); !found {
				return fmt.Errorf("lane %d starts without an observation", lane)
			}
		}
	}
	if err := c.setup.Observations.CheckObservations(turn.Observations, len(turn.Lanes)); err != nil {
		return err
	}
	return space.CheckOptional("rewards", turn.Rewards, c.setup.Rewards, len(turn.Lanes))
}

func (s *Setup) checkLanes(lanes int) error {
	if lanes < 1 || lanes > space.MaxLanes {
		return transport.Errorf(transport.ErrInvalid, "%d lanes are asked for, want 1 to %d", lanes, space.MaxLanes)
	}
	if lanes*max(s.Observations.Width(), s.Actions.Width()) > space.MaxRowBytes {
		return transport.Errorf(transport.ErrExhausted, "%d lanes pass the limit of %d MiB for one batch", lanes, space.MaxRowBytes>>20)
	}
	return nil
}

func (e *Evaluation) check() error {
	figures := []float64{e.PredictiveInformation, e.Interval[0], e.Interval[1], e.LogLoss}
	for _, loss := range e.Baselines {
		figures = append(figures, loss)
	}
	for _, figure := range figures {
		if math.IsNaN(figure) || math.IsInf(figure, 0) {
			return transport.Errorf(transport.ErrProtocol, "the agent's evaluation holds %v, want finite numbers", figure)
		}
	}
	return nil
}
