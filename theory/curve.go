package theory

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// plotting is the precision that a plot or a table can show.
var plotting = precision{gain: 1e-8, quiet: 2, steps: 2000}

// Curve solves p at each λ, letting neighbouring solutions improve each other.
// The results are in the order of lambdas; s.Lambda is ignored.
//
// Where only a model that is not recursive is sought, as in the information
// bottleneck, Curve is much quicker than a Solve for each λ: it follows the
// solution down the curve and up it, s.Effort times each way, splitting and
// merging states, and stops when a step gains less than about 1e-8 bits.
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
	warm := sr.warmStart()
	if sr.target.fixedPolicy && !sr.recursive {
		soft := slices.DeleteFunc(slices.Clone(falling), func(i int) bool { return lambdas[i] == 0 })
		sr.trace(results, lambdas, soft, warm)
	}
	for _, i := range falling {
		if results[i] == nil {
			sr.target.lambda = lambdas[i]
			results[i], warm = sr.solve(warm)
		}
	}
	if err := sr.conclude(results...); err != nil {
		return nil, err
	}
	return results, nil
}

// trace fills in the results that falling lists, in order of falling λ.
func (sr *search) trace(results []*Result, lambdas []float64, falling []int, warm *plan) {
	e := sr.evaluators[0]
	e.load(cmp.Or(warm, sr.root), sr.target)
	tables, first := e.bottleneck(), sr.stateJoints(e.snapshot(false))
	rising := slices.Clone(falling)
	slices.Reverse(rising)
	orders, tracers := [2][]int{falling, rising}, map[*evaluator]*tracer{}
	for _, e := range sr.evaluators {
		tracers[e] = &tracer{bottleneck: tables}
	}
	aim := func(w *walker, i int) *tracer {
		tracers[w.e].walker, w.target.lambda = w, lambdas[i]
		return tracers[w.e]
	}

	passes := make([][]code, 2*int(math.Ceil(sr.settings.Effort)))
	sr.each(0, len(passes), func(w *walker, pass int) {
		passes[pass] = make([]code, len(lambdas))
		joint := first
		for _, i := range orders[pass%2] {
			passes[pass][i] = aim(w, i).improve(joint)
			joint = passes[pass][i].joint
		}
	})
	best := make([]code, len(lambdas))
	for _, i := range falling {
		best[i] = slices.MaxFunc(passes, func(x, y []code) int { return cmp.Compare(x[i].objective, y[i].objective) })[i]
	}
	// A good code that was found late is handed back to its neighbours.
	w := sr.walker(0, 0)
	for _, order := range orders {
		for rank := 1; rank < len(order); rank++ {
			i := order[rank]
			if c := aim(w, i).climb(best[order[rank-1]].joint, tracing, best[i].objective); c.objective > best[i].objective {
				best[i] = c
			}
		}
	}
	sr.each(0, len(rising), func(w *walker, rank int) { // The slowest first.
		i := rising[rank]
		t := aim(w, i)
		results[i], _ = w.finish(t.plan(t.climb(best[i].joint, plotting, unrivalled)), plotting)
	})
}
