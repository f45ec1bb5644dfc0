package theory

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// boltzmann returns pl with the policy π ∝ exp(−H[Z|v,a]/temperature). With
// hidden state or long futures that entropy itself depends on the agent, so the
// policy is a fixed point, approached in steps that shorten if it swings.
func (w *walker) boltzmann(pl *plan) *plan {
	const steps, tolerance = 1000, 1e-10
	pace, last := 1.0, math.Inf(1)
	for range steps {
		pl = w.settle(pl, w.target, fine)
		w.e.load(pl, w.target)
		outcomes := w.e.rowOutcomes().packed(w.actions * w.futures)
		future, weight, change := make([]float64, w.futures), make([]float64, w.actions), 0.0
		for row, p := range pl.rowP {
			for a := range weight {
				for z := range future {
					future[z] = outcomes[a*w.futures+z][row]
				}
				weight[a] = stat.Entropy(future)
			}
			least := floats.Min(weight)
			for a, entropy := range weight {
				weight[a] = math.Exp((least - entropy) / w.settings.Temperature)
			}
			total := floats.Sum(weight)
			for a, column := range pl.policy {
				difference := weight[a]/total - column[row]
				column[row] += pace * difference
				change += p * math.Abs(difference)
			}
		}
		if change < tolerance || w.ctx.Err() != nil {
			return pl
		}
		if change > last {
			pace = max(0.7*pace, 0.02)
		}
		last = change
	}
	pl.converged = false
	return pl
}
