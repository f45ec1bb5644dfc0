package markov

import (
	"github.com/perturb/perturb/theory/internal/kernel"
)

// chunk is the number of nodes in one parallel job.
const chunk = 8192

// A direction is P or its transpose, ready for multiplying.
type direction struct {
	matrix *kernel.Sparse
	places []int32 // Of each edge in the matrix.
	coast  int     // Calls left that need only one leap.
}

// refresh copies the probabilities into d, whose rows are the edges' ends if
// forward is set, and otherwise their beginnings.
func (c *Chain) refresh(d *direction, forward bool) {
	if d.matrix == nil {
		rows, columns := make([]int32, len(c.to)), c.to
		for node := range c.n {
			for edge := c.rows[node]; edge < c.rows[node+1]; edge++ {
				rows[edge] = int32(node)
			}
		}
		if forward {
			rows, columns = columns, rows
		}
		d.matrix, d.places = kernel.NewSparse(c.n, rows, columns)
	}
	c.Work += len(c.P)
	c.chunks(c.n, func(lo, hi int) {
		values, p := d.matrix.Values, c.P[c.rows[lo]:c.rows[hi]]
		for i, place := range d.places[c.rows[lo]:c.rows[hi]] {
			values[place] = p[i]
		}
	})
}

// chunks covers n nodes with calls of do, in parallel.
func (c *Chain) chunks(n int, do func(lo, hi int)) {
	c.Team.For((n+chunk-1)/chunk, func(_, job int) { do(job*chunk, min(n, (job+1)*chunk)) })
}

// sweep sets dst to base + d·x. A nil base is zero.
func (c *Chain) sweep(d *direction, dst, base, x []float64) {
	c.Work += len(d.matrix.Values)/3 + c.n/4
	if len(dst) <= chunk {
		d.matrix.Multiply(dst, base, x, 0)
		return
	}
	c.chunks(len(dst), func(lo, hi int) {
		if base == nil {
			d.matrix.Multiply(dst[lo:hi], nil, x, lo)
		} else {
			d.matrix.Multiply(dst[lo:hi], base[lo:], x, lo)
		}
	})
}
