package theory

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
)

// sumTolerance is how far from 1 the probabilities of a world may sum.
const sumTolerance = 1e-6

// An Edge is one outcome of a step: with probability P the agent sees Symbol,
// and the world or process moves to Next.
type Edge struct {
	Symbol, Next int
	P            float64
}

// A World is a finite system with hidden state. States, actions and symbols
// are numbered from 0. A world that cannot be acted on has one action.
type World struct {
	States, Actions, Symbols int
	// Edges[state*Actions+action] lists the outcomes of that action.
	Edges [][]Edge
	// Reset lists the first symbol and state of an episode.
	Reset []Edge
}

// Validate reports the first fault in w. Transitions that do not sum to 1 give
// a [*RowError].
func (w *World) Validate() error {
	if err := w.validateEdges(); err != nil {
		return err
	}
	sum, err := sumEdges(w.Reset, w.Symbols, w.States)
	if err != nil {
		return fmt.Errorf("%w, in the reset", err)
	}
	if math.Abs(sum-1) > sumTolerance {
		return invalid("the reset sums to %g, want 1", sum)
	}
	return nil
}

func (w *World) validateEdges() error {
	if w.States < 1 || w.Actions < 1 || w.Symbols < 1 {
		return invalid("%d states, %d actions and %d symbols, want at least 1 of each", w.States, w.Actions, w.Symbols)
	}
	if len(w.Edges) != w.States*w.Actions {
		return invalid("%d lists of edges, want %d states × %d actions", len(w.Edges), w.States, w.Actions)
	}
	for i, edges := range w.Edges {
		sum, err := sumEdges(edges, w.Symbols, w.States)
		if err != nil {
			return fmt.Errorf("%w, from state %d under action %d", err, i/w.Actions, i%w.Actions)
		}
		if math.Abs(sum-1) > sumTolerance {
			return &RowError{State: i / w.Actions, Action: i % w.Actions, Sum: sum}
		}
	}
	return nil
}

// sumEdges checks that the edges are in range and returns their total weight.
func sumEdges(edges []Edge, symbols, targets int) (float64, error) {
	sum := 0.0
	for _, e := range edges {
		switch {
		case e.Symbol < 0 || e.Symbol >= symbols:
			return 0, invalid("symbol %d, want 0 to %d", e.Symbol, symbols-1)
		case e.Next < 0 || e.Next >= targets:
			return 0, invalid("edge to %d, want 0 to %d", e.Next, targets-1)
		case !isWeight(e.P):
			return 0, invalid("probability %g, want a finite number of at least 0", e.P)
		}
		sum += e.P
	}
	return sum, nil
}

func isWeight(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }

// Stationary returns the long-run share of time spent in each state under
// uniformly random actions. Where that depends on the first state, the first
// state is uniform. It ignores w.Reset.
func (w *World) Stationary() ([]float64, error) {
	if err := w.validateEdges(); err != nil {
		return nil, err
	}
	rows, to, chances := make([]int32, w.States+1), []int32{}, []float64{}
	for i, edges := range w.Edges {
		sum, _ := sumEdges(edges, w.Symbols, w.States)
		for _, e := range edges {
			to, chances = append(to, int32(e.Next)), append(chances, e.P/sum/float64(w.Actions))
		}
		rows[i/w.Actions+1] = int32(len(to))
	}
	chain := markov.New(rows, to)
	copy(chain.P, chances)
	p, start := make([]float64, kernel.Pad(w.States)), make([]float64, kernel.Pad(w.States))
	floats.AddConst(1/float64(w.States), start[:w.States])
	if !chain.Stationary(p, start, markov.Full) {
		return nil, invalid("the world's %d states mix too slowly to find their stationary distribution", w.States)
	}
	for state, recurrent := range chain.Recurrent() {
		if !recurrent {
			p[state] = 0
		}
	}
	floats.Scale(1/floats.Sum(p), p)
	return p[:w.States], nil
}

// StationaryReset returns the reset that takes one transition, under a
// uniformly random action, from [World.Stationary].
func (w *World) StationaryReset() ([]Edge, error) {
	p, err := w.Stationary()
	if err != nil {
		return nil, err
	}
	var reset []Edge
	index := map[[2]int]int{}
	for i, edges := range w.Edges {
		for _, e := range edges {
			mass := p[i/w.Actions] * e.P / float64(w.Actions)
			if mass == 0 {
				continue
			}
			key := [2]int{e.Symbol, e.Next}
			if _, ok := index[key]; !ok {
				index[key] = len(reset)
				reset = append(reset, Edge{Symbol: e.Symbol, Next: e.Next})
			}
			reset[index[key]].P += mass
		}
	}
	return reset, nil
}
