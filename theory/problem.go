package theory

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
)

// A problem is a validated Process in the layout that the solver reads. It
// never changes, so threads share it.
//
// A recursive agent with k states makes k layers of the nodes and of the
// records, one for each previous state; otherwise there is one layer. A node
// in a layer is a site, and a record in a layer is a row.
type problem struct {
	nodes, records, actions, symbols int
	future, futures                  int // Length of a future, and symbols^future.
	maxStates                        int
	open, recursive                  bool

	record []int     // By node; nil if each node is its own record.
	start  []float64 // By node, padded.

	edges [][]Edge // By node·actions + action, normalised.
	// The distinct successors of node n are linkTo[links[n]:links[n+1]], and
	// linkP[link·actions+a] is the chance of a link under action a.
	links, linkTo []int32
	linkP         []float64
	after         []*kernel.Sparse // The same, as a matrix for each action.
	// For long futures: P(x, next node|node,a) by a·symbols + x, and its transpose.
	onward, backward []*kernel.Sparse
	next             columns // P(x|node,a) in column a·symbols + x.
}

func newProblem(p *Process, future, states int, recursive bool) (*problem, error) {
	if recursive && p.Open {
		return nil, invalid("a recursive agent needs a closed process")
	}
	pr := &problem{
		nodes: len(p.Start), records: p.Records(), actions: p.Actions, symbols: p.Symbols,
		future: max(future, 1), maxStates: states, open: p.Open, recursive: recursive,
	}
	if err := p.Size().Check(Settings{States: states, Future: future, Recursive: recursive}); err != nil {
		return nil, err
	}
	pr.futures = power(pr.symbols, pr.future)
	pr.copyNodes(p)
	if !pr.open {
		pr.link()
	}
	if pr.future > 1 {
		pr.linkSymbols()
	}
	return pr, nil
}

// copyNodes normalises the weights. Without hidden state it also renumbers the
// nodes by record, so that a site is a row.
func (pr *problem) copyNodes(p *Process) {
	renumber := make([]int, pr.nodes)
	for n := range renumber {
		renumber[n] = n
	}
	if len(p.Record) > 0 {
		if slices.Equal(slices.Sorted(slices.Values(p.Record)), renumber) {
			renumber = p.Record
		} else {
			pr.record = p.Record
		}
	}
	pr.start = make([]float64, kernel.Pad(pr.nodes))
	pr.next.reshape(pr.actions*pr.symbols, 1, pr.nodes)
	pr.edges = make([][]Edge, len(p.Edges))
	all, total := slices.Concat(p.Edges...), floats.Sum(p.Start)
	for old, n := range renumber {
		pr.start[n] = p.Start[old] / total
		for a := range pr.actions {
			count := len(p.Edges[old*pr.actions+a])
			edges, sum := all[:count], 0.0
			all = all[count:]
			for _, e := range edges {
				sum += e.P
			}
			for i, e := range edges {
				edges[i] = Edge{e.Symbol, renumber[e.Next], e.P / sum}
				pr.next.at(a*pr.symbols+e.Symbol, 0)[n] += edges[i].P
			}
			pr.edges[n*pr.actions+a] = edges
		}
	}
}

func (pr *problem) link() {
	pr.links = make([]int32, 1, pr.nodes+1)
	var from []int32
	latest := make([]int, pr.nodes) // 1 + the last link to each node.
	for n := range pr.nodes {
		for a, edges := range pr.edges[n*pr.actions:][:pr.actions] {
			for _, e := range edges {
				if latest[e.Next] <= int(pr.links[n]) {
					from, pr.linkTo = append(from, int32(n)), append(pr.linkTo, int32(e.Next))
					pr.linkP = append(pr.linkP, make([]float64, pr.actions)...)
					latest[e.Next] = len(pr.linkTo)
				}
				pr.linkP[(latest[e.Next]-1)*pr.actions+a] += e.P
			}
		}
		pr.links = append(pr.links, int32(len(pr.linkTo)))
	}
	pattern, places := kernel.NewSparse(pr.nodes, from, pr.linkTo)
	for a := range pr.actions {
		pr.after = append(pr.after, pattern.Twin())
		for link, place := range places {
			pr.after[a].Values[place] = pr.linkP[link*pr.actions+a]
		}
	}
}

func (pr *problem) layers(states int) int {
	if pr.recursive {
		return states
	}
	return 1
}

// layerAfter is the layer in which the step after state s takes place.
func (pr *problem) layerAfter(s int) int { return pr.layers(s+1) - 1 }

func (pr *problem) recordOf(node int) int {
	if pr.record == nil {
		return node
	}
	return pr.record[node]
}

// newChain returns the chain over sites, numbered layer·nodes + node. The edges
// of a site run over the next layers and, within each, over its node's links.
func (pr *problem) newChain(layers int) *markov.Chain {
	if layers == 1 {
		return markov.New(pr.links, pr.linkTo)
	}
	rows, to := make([]int32, 1, layers*pr.nodes+1), make([]int32, 0, layers*layers*len(pr.linkTo))
	for range layers {
		for n := range pr.nodes {
			for next := range layers {
				for _, node := range pr.linkTo[pr.links[n]:pr.links[n+1]] {
					to = append(to, int32(next*pr.nodes)+node)
				}
			}
			rows = append(rows, int32(len(to)))
		}
	}
	return markov.New(rows, to)
}

// tableCost estimates the nanoseconds that one step spends outside the chain.
func (pr *problem) tableCost(states int) int {
	layers := pr.layers(states)
	width := kernel.Pad(max(pr.nodes, pr.records))
	cost := 1000 + width*(layers*(2*(states+pr.actions)+states*pr.actions/3)+states*pr.actions*pr.futures/4)
	if pr.record != nil {
		cost += 2 * pr.nodes * layers * (states + pr.actions)
	}
	if pr.future > 1 {
		cost += 2 * width * layers * pr.actions * pr.futures
	}
	return cost + len(pr.linkTo)*layers*(2*pr.actions+layers)
}
