package markov

import (
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// Recurrent reports for each node whether the chain always comes back to it.
// The other nodes have probability zero in the long run, where Stationary
// leaves a trace of the start.
func (c *Chain) Recurrent() []bool {
	g := simple.NewDirectedGraph()
	for i := range c.n {
		g.AddNode(simple.Node(i))
	}
	edges := func(do func(from, to int)) {
		for from := range c.n {
			for j := c.rows[from]; j < c.rows[from+1]; j++ {
				if to := int(c.to[j]); c.P[j] > 0 && to != from {
					do(from, to)
				}
			}
		}
	}
	edges(func(from, to int) { g.SetEdge(simple.Edge{F: simple.Node(from), T: simple.Node(to)}) })
	classes, class := topo.TarjanSCC(g), make([]int, c.n)
	for i, members := range classes {
		for _, node := range members {
			class[node.ID()] = i
		}
	}
	closed := slices.Repeat([]bool{true}, len(classes))
	edges(func(from, to int) { closed[class[from]] = closed[class[from]] && class[from] == class[to] })
	recurrent := make([]bool, c.n)
	for node := range recurrent {
		recurrent[node] = closed[class[node]]
	}
	return recurrent
}
