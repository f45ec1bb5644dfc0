package markov

import "github.com/perturb/perturb/theory/internal/parallel"

// chunk is the number of nodes in one parallel job.
const chunk = 4096

// A graph is a sparse matrix by rows.
type graph struct {
	rows, to []int32
	weight   []float64
}

// sweep sets dst to base + g·x. A nil base is zero.
func (c *Chain) sweep(g *graph, dst, base, x []float64) {
	c.Work += len(g.to) + c.n/2
	if c.n <= chunk {
		g.multiply(dst, base, x, 0, c.n)
		return
	}
	parallel.For(c.Workers, (c.n+chunk-1)/chunk, func(_, job int) {
		g.multiply(dst, base, x, job*chunk, min(c.n, (job+1)*chunk))
	})
}

func (g *graph) multiply(dst, base, x []float64, from, to int) {
	targets, weights := g.to, g.weight[:len(g.to)]
	j := int(g.rows[from])
	for i, end := range g.rows[from+1 : to+1] {
		sum := 0.0
		if base != nil {
			sum = base[from+i]
		}
		for ; j < int(end); j++ {
			sum += weights[j] * x[targets[j]]
		}
		dst[from+i] = sum
	}
}

// transpose brings c.in up to date, so that a step forward in time is also a
// sum over each row, which threads can share.
func (c *Chain) transpose() {
	if c.inEdge == nil {
		edges := len(c.P)
		c.in = graph{rows: make([]int32, c.n+2), to: make([]int32, edges), weight: make([]float64, edges)}
		c.inEdge = make([]int32, edges)
		for _, to := range c.out.to {
			c.in.rows[to+2]++
		}
		for i := range c.n {
			c.in.rows[i+2] += c.in.rows[i+1]
		}
		for i := range c.n {
			for j := c.out.rows[i]; j < c.out.rows[i+1]; j++ {
				place := &c.in.rows[c.out.to[j]+1]
				c.in.to[*place], c.inEdge[*place] = int32(i), j
				*place++
			}
		}
	}
	for j, edge := range c.inEdge {
		c.in.weight[j] = c.P[edge]
	}
}
