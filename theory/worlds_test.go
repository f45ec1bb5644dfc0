package theory

import (
	"math"
	"math/rand/v2"
	"testing"
)

// spinWorld has a state for each window of spins, the newest in the lowest bit.
func spinWorld(couplings, fields []float64) *World {
	w := &World{States: 1 << len(couplings), Actions: len(fields), Symbols: 2}
	for state := range w.States {
		w.Reset = append(w.Reset, Edge{state & 1, state, 1 / float64(w.States)})
		for _, field := range fields {
			h, next := spinField(couplings, state)+field, state<<1%w.States
			w.Edges = append(w.Edges, []Edge{{0, next, 1 / (1 + math.Exp(2*h))}, {1, next + 1, 1 / (1 + math.Exp(-2*h))}})
		}
	}
	return w
}

func spinField(couplings []float64, state int) (h float64) {
	for k, coupling := range couplings {
		h += coupling * float64(state>>k&1*2-1)
	}
	return h
}

func demoWorld() *World { return spinWorld([]float64{0.7, -0.5, 0.3, 0.2}, []float64{-0.4, 0, 0.8}) }

func machineWorld(actions, symbols int, edges ...[]Edge) *World {
	w := &World{States: len(edges) / actions, Actions: actions, Symbols: symbols, Edges: edges}
	var err error
	if w.Reset, err = w.StationaryReset(); err != nil {
		panic(err)
	}
	return w
}

func coin(onZero, onOne int, one float64) []Edge {
	return []Edge{{0, onZero, 1 - one}, {1, onOne, one}}
}
func sure(symbol, next int) []Edge { return []Edge{{symbol, next, 1}} }

func goldenMean() *World { return machineWorld(1, 2, coin(1, 0, 0.5), sure(1, 0)) }
func even() *World       { return machineWorld(1, 2, coin(0, 1, 0.5), sure(1, 0)) }
func period4() *World    { return machineWorld(1, 2, sure(0, 1), sure(0, 2), sure(1, 3), sure(1, 0)) }
func randomXOR() *World {
	return machineWorld(1, 2, coin(1, 2, 0.5), coin(3, 4, 0.5), coin(4, 3, 0.5), sure(0, 0), sure(1, 0))
}
func controlledEven() *World {
	return machineWorld(2, 2, coin(0, 1, 0.2), coin(0, 1, 0.7), sure(1, 0), sure(1, 0))
}

func randomSpinWorld(rng *rand.Rand, couplings, fields int) *World {
	draw := func(n int) (x []float64) {
		for range n {
			x = append(x, 0.7*rng.NormFloat64())
		}
		return x
	}
	return spinWorld(draw(couplings), draw(fields))
}

// randomMachine gives each state, action and symbol this many successors.
func randomMachine(rng *rand.Rand, states, actions, symbols, successors int) *World {
	var edges [][]Edge
	for range states * actions {
		var row []Edge
		for i, p := range randomRows(rng, 1, symbols*successors)[0] {
			row = append(row, Edge{i % symbols, rng.IntN(states), p})
		}
		edges = append(edges, row)
	}
	return machineWorld(actions, symbols, edges...)
}

func randomRows(rng *rand.Rand, rows, columns int) [][]float64 {
	table := newTable(rows, columns)
	for _, row := range table {
		sum := 0.0
		for i := range row {
			row[i] = rng.ExpFloat64() + 0.02
			sum += row[i]
		}
		for i := range row {
			row[i] /= sum
		}
	}
	return table
}

func unroll(t testing.TB, w *World, observations, actions int) *Process {
	t.Helper()
	p, _, err := w.Unroll(Shape{observations, actions})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// solve also checks everything that must hold of any result.
func solve(t testing.TB, p *Process, s Settings) *Result {
	t.Helper()
	r, err := Solve(t.Context(), p, s)
	if err != nil {
		t.Fatal(err)
	}
	checkResult(t, r, s)
	return r
}

func checkResult(t testing.TB, r *Result, s Settings) {
	t.Helper()
	distributions := append([][]float64{r.RowP, r.StateP, r.ActionP}, r.Model...)
	distributions = append(distributions, r.Policy...)
	for state := range r.StateP {
		distributions = append(append(distributions, r.Prediction[state]...), r.NextSymbol[state]...)
	}
	for _, p := range distributions {
		sum := 0.0
		for _, x := range p {
			sum += math.Abs(x)
		}
		if !(math.Abs(sum-1) < 1e-9) {
			t.Fatalf("%v is not a distribution", p)
		}
	}
	figures := [][]float64{{r.PredictiveInformation, r.ModelComplexity, r.PolicyComplexity, r.Objective, r.StatisticalComplexity, r.EntropyRate}}
	for _, table := range [][][]float64{figures, r.Control, r.Exploration, r.LookAhead} {
		for _, row := range table {
			for _, x := range row {
				if math.IsNaN(x) || math.IsInf(x, 0) {
					t.Fatalf("%v is not finite", row)
				}
			}
		}
	}
	if r.States < 1 || len(r.StateP) > s.States {
		t.Fatalf("%d states, of which %d count, with a cap of %d", len(r.StateP), r.States, s.States)
	}
}

func evaluate(t testing.TB, p *Process, agent Agent, s Settings) *Result {
	t.Helper()
	r, err := Evaluate(p, agent, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.9g, want %.9g", what, got, want)
	}
}

func atLeast(t testing.TB, what string, got, want float64) {
	t.Helper()
	if !(got >= want-1e-6) {
		t.Errorf("%s is %.9g, want at least %.9g", what, got, want)
	}
}

// trials returns n, or a tenth of it in a short run.
func trials(n int) int {
	if testing.Short() {
		return (n + 9) / 10
	}
	return n
}
