package machine

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// Open is an [environment.Opener].
func Open(_ context.Context, request environment.Request) (environment.Environment, error) {
	var config Config
	if err := settings.Decode(request.Config, &config); err != nil {
		return nil, err
	}
	world, err := config.World()
	if err != nil {
		return nil, err
	}
	s := &simulation{
		spec: config.Spec(), actions: world.Actions, reset: outcomesOf(world.Reset),
		sources: make([]rand.PCG, request.Lanes), states: make([]int32, request.Lanes),
	}
	for _, edges := range world.Edges {
		s.steps = append(s.steps, outcomesOf(edges))
	}
	return s, nil
}

type outcome struct {
	below        int64 // The draws, of 2⁵³, that give this outcome or an earlier one.
	symbol, next int32
}

func outcomesOf(edges []theory.Edge) []outcome {
	var outcomes []outcome
	sum := 0.0
	for _, e := range edges {
		if sum += e.P; e.P > 0 {
			outcomes = append(outcomes, outcome{int64(math.Round(sum * (1 << 53))), int32(e.Symbol), int32(e.Next)})
		}
	}
	return outcomes
}

// draw bisects with the sign bit, since a branch on a random number cannot be
// predicted. The last outcome takes whatever rounding has left over.
func draw(outcomes []outcome, source *rand.PCG) outcome {
	u := int64(source.Uint64() >> 11)
	first := 0
	for n := len(outcomes); n > 1; n -= n / 2 {
		first += n / 2 &^ int((u-outcomes[first+n/2-1].below)>>63)
	}
	return outcomes[first]
}

type simulation struct {
	spec    environment.Spec
	actions int
	reset   []outcome
	steps   [][]outcome // By state, then action.
	sources []rand.PCG
	states  []int32
	symbols space.Batch
}

func (s *simulation) Spec() environment.Spec { return s.spec }

func (s *simulation) Reset(_ context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	space.Seed(s.sources, lanes, seeds)
	return s.move(lanes, nil), nil
}

func (s *simulation) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	return s.move(lanes, actions[0]), nil
}

// move takes a step, or the reset if there are no inputs.
func (s *simulation) move(lanes []uint32, inputs []byte) environment.Outcome {
	s.symbols = s.spec.Observations.Resize(s.symbols, len(lanes))
	symbol, input, symbols := &s.spec.Observations[0], &s.spec.Actions[0], s.symbols[0]
	for i, lane := range lanes {
		outcomes := s.reset
		if inputs != nil {
			outcomes = s.steps[int(s.states[lane])*s.actions+input.Index(inputs, i)]
		}
		o := draw(outcomes, &s.sources[lane])
		s.states[lane] = o.next
		symbol.SetIndex(symbols, i, int(o.symbol))
	}
	return environment.Outcome{Observations: s.symbols}
}

func (*simulation) Close() error { return nil }
