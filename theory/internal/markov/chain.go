// Package markov finds the long-run behaviour of a sparse Markov chain: the
// time average from a given start, and the bias of a reward. Periodic and
// reducible chains need no special care from the caller.
//
// Small chains are solved by elimination and large ones by iteration, with the
// same bits at any number of threads. Every vector has kernel.Pad(n) entries,
// of which those past n are zero.
package markov

import (
	"github.com/perturb/perturb/theory/internal/kernel"
)

const (
	// maxDirect is the largest chain that is eliminated when iteration stalls.
	maxDirect = 1024
	// typicalSweeps is how many passes over the edges iteration tends to need.
	typicalSweeps = 40
)

// A Chain has a fixed graph and changing probabilities. It is not safe for
// concurrent use.
type Chain struct {
	// P holds the probability of each edge. Call Stationary after changing it.
	P []float64
	// Work grows by roughly the nanoseconds that each call takes on one core.
	Work int
	// Workers is the number of threads to use.
	Workers int

	n        int
	out      graph
	in       graph   // The transpose, built when first needed.
	inEdge   []int32 // For each edge of in, its place in out.
	stalled  bool    // Iteration failed, so elimination is used until Reset.
	factored bool    // The last Stationary was by elimination.
	dense    elimination
	krylov   krylov
}

// New returns the chain whose node i has edges to to[rows[i]:rows[i+1]].
func New(rows, to []int32) *Chain {
	c := &Chain{P: make([]float64, len(to)), Workers: 1, n: len(rows) - 1}
	c.out = graph{rows: rows, to: to, weight: c.P}
	return c
}

// Cost estimates the Work of one Stationary and one Bias.
func Cost(nodes, edges int) int { return min(eliminationCost(nodes), 2*typicalSweeps*edges) }

// Reset forgets which method suited earlier probabilities.
func (c *Chain) Reset() { c.stalled = false }

// Exact reports whether the last Stationary was exact even if asked to Track.
func (c *Chain) Exact() bool { return c.factored }

// An Accuracy says how hard to iterate.
type Accuracy int

const (
	// Full starts afresh and iterates to the limit of rounding.
	Full Accuracy = iota
	// Track improves on the vector passed in, the answer for a similar chain.
	// Its error shrinks with the change between the two.
	Track
)

// Stationary sets p to the long-run time average from start, and reports
// whether it reached the accuracy.
func (c *Chain) Stationary(p, start []float64, accuracy Accuracy) bool {
	c.factored = false
	if !c.stalled && eliminationCost(c.n) > 2*typicalSweeps*len(c.P) {
		if converged := c.iterateStationary(p, start, accuracy); converged || c.n > maxDirect {
			return converged
		}
		c.stalled = true
	}
	c.factor()
	c.dense.stationary(p, start)
	return true
}

// Bias solves b = reward − p·reward + P·b, up to a constant, where p is from
// the last Stationary. It returns what to add to p·reward to cancel the error
// in p to first order.
func (c *Chain) Bias(b, reward, p []float64, accuracy Accuracy) (correction float64) {
	if !c.factored {
		if correction, converged := c.iterateBias(b, reward, p, accuracy); converged || c.n > maxDirect {
			return correction
		}
		c.stalled = true
		c.factor()
	}
	c.dense.bias(b, reward, kernel.Dot(p, reward))
	return 0
}

func (c *Chain) factor() {
	c.Work += c.dense.factor(c.n, &c.out)
	c.factored = true
}

func normalise(p []float64) {
	sum := 0.0
	for i, x := range p {
		if x < 0 {
			p[i] = 0
			continue
		}
		sum += x
	}
	kernel.Mix(p, 0, p, 0, 1/sum)
}
