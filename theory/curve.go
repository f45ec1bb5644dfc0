package theory

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A curve needs each point only to within what a plot or a table can show.
var (
	tracing  = habits{move: (*walker).grow, patience: 3, trial: precision{gain: 1e-4, quiet: 1, steps: 5}, keep: precision{gain: 1e-4, quiet: 1, steps: 8}}
	plotting = precision{gain: 1e-8, quiet: 2, steps: 2000}
)

// Curve solves p at each λ, letting neighbouring solutions improve each other.
// The results are in the order of lambdas; s.Lambda is ignored.
//
// Where only a model that is not recursive is sought, as in the information
// bottleneck, Curve is much quicker than a Solve for each λ: it follows the
// solution down the curve, splitting states, and up it, merging them, s.Effort
// times each way, and stops when a step gains less than about 1e-8 bits.
func Curve(ctx context.Context, p *Process, s Settings, lambdas []float64) ([]*Result, error) {
	for _, s.Lambda = range lambdas {
		if err := s.validateObjective(); err != nil {
			return nil, err
		}
	}
	s.Lambda = 1
	sr, err := prepare(ctx, p, s)
	if err != nil {
		return nil, err
	}
	falling := make([]int, len(lambdas))
	floats.ArgsortStable(slices.Clone(lambdas), falling)
	slices.Reverse(falling)

	results := make([]*Result, len(lambdas))
	if sr.target.fixedPolicy && !sr.recursive {
		best := sr.trace(lambdas, falling)
		sr.each(0, len(lambdas), func(w *walker, rank int) {
			i := falling[len(lambdas)-1-rank] // The slowest first.
			w.target.lambda = lambdas[i]
			results[i], _ = w.finish(best[i], plotting)
		})
	} else {
		warm := sr.warmStart()
		for _, i := range falling {
			sr.target.lambda = lambdas[i]
			results[i], warm = sr.solve(warm)
		}
	}
	if err := sr.conclude(results...); err != nil {
		return nil, err
	}
	return results, nil
}

// trace returns the best plan that any pass along the curve finds at each λ.
func (sr *search) trace(lambdas []float64, falling []int) []*plan {
	passes := make([][]*plan, 2*int(math.Ceil(sr.settings.Effort)))
	warm := sr.warmStart()
	sr.each(0, len(passes), func(w *walker, pass int) {
		order, pl := slices.Clone(falling), sr.root
		if pass%2 == 1 {
			slices.Reverse(order)
			pl = nil
		}
		if pass == 0 && warm != nil {
			pl = warm
		}
		passes[pass] = make([]*plan, len(lambdas))
		for _, i := range order {
			w.target.lambda = lambdas[i]
			if pl == nil || w.lossless() {
				pl = w.sprout(pass / 2)
			}
			pl = w.walk(pl, tracing, math.MaxInt)
			passes[pass][i] = pl
			if pass%2 == 1 && len(pl.model) < min(w.maxStates, 2+len(passes[pass][order[0]].model)/2) {
				break // With states to spare, splitting on the way down does as well.
			}
		}
	})
	best := passes[0]
	for _, found := range passes[1:] {
		for i, pl := range found {
			if pl != nil && pl.beats(best[i]) {
				best[i] = pl
			}
		}
	}
	return best
}
