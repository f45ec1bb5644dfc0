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
	"github.com/perturb/perturb/theory/internal/parallel"
)

// maxDirect is the largest chain that is eliminated when iteration stalls.
const maxDirect = 1024

// A Chain has a fixed graph and changing probabilities. It is not safe for
// concurrent use.
type Chain struct {
	// P holds the probability of each edge. Call Stationary after changing it.
	P []float64
	// Work grows by roughly the nanoseconds that each call takes on one core.
	Work int
	// Team shares the work on a large chain.
	Team *parallel.Team

	n                 int
	rows, to          []int32
	forward, backward direction // Built when first needed.
	stalled           bool      // Iteration failed, so elimination is used until Reset.
	factored          bool      // The last Stationary was by elimination.
	dense             elimination
	krylov            krylov
}

// New returns the chain whose node i has edges to to[rows[i]:rows[i+1]].
func New(rows, to []int32) *Chain {
	return &Chain{P: make([]float64, len(to)), n: len(rows) - 1, rows: rows, to: to}
}

// Cost estimates the Work of one Stationary and one Bias.
func Cost(nodes, edges int) int { return min(eliminationCost(nodes), iterationCost(nodes, edges)) }

func iterationCost(nodes, edges int) int { return 4000 + 14*edges + 16*nodes }

// Reset forgets which method suited earlier probabilities.
func (c *Chain) Reset() { c.stalled, c.forward.coast, c.backward.coast = false, 0, 0 }

// Exact reports whether the last Stationary was exact even if asked to Track.
func (c *Chain) Exact() bool { return c.factored }

// An Accuracy says how hard to iterate.
type Accuracy int

const (
	// Full starts afresh and iterates to the limit of rounding.
	Full Accuracy = iota
	// Rough starts afresh too, but stops at what Track would.
	Rough
	// Track improves on the vector passed in, the answer for a similar chain.
	// Its error shrinks with the change between the two.
	Track
)

// Stationary sets p to the long-run time average from start, and reports
// whether it reached the accuracy.
func (c *Chain) Stationary(p, start []float64, accuracy Accuracy) bool {
	c.factored = false
	if !c.stalled && eliminationCost(c.n) > iterationCost(c.n, len(c.P)) {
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
// the last Stationary. A large chain improves on the b passed in, as Track
// does. Bias returns what to add to p·reward to cancel the error
// in p to first order.
func (c *Chain) Bias(b, reward, p []float64) (correction float64) {
	if !c.factored {
		if correction, converged := c.iterateBias(b, reward, p); converged || c.n > maxDirect {
			return correction
		}
		c.stalled = true
		c.factor()
	}
	c.dense.bias(b, reward, kernel.Dot(p, reward))
	return 0
}

func (c *Chain) factor() {
	c.Work += c.dense.factor(c)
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
