// Package interactive is Susanne Still's interactive learner: an agent that
// chooses its actions so as to learn the most compact predictive model of what
// it observes. [Open] makes the agent, which learns from its own episodes or
// from a recording, and [Solve] gives the answer for a world whose equations are
// known. All three end in a [model.File], which the agent also accepts in place
// of a snapshot.
//
// The package joins three others: package estimate turns episodes into a
// process, package theory solves it, and package model holds the answer.
package interactive

import (
	"context"
	"math"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// Limits on what is learned from data.
const (
	maxHistories = 1 << 18
	maxCells     = 1 << 23 // Histories × actions × futures.
)

// A learner is the agent for one task.
type learner struct {
	config                       Config
	observations, actions        space.Space
	observed                     plan
	recordedActions, liveActions plan
}

// Open is an [agent.Opener] whose agent is an [agent.Learner]. The settings are
// a [Config], laid over [DefaultConfig]. Those that do not suit the channels are
// refused with a [*settings.Error].
func Open(_ context.Context, setup agent.Setup) (agent.Agent, error) {
	config := DefaultConfig()
	if err := settings.Decode(setup.Config, &config); err != nil {
		return nil, err
	}
	l, err := newLearner(config, setup.Observations, setup.Actions)
	if err != nil {
		return nil, err
	}
	if err := l.config.checkSize(l.sizes(), maxHistories, maxCells); err != nil {
		return nil, err
	}
	return l, nil
}

func newLearner(config Config, observations, actions space.Space) (l *learner, err error) {
	l = &learner{config: config, observations: observations, actions: actions}
	if l.observed, err = config.planObservations(observations); err != nil {
		return nil, err
	}
	if l.recordedActions, err = config.planActions(actions); err != nil {
		return nil, err
	}
	var held PerChannel[string]
	if config.policy() == theory.Constant {
		held = config.ConstantAction
	}
	l.liveActions = l.recordedActions.spread(actions, held)
	alphabet := l.liveActions.alphabet()
	if _, err := newWriter(&alphabet, actions); err != nil {
		key := "levels"
		if len(config.Levels) == 0 && held != nil {
			key = "constant_action"
		}
		return nil, settings.Errorf(key, "is refused: %v", err)
	}
	if held != nil {
		_, err = heldSymbol(held, &alphabet)
	}
	return l, err
}

// sizes returns the most symbols of each kind that the learner may have.
func (l *learner) sizes() estimate.Alphabet {
	return estimate.Alphabet{Observations: int(l.observed.size()), Actions: int(l.recordedActions.size())}
}

// checkSize refuses given windows and futures that make the tables too large.
func (c *Config) checkSize(sizes estimate.Alphabet, mostHistories, mostCells int) error {
	symbols, actions := float64(sizes.Observations), float64(sizes.Actions)
	futures := countFutures(sizes.Observations, c.Future)
	if futures > model.MaxFutures {
		return settings.Errorf("future", "is %d, which makes %.10g different futures of %g observation symbols; the limit is %d",
			c.Future, futures, symbols, model.MaxFutures)
	}
	seen, done := math.Pow(symbols, float64(c.PastObservations.Value)), math.Pow(actions, float64(c.PastActions.Value))
	limit := min(float64(mostHistories), math.Floor(float64(mostCells)/actions/futures))
	if seen*done <= limit {
		return nil
	}
	key, window := "past_observations", c.PastObservations.Value
	if done > seen {
		key, window = "past_actions", c.PastActions.Value
	}
	return settings.Errorf(key, "is %d, a window too large to hold: the record would have %.7g histories, and for these channels the limit is %.0f",
		window, seen*done, limit)
}

// Replay implements [agent.Learner]. Counts can be added up round by round only
// if neither the record nor the bins depend on the data.
func (l *learner) Replay() agent.Replay {
	if l.config.fixesRecord(l.sizes()) && !l.observed.open() {
		return agent.NewEpisodes
	}
	return agent.AllEpisodes
}

func (c *Config) fixesRecord(sizes estimate.Alphabet) bool {
	return c.PastObservations.Given && (c.PastActions.Given || sizes.Actions == 1) && !c.Recursive.Value
}
