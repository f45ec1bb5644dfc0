package estimate

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// statePrior is the prior on what one state predicts after one action: a mixture
// of Dirichlet distributions around the overall frequencies, for states that
// allow one symbol, a few, or most.
type statePrior struct {
	mean, logMean      []float64
	alphas, logWeights []float64
}

func newStatePrior(n []int64, symbols int) statePrior {
	totals := make([]int64, symbols)
	for i := range len(n) / symbols {
		addTo(totals, row(n, i, symbols))
	}
	var prior statePrior
	seen := 0.0
	for _, total := range totals {
		// The root keeps a rare symbol affordable to the state that emits it.
		prior.mean = append(prior.mean, math.Sqrt(float64(total))+0.5/float64(symbols))
		seen += float64(min(total, 1))
	}
	normalise(prior.mean)
	prior.logMean = logs(prior.mean)
	prior.alphas, prior.logWeights = []float64{1.0 / 64, 1}, logs([]float64{0.2, 0.8})
	if seen > 4 {
		prior.alphas, prior.logWeights = append(prior.alphas, math.Sqrt(seen), seen), logs([]float64{0.1, 0.3, 0.3, 0.3})
	} else if seen > 2 {
		prior.alphas, prior.logWeights = append(prior.alphas, seen), logs([]float64{0.2, 0.4, 0.4})
	}
	return prior
}

// components returns the log of each component's weight times its evidence for
// one row of counts, reusing buffer.
func (p statePrior) components(buffer []float64, counts []int64) []float64 {
	total := sum(counts)
	buffer = buffer[:0]
	for k, alpha := range p.alphas {
		evidence := p.logWeights[k] - excess(alpha, total)
		for x, count := range counts {
			if count > 0 {
				evidence += float64(count)*p.logMean[x] + excess(alpha*p.mean[x], count)
			}
		}
		buffer = append(buffer, evidence)
	}
	return buffer
}

// evidence returns the evidence of independent rows of counts.
func (p statePrior) evidence(n []int64) float64 {
	var components []float64
	total := 0.0
	for i := range len(n) / len(p.mean) {
		components = p.components(components, row(n, i, len(p.mean)))
		total += floats.LogSumExp(components)
	}
	return total
}

// predict returns the posterior means of independent rows of counts.
func (p statePrior) predict(n []int64) []float64 {
	symbols := len(p.mean)
	table, part := make([]float64, len(n)), make([]float64, symbols)
	var components []float64
	for i := range len(n) / symbols {
		components = p.components(components, row(n, i, symbols))
		evidence := floats.LogSumExp(components)
		for k, alpha := range p.alphas {
			shrink(part, row(n, i, symbols), p.mean, alpha)
			floats.AddScaled(row(table, i, symbols), math.Exp(components[k]-evidence), part)
		}
	}
	return table
}
