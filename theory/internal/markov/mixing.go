package markov

import (
	"math"
	"slices"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// MixingTime returns the number of steps after which the distribution from
// start, or its running average, is within 1/4 of limit in total variation.
// It gives up after some tens of milliseconds' work, and 1,000 steps at least.
func (c *Chain) MixingTime(start, limit []float64) int {
	c.refresh(&c.forward, true)
	now, next, total := slices.Clone(start), make([]float64, len(start)), slices.Clone(start)
	distance := func(x []float64, scale float64) (sum float64) {
		for i, p := range limit {
			sum += math.Abs(scale*x[i] - p)
		}
		return sum / 2
	}
	most := max(1000, min(100_000, 10_000_000/len(c.P)))
	for step := range most {
		if min(distance(now, 1), distance(total, 1/float64(step+1))) <= 0.25 {
			return step
		}
		c.sweep(&c.forward, next, nil, now)
		now, next = next, now
		kernel.AddMix(total, now, 0, 1)
	}
	return most
}
