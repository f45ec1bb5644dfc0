package interactive

import (
	"cmp"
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
const UnknownMemory = -1

// maxTriedRecords bounds the windows that are tried in search of an exact one.
const maxTriedRecords = 1 << 8

// A recursive model on auto gets as many states as the world has, and 8 at least.
// If they are more than mostAutoStates, or its transitions, which grow with
// their square, more than cheapTransitions, it gets at most 16.
const mostAutoStates, cheapTransitions = 64, 1 << 22

// Check refuses at once, with a [*settings.Error], the settings that [Solve]
// cannot serve. It asks for the world only if the memory is unknown.
func Check(config Config, equations func() (*theory.World, error), observations, actions space.Space, memory int) error {
	c, lang, err := prepare(config, observations, actions, memory)
	if err != nil {
		return err
	}
	sizes := lang.sizes()
	if memory != UnknownMemory {
		// Every window occurs, and a node is the longer of the world's and the agent's.
		shape := c.givenShape(false)
		size := sizeOf(sizes, shape, countFutures(sizes.Observations, max(0, memory-shape.Observations)))
		return refusal(size.Check(c.limits(size, c.Recursive.Value, int(countFutures(sizes.Observations, memory)))))
	}
	world, err := equations()
	if err != nil {
		return err
	}
	shape, recursive := c.chooseShape(world)
	most := sizeOf(sizes, shape, float64(world.States))
	most.Edges *= float64(world.States)
	if most.Check(c.limits(most, recursive, world.States)) == nil {
		return nil
	}
	process, _, err := world.Unroll(shape) // Far fewer records may occur.
	if err == nil {
		err = process.Size().Check(c.limits(process.Size(), recursive, world.States))
	}
	return refusal(err)
}

// sizeOf returns the size of a process in which every record occurs with so many
// hidden states, and each symbol leads to one node.
func sizeOf(sizes estimate.Alphabet, shape theory.Shape, hidden float64) theory.Size {
	size := theory.Size{Records: countRecords(sizes.Observations, sizes.Actions, shape), Actions: float64(sizes.Actions), Symbols: float64(sizes.Observations)}
	size.Nodes = size.Records * hidden
	size.Edges = size.Nodes * size.Actions * size.Symbols
	return size
}

func countRecords(symbols, actions int, shape theory.Shape) float64 {
	return countFutures(symbols, shape.Observations) * countFutures(actions, shape.Actions)
}

// limits returns the settings that decide how large the solver's tables are.
func (c *Config) limits(size theory.Size, recursive bool, worldStates int) theory.Settings {
	s, records := theory.Settings{States: c.States.Value, Future: c.Future, Recursive: recursive}, int(size.Records)
	switch {
	case c.States.Given:
	case recursive && worldStates <= mostAutoStates && size.Edges*float64(worldStates*worldStates) <= cheapTransitions:
		s.States = max(worldStates, 8)
	case recursive:
		s.States = min(max(worldStates, 8), 16)
	default:
		s.States = min(usualStates(records), records)
	}
	return s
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
	implied := !c.PastObservations.Given && !c.Recursive.Value && memory != UnknownMemory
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
	q.settings.States = c.limits(process.Size(), recursive, world.States).States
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
	if c.PastObservations.Given || c.Recursive.Value {
		return c.givenShape(c.Recursive.Value && actionsMove(world)), c.Recursive.Value
	}
	if window, exact := c.shortestWindow(world); exact || c.Recursive.Given {
		return window, false
	}
	return c.givenShape(actionsMove(world)), true
}

// givenShape returns the windows of the settings. One that is left open holds
// one observation, or one action if that is needed.
func (c *Config) givenShape(needsAction bool) theory.Shape {
	shape := theory.Shape{Observations: c.PastObservations.Value, Actions: c.PastActions.Value}
	if !c.PastObservations.Given {
		shape.Observations = 1
	}
	if !c.PastActions.Given && needsAction {
		shape.Actions = 1
	}
	return shape
}

// shortestWindow returns the shortest window that determines the world's state,
// or else the longest one tried.
func (c *Config) shortestWindow(world *theory.World) (shape theory.Shape, exact bool) {
	const longest = 8
	fewest, most := c.PastActions.Value, c.PastActions.Value
	if !c.PastActions.Given && actionsMove(world) {
		most = longest
	}
	var tried []theory.Shape
	for seen := range longest + 1 {
		for done := fewest; done <= most; done++ {
			tried = append(tried, theory.Shape{Observations: seen, Actions: done})
		}
	}
	size := func(s theory.Shape) float64 { return countRecords(world.Symbols, world.Actions, s) }
	slices.SortStableFunc(tried, func(s, t theory.Shape) int { return cmp.Compare(size(s), size(t)) })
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
