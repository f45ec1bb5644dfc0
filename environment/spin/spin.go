// Package spin is a chain of magnetic spins in an external field. The next spin
// x = ±1 has the probability
//
//	exp(x·(H + a)) / 2cosh(H + a),   H = Σ_k J_k·(the spin k steps before the newest)
//
// where the couplings J are the world's and the field a is the action.
package spin

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// Limits on a world.
const (
	MaxCouplings = 64
	MaxFields    = 256
	// maxSolvedPairs bounds the (window, field) pairs that World lists.
	maxSolvedPairs = 1 << 22
	// maxTabledPairs bounds those whose probabilities a simulation works out ahead.
	maxTabledPairs = 1 << 14
)

// Config describes a world.
type Config struct {
	Couplings []float64 `yaml:"couplings,flow" required:"true"` // Newest spin first.
	Fields    []float64 `yaml:"fields,flow" required:"true"`    // The actions.
}

// Validate implements [settings.Validator].
func (c *Config) Validate() error {
	for _, list := range []struct {
		key    string
		values []float64
		most   int
	}{{"couplings", c.Couplings, MaxCouplings}, {"fields", c.Fields, MaxFields}} {
		if len(list.values) == 0 {
			return settings.Errorf(list.key, "is empty, want at least one number")
		}
		if len(list.values) > list.most {
			return settings.Errorf(list.key, "has %d numbers, more than the limit of %d", len(list.values), list.most)
		}
		for i, v := range list.values {
			// Far past where a spin is certain, and far short of where a sum overflows.
			if err := settings.Within(fmt.Sprintf("%s.%d", list.key, i), v, -1e100, 1e100); err != nil {
				return err
			}
		}
	}
	for i, field := range c.Fields {
		if slices.Contains(c.Fields[:i], field) {
			return settings.Errorf("fields", "lists %v twice", field)
		}
	}
	return nil
}

// Spec describes the world's channels.
func (c *Config) Spec() environment.Spec {
	return environment.Spec{
		Observations: space.Space{{Name: "spin", Levels: []float64{-1, 1}}},
		Actions:      space.Space{{Name: "field", Levels: c.Fields}},
		Reproducible: true,
		Identity:     "spin",
	}
}

// Memory returns how many observations determine the world's state.
func (c *Config) Memory() int { return len(c.Couplings) }

// probability returns the chance of a symbol: 0 for down, 1 for up. Bit k of the
// window is the spin k steps before the newest.
func (c *Config) probability(symbol int, window uint64, action int) float64 {
	h := c.Fields[action]
	for k, coupling := range c.Couplings {
		h += coupling * float64(2*int(window>>k&1)-1)
	}
	return 1 / (1 + math.Exp(-2*h*float64(2*symbol-1)))
}

func (c *Config) fitsIn(pairs int) bool {
	return len(c.Couplings) < 32 && len(c.Fields)<<len(c.Couplings) <= pairs
}

// CheckSolvable refuses a world that is too large for World to list.
func (c *Config) CheckSolvable() error {
	if c.fitsIn(maxSolvedPairs) {
		return nil
	}
	return settings.Errorf("couplings", "gives 2^%d histories × %d fields, more than the limit of %d that can be solved exactly",
		len(c.Couplings), len(c.Fields), maxSolvedPairs)
}

// World returns the world's equations. Its states are the windows.
func (c *Config) World() (*theory.World, error) {
	if err := c.CheckSolvable(); err != nil {
		return nil, err
	}
	windows := 1 << len(c.Couplings)
	world := &theory.World{States: windows, Actions: len(c.Fields), Symbols: 2}
	edges := make([]theory.Edge, 0, 2*windows*world.Actions)
	for window := range windows {
		world.Reset = append(world.Reset, theory.Edge{Symbol: window & 1, Next: window, P: 1 / float64(windows)})
		for action := range c.Fields {
			for symbol := range 2 {
				edges = append(edges, theory.Edge{Symbol: symbol, Next: (window<<1 | symbol) % windows, P: c.probability(symbol, uint64(window), action)})
			}
		}
	}
	world.Edges = slices.Collect(slices.Chunk(edges, 2))
	return world, nil
}

// Open is an [environment.Opener].
func Open(_ context.Context, request environment.Request) (environment.Environment, error) {
	s := &simulation{sources: make([]rand.PCG, request.Lanes), windows: make([]uint64, request.Lanes), spins: make([]byte, request.Lanes)}
	if err := settings.Decode(request.Config, &s.Config); err != nil {
		return nil, err
	}
	if s.fitsIn(maxTabledPairs) {
		for window := range uint64(1) << len(s.Couplings) {
			for action := range s.Fields {
				s.thresholds = append(s.thresholds, s.threshold(window, action))
			}
		}
	}
	return s, nil
}

type simulation struct {
	Config
	thresholds []int64 // By window, then action; empty if that would be too many.
	sources    []rand.PCG
	windows    []uint64
	spins      []byte
}

// threshold returns how many of the 2⁵³ equally likely draws give an up spin.
func (s *simulation) threshold(window uint64, action int) int64 {
	return int64(math.Round(s.probability(1, window, action) * (1 << 53)))
}

func (s *simulation) Reset(_ context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	space.Seed(s.sources, lanes, seeds)
	for i, lane := range lanes {
		s.windows[lane] = s.sources[lane].Uint64()
		s.spins[i] = byte(s.windows[lane] & 1)
	}
	return environment.Outcome{Observations: space.Batch{s.spins[:len(lanes)]}}, nil
}

func (s *simulation) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	fields, spins := actions[0], s.spins[:len(lanes)]
	sources, windows, thresholds := s.sources, s.windows, s.thresholds
	mask, actionCount := ^uint64(0)>>(64-len(s.Couplings)), uint64(len(s.Fields))
	for i, lane := range lanes {
		window := windows[lane]
		var threshold int64
		if thresholds != nil {
			threshold = thresholds[window&mask*actionCount+uint64(fields[i])]
		} else {
			threshold = s.threshold(window, int(fields[i]))
		}
		// The sign bit stands in for a branch that could not be predicted.
		up := uint64(int64(sources[lane].Uint64()>>11)-threshold) >> 63
		windows[lane], spins[i] = window<<1|up, byte(up)
	}
	return environment.Outcome{Observations: space.Batch{spins}}, nil
}

func (*simulation) Close() error { return nil }
