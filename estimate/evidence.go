package estimate

import (
	"math"
	"sync"
)

// Every choice in this package is made by evidence: the logarithm, in nats, of
// the probability of the data with the parameters integrated out, less a price
// for the structure. The prices make it about 1% likely that noise pays for any
// structure at all; TestFalseStructureIsRare measures that.
const (
	lagPrice     = 3.0 // Each lag, besides the price of the gap before it.
	statePrice   = 2.5 // Each state after the first.
	machinePrice = 3.0 // A machine in place of lags.
	// actionPrice breaks a tie. Where a policy makes the action a copy of the
	// past, the past gets the credit, and the untried pairs show up as unknown.
	actionPrice = 0.5
	// chanceGain is what a term of a given record must gain to be used at all.
	chanceGain = 2.0
)

// excess returns ln[a(a+1)…(a+n−1) / aⁿ]. For counts n_x with total N and a
// Dirichlet prior of mean m and concentration α, the evidence is
//
//	Σ_x n_x·ln m_x + Σ_x excess(α·m_x, n_x) − excess(α, N).
func excess(a float64, n int64) float64 {
	if n < 2 {
		return 0
	}
	if n <= 12 {
		product, step := 1.0, 1/a
		for i := int64(1); i < n; i++ {
			product *= 1 + float64(i)*step
		}
		return math.Log(product)
	}
	return logGamma(a+float64(n)) - logGamma(a) - float64(n)*math.Log(a)
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

var smallNLogN = sync.OnceValue(func() *[4096]float64 {
	var table [4096]float64
	for n := range table {
		table[n] = xLogX(float64(n))
	}
	return &table
})

// xLogX returns x·ln x, which is 0 at 0.
func xLogX(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x * math.Log(x)
}

// maxLikelihood returns the log-likelihood of rows of counts under their own
// frequencies, and how many free parameters the nonzero counts stand for.
func maxLikelihood(n []int64, symbols int) (likelihood float64, parameters int) {
	small := smallNLogN()
	nLogN := func(n int64) float64 {
		if uint64(n) < uint64(len(small)) {
			return small[n]
		}
		return xLogX(float64(n))
	}
	for ; len(n) > 0; n = n[symbols:] {
		var total int64
		for _, count := range n[:symbols] {
			if count > 0 {
				total += count
				likelihood += nLogN(count)
				parameters++
			}
		}
		if total > 0 {
			likelihood -= nLogN(total)
			parameters--
		}
	}
	return likelihood, parameters
}

// spread measures how far rows of counts stray from the means predicted for
// them. It returns the Dirichlet concentration of highest evidence, and the
// gain over taking the means as exact: +Inf and 0 if there is none.
func spread(n []int64, symbols int, mean func(row int) []float64) (alpha, gain float64) {
	type cell struct {
		mean  float64
		count int64
	}
	var cells []cell
	var totals []int64
	for i := range len(n) / symbols {
		counts := row(n, i, symbols)
		total := sum(counts)
		if total < 2 {
			continue
		}
		totals = append(totals, total)
		for x, m := range mean(i) {
			if counts[x] > 1 {
				cells = append(cells, cell{m, counts[x]})
			}
		}
	}
	alpha = math.Inf(1)
	previous := math.Inf(-1)
	for trial := 4096.0; trial >= 0.25; trial /= 4 {
		evidence := 0.0
		for _, c := range cells {
			evidence += excess(trial*c.mean, c.count)
		}
		for _, total := range totals {
			evidence -= excess(trial, total)
		}
		if evidence > gain {
			alpha, gain = trial, evidence
		}
		if evidence < previous-lagPrice {
			break // Well past the peak.
		}
		previous = evidence
	}
	return alpha, gain
}

// shrink sets p to the posterior mean (counts + α·mean) / (total + α).
func shrink(p []float64, counts []int64, mean []float64, alpha float64) {
	if math.IsInf(alpha, 1) {
		copy(p, mean)
		return
	}
	total := float64(sum(counts)) + alpha
	for x, m := range mean {
		p[x] = (float64(counts[x]) + alpha*m) / total
	}
}
