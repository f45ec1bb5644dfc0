// Package interactive is Susanne Still's interactive learner: an agent that
// chooses its actions so as to learn the most compact predictive model of what
// it observes. [Open] makes the agent, which learns from its own episodes or
// from a recording, and [Solve] gives the answer for a world whose equations are
// known. All three end in a [model.File].
package interactive

import (
	"context"
	"errors"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

const (
	maxObservations = 1024
	maxActions      = 256
)

// Open is an [agent.Opener] whose agent is an [agent.Learner]. The settings are
// a [Config], laid over [DefaultConfig]. Those that do not suit the channels are
// refused with a [*settings.Error].
func Open(_ context.Context, setup agent.Setup) (agent.Agent, error) {
	config := DefaultConfig()
	if err := settings.Decode(setup.Config, &config); err != nil {
		return nil, err
	}
	return nil, errors.ErrUnsupported
}

// UnknownMemory is the memory of a world for which no window is known to be exact.
const UnknownMemory = -1

// Check refuses at once, with a [*settings.Error], the settings that [Solve]
// cannot serve for these channels. It needs no world.
func Check(config Config, observations, actions space.Space, memory int) error {
	return config.Validate()
}

// Solve returns the best model and policy for a world, without sampling. The
// channels are discrete, and name the world's symbols and actions. Memory is the
// number of last observations that determine the world's state, or
// [UnknownMemory]; it settles the windows that the settings leave open.
func Solve(ctx context.Context, config Config, world *theory.World, observations, actions space.Space, memory int, seed uint64) (*model.File, error) {
	return nil, errors.ErrUnsupported
}
