// Package random is an agent that acts uniformly in any action space and learns
// nothing.
package random

import (
	"context"
	"math/rand/v2"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

// Config is the agent's settings, of which there are none.
type Config struct{}

// Open is an [agent.Opener].
func Open(_ context.Context, setup agent.Setup) (agent.Agent, error) {
	return uniform{setup.Actions}, settings.Decode(setup.Config, &Config{})
}

type uniform struct{ actions space.Space }

func (u uniform) Act(_ context.Context, play agent.Play) (agent.Actor, error) {
	sources := make([]rand.PCG, play.Lanes)
	var actions space.Batch
	return agent.ActorFunc(func(_ context.Context, turn agent.Turn) (agent.Decision, error) {
		space.Seed(sources, turn.Started, turn.Seeds)
		actions = u.actions.Resize(actions, len(turn.Lanes))
		u.actions.Uniform(actions, turn.Lanes, sources)
		return agent.Decision{Actions: actions}, nil
	}), nil
}
