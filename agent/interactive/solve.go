package interactive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// UnknownMemory is the memory of a world for which no window is known to be exact.
const UnknownMemory = 0

// maxTriedRecords bounds the windows that are tried in search of an exact one.
const maxTriedRecords = 1 << 8

// Check refuses at once, with a [*settings.Error], the settings that [Solve]
// cannot serve for these channels. It needs no world.
func Check(config Config, observations, actions space.Space, memory int) error {
	_, _, err := prepare(config, observations, actions, memory)
	return err
}

// prepare checks the settings, and lays the world's memory over auto.
func prepare(c Config, observations, actions space.Space, memory int) (*Config, *language, error) {
	if err := c.Validate(); err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(slices.Concat(observations, actions), continuous) {
		return nil, nil, settings.Errorf("", "cannot be solved exactly for continuous channels")
	}
	l, err := newLearner(c, observations, actions)
	if err != nil {
		return nil, nil, err
	}
	for i, v := range slices.Concat(l.observed, l.recordedActions) {
		if declared := slices.Concat(observations, actions)[i]; v.bins > 0 || len(v.Edges) > 0 || !slices.Equal(v.Levels, declared.Levels) {
			return nil, nil, settings.Errorf("", "regroups the values of %s with bins, edges or levels, which only run and fit do", v.Channel)
		}
	}
	implied := !c.PastObservations.Given && !c.Recursive.Value && memory > 0
	if implied {
		c.PastObservations = settings.Fixed(memory)
	}
	err = c.checkSize(l.sizes(), theory.MaxRecords, estimate.MaxCells)
	if fault, ok := errors.AsType[*settings.Error](err); ok && implied && fault.Key == "past_observations" {
		fault.Problem = "is auto, and the world's memory " + fault.Problem
	}
	return &c, &language{l.observed.alphabet(), l.liveActions.alphabet()}, err
}

// Solve returns the best model and policy for a world, without sampling. The
// channels are discrete, and name the world's symbols and actions.
//
// Memory is the number of last observations that determine the world's state,
// and is the window if the settings leave that open. With [UnknownMemory] the
// record is the shortest window that determines the state, or recursive if there
// is no such window.
func Solve(ctx context.Context, config Config, world *theory.World, observations, actions space.Space, memory int, seed uint64) (*model.File, error) {
	c, lang, err := prepare(config, observations, actions, memory)
	if err != nil {
		return nil, err
	}
	sizes := lang.sizes()
	if world.Symbols != sizes.Observations || world.Actions != sizes.Actions {
		return nil, fmt.Errorf("the world has %d symbols and %d actions, and its channels %d and %d", world.Symbols, world.Actions, sizes.Observations, sizes.Actions)
	}
	file, err := c.solveWorld(ctx, lang, world, seed, 0)
	if err != nil {
		return nil, refusal(err)
	}
	file.Auto = config.auto()
	return file, nil
}

func (c *Config) solveWorld(ctx context.Context, lang *language, world *theory.World, seed uint64, effort float64) (*model.File, error) {
	shape, recursive := c.chooseShape(world)
	process, records, err := world.Unroll(shape)
	if err != nil {
		return nil, err
	}
	record, err := estimate.Windows(lang.sizes(), shape.Observations, shape.Actions)
	if err != nil {
		return nil, err
	}
	q, err := newQuestion(c, lang, record, records, seed)
	if err != nil {
		return nil, err
	}
	q.header.Record.Recursive, q.settings.Recursive, q.settings.Effort = recursive, recursive, effort
	switch {
	case c.States.Given:
		q.settings.States = c.States.Value
	case recursive:
		q.settings.States = min(max(world.States, 8), 16)
	default:
		q.settings.States = min(usualStates(len(records)), len(records))
	}
	result, err := theory.Solve(ctx, process, q.settings)
	if err != nil {
		return nil, err
	}
	return q.file(model.Solved, q.solution(result, q.settings)), nil
}

// refusal makes a problem that proves too large a fault of the settings.
func refusal(err error) error {
	if size, ok := errors.AsType[*theory.SizeError](err); ok {
		return settings.Errorf("", "asks for %.10g %s, too many to enumerate; the limit is %d", size.Size, size.What, size.Limit)
	}
	return err
}

// chooseShape settles what the settings leave open of the record.
func (c *Config) chooseShape(world *theory.World) (shape theory.Shape, recursive bool) {
	shape = theory.Shape{Observations: c.PastObservations.Value, Actions: c.PastActions.Value}
	if !c.PastObservations.Given && !c.Recursive.Value {
		window, exact := c.shortestWindow(world)
		if exact || c.Recursive.Given {
			return window, false
		}
	} else if !c.Recursive.Value {
		return shape, false
	}
	if !c.PastObservations.Given {
		shape.Observations = 1
	}
	if !c.PastActions.Given && actionsMove(world) {
		shape.Actions = 1
	}
	return shape, true
}

// shortestWindow returns the shortest window that determines the world's state,
// or else the longest one tried.
func (c *Config) shortestWindow(world *theory.World) (shape theory.Shape, exact bool) {
	var tried []theory.Shape
	const longest = 8
	for seen := range longest + 1 {
		for done := range longest + 1 {
			if c.PastActions.Given && done > 0 || !actionsMove(world) && done > 0 {
				break
			}
			tried = append(tried, theory.Shape{Observations: seen, Actions: max(done, c.PastActions.Value)})
		}
	}
	size := func(s theory.Shape) float64 {
		return countFutures(world.Symbols, s.Observations) * countFutures(world.Actions, s.Actions)
	}
	slices.SortStableFunc(tried, func(s, t theory.Shape) int { return int(min(size(s), 1<<30) - min(size(t), 1<<30)) })
	shape = tried[0]
	for _, candidate := range tried {
		if size(candidate) > maxTriedRecords && candidate.Observations+candidate.Actions > 1 {
			continue
		}
		process, records, err := world.Unroll(candidate)
		if err != nil {
			break
		}
		if len(process.Start) == len(records) {
			return candidate, true
		}
		if candidate.Observations >= shape.Observations {
			shape = candidate
		}
	}
	return shape, false
}

// actionsMove reports whether it takes more than the state and the symbol to
// know the next state of a world with actions.
func actionsMove(world *theory.World) bool {
	if world.Actions == 1 {
		return false
	}
	for state := range world.States {
		next := map[int]int{}
		for _, edges := range world.Edges[state*world.Actions:][:world.Actions] {
			for _, e := range edges {
				if to, seen := next[e.Symbol]; seen && to != e.Next && e.P > 0 {
					return true
				} else if e.P > 0 {
					next[e.Symbol] = e.Next
				}
			}
		}
	}
	return false
}
