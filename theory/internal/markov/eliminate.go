package markov

import (
	"github.com/perturb/perturb/theory/internal/kernel"
)

const (
	// leak is the chance per step of going back to the start. As it tends to
	// zero the stationary distribution tends to the time average, in any chain.
	leak = 1e-12
	// negligible is a probability that cannot matter beside leak.
	negligible = 1e-21
)

func eliminationCost(n int) int { return n*n*n/40 + 4*n*n }

// An elimination is the LU factorisation of I − P + leak. Each pivot is summed
// from what leaves the node rather than subtracted from 1 (Grassmann, Taksar
// and Heyman), so nothing cancels however slowly the chain mixes.
type elimination struct {
	n, stride int
	// After nodes above k are eliminated, out[k][j] is the flow from k to j < k
	// and in[k][i] the flow from i < k to k, over k's pivot.
	out, in      []float64
	pivot, leaks []float64
}

func (e *elimination) factor(c *Chain) (work int) {
	n := c.n
	if e.n != n {
		e.n, e.stride = n, kernel.Pad(n)
		e.out, e.in = make([]float64, n*e.stride), make([]float64, n*e.stride)
		e.pivot, e.leaks = make([]float64, n), make([]float64, n)
	}
	clear(e.out)
	for i := range n {
		e.leaks[i] = leak
		row := e.out[i*e.stride:]
		for j := c.rows[i]; j < c.rows[i+1]; j++ {
			row[c.to[j]] += c.P[j]
		}
	}
	for k := n - 1; k >= 0; k-- {
		from := e.out[k*e.stride:][:e.stride]
		from[k] = 0
		pivot := e.leaks[k]
		for _, flow := range from[:k] {
			pivot += flow
		}
		e.pivot[k] = pivot
		width, scale := kernel.Pad(k), 1/pivot
		for i := range k {
			row := e.out[i*e.stride:][:width:e.stride]
			share := row[:k+1][k] * scale
			row[:k+1][k] = 0
			if share < negligible {
				share = 0
			} else {
				kernel.AddMix(row, from, 0, share)
				e.leaks[i] += share * e.leaks[k]
				work += 5 + width/10
			}
			e.in[k*e.stride+i] = share
		}
	}
	return work + 2*n*n
}

func (e *elimination) stationary(p, start []float64) {
	copy(p, start)
	for k := e.n - 1; k >= 0; k-- {
		p[k] /= e.pivot[k]
		if k > 0 {
			kernel.AddMix(p[:kernel.Pad(k)], e.out[k*e.stride:], 0, p[k])
		}
	}
	for k := 1; k < e.n; k++ {
		p[k] += kernel.Dot(p[:kernel.Pad(k)], e.in[k*e.stride:])
	}
	normalise(p)
}

func (e *elimination) bias(b, reward []float64, gain float64) {
	for i, r := range reward[:e.n] {
		b[i] = r - gain
	}
	for k := e.n - 1; k > 0; k-- {
		kernel.AddMix(b[:kernel.Pad(k)], e.in[k*e.stride:], 0, b[k])
	}
	b[0] /= e.pivot[0]
	for k := 1; k < e.n; k++ {
		b[k] = (b[k] + kernel.Dot(b[:kernel.Pad(k)], e.out[k*e.stride:])) / e.pivot[k]
	}
}
