package theory

import (
	"fmt"
	"math"
	"testing"
)

// The values in this file come from an independent implementation.

func fixedTables(t *testing.T) *Process {
	var outcomes [][][]float64
	for _, h := range []float64{-1.2, 0.4, -0.4, 1.2} {
		var rows [][]float64
		for _, field := range []float64{-3, 0, 3} {
			rows = append(rows, []float64{math.Exp(-h - field), math.Exp(h + field)})
		}
		outcomes = append(outcomes, rows)
	}
	p, err := FromTables([]float64{1, 2, 3, 4}, outcomes)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func joint(t testing.TB, table [][]float64) *Process {
	p, err := FromJoint(table)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDefinitions(t *testing.T) {
	p, s := fixedTables(t), Settings{Lambda: 0.1, Mu: 0.2}
	agent := Agent{
		Model:  [][]float64{{0.9, 0.1}, {0.4, 0.6}, {0.7, 0.3}, {0.2, 0.8}},
		Policy: [][]float64{{0.5, 0.3, 0.2}, {0.2, 0.3, 0.5}, {0.6, 0.3, 0.1}, {0.1, 0.1, 0.8}},
	}
	r := evaluate(t, p, agent, s)
	near(t, "predictive information", r.PredictiveInformation, 0.751275, 1e-6)
	near(t, "model complexity", r.ModelComplexity, 0.201130, 1e-6)
	near(t, "policy complexity", r.PolicyComplexity, 0.313271, 1e-6)
	near(t, "objective", r.Objective, 0.668508, 1e-6)

	model, err := UpdateModel(p, agent, s)
	if err != nil {
		t.Fatal(err)
	}
	policy, err := UpdatePolicy(p, agent, s, 0)
	if err != nil {
		t.Fatal(err)
	}
	for v, want := range [][]float64{
		{0.795253, 0.838847, 0.032719, 0.128434},
		{0.317079, 0.734305, 0.006171, 0.259524},
		{0.628652, 0.776355, 0.011099, 0.212546},
		{0.339752, 0.604145, 0.011333, 0.384522},
	} {
		near(t, "p(s=0|v)", model[v][0], want[0], 1e-6)
		for a, p := range policy[v] {
			near(t, "π(a|v)", p, want[1+a], 1e-6)
		}
	}
}

func TestFixedDistribution(t *testing.T) {
	atLeast(t, "objective", solve(t, fixedTables(t), Settings{Lambda: 0.01, Mu: 0.01, States: 4}).Objective, 0.980007)

	p := joint(t, [][]float64{{45, 5}, {5, 45}})
	r := solve(t, p, Settings{Lambda: 0.5, States: 2})
	near(t, "I[S;V]", r.ModelComplexity, 0.696433, 1e-6)
	near(t, "I[S;Z]", r.PredictiveInformation, 0.407234, 1e-6)
	for lambda, want := range map[float64]int{0.63: 2, 0.639: 2, 0.641: 1, 0.65: 1, 2: 1} {
		if got := solve(t, p, Settings{Lambda: lambda, States: 2}).States; got != want {
			t.Errorf("%d states at λ = %g, want %d", got, lambda, want)
		}
	}
}

func TestDeterministicLimit(t *testing.T) {
	for _, c := range []struct {
		couplings, fields           []float64
		best, up, reinforce, oppose float64
	}{
		{[]float64{0.8, 0.4}, []float64{-0.2, 0, 0.2}, 0.651073, 0.5, 0.651073, 0.399103},
		{[]float64{0.8, 0.4}, []float64{-0.2, 0, 1.5}, 0.627826, 0.4697, 0.050085, 0.012943},
		{[]float64{0.8, 0.4, 0.2}, []float64{0, 1}, 0.636981, 0.5511, 0.136238, 0.062441},
		{[]float64{0.9, -0.5, 0.3}, []float64{-1, 0, 1}, 0.788697, 0.5, 0.788697, 0.212260},
	} {
		p := unroll(t, spinWorld(c.couplings, c.fields), len(c.couplings), 0)
		r := solve(t, p, Settings{States: 8})
		near(t, "the best", r.PredictiveInformation, c.best, 1e-6)
		up := 0.0
		for record, p := range r.RowP {
			up += p * float64(record&1)
		}
		near(t, "P(up)", up, c.up, 1e-4)

		for sign, want := range map[float64]float64{1: c.reinforce, -1: c.oppose} {
			table := newTable(p.Records(), p.Actions)
			for record, row := range table {
				h, best := sign*spinField(c.couplings, record), 0
				for a, field := range c.fields {
					if math.Abs(field+h) > math.Abs(c.fields[best]+h) {
						best = a
					}
				}
				row[best] = 1
			}
			near(t, "the fixed rule", solve(t, p, Settings{States: 8, Policy: Given, Table: table}).PredictiveInformation, want, 1e-6)
		}
	}
}

func lopsidedWorld() *World { return spinWorld([]float64{0.8, 0.4}, []float64{-0.2, 0, 1.5}) }

func TestClosedLoop(t *testing.T) {
	for i, c := range []struct {
		world            *World
		past             int
		lambda, mu, best float64
		states           int // Zero where it is not known.
	}{
		{demoWorld(), 4, 0.01, 0.01, 0.558491, 4},
		{lopsidedWorld(), 2, 0.1, 0.1, 0.596095, 0},
		{lopsidedWorld(), 2, 0.01, 0.01, 0.702758, 0},
		{spinWorld([]float64{0.8, 0.4, 0.2}, []float64{0, 1}), 3, 0.01, 0.01, 0.645728, 0},
		{demoWorld(), 4, 0.01, 0.1, 0.477077, 0},
		{demoWorld(), 4, 0.1, 0.1, 0.460253, 1},
	}[:max(2, trials(6))] {
		for seed := range uint64(trials(3)) {
			t.Run(fmt.Sprintf("world %d seed %d", i, seed), func(t *testing.T) {
				r := solve(t, unroll(t, c.world, c.past, 0), Settings{Lambda: c.lambda, Mu: c.mu, States: 8, Seed: seed})
				atLeast(t, "objective", r.Objective, c.best)
				if r.Status != Converged || c.states > 0 && r.States != c.states {
					t.Errorf("%s with %d states, want converged with %d", r.Status, r.States, c.states)
				}
			})
		}
	}
}

func TestShortRecordsAndLongFutures(t *testing.T) {
	for _, c := range []struct {
		past, future           int
		still, random, optimal float64
	}{
		{4, 1, 0.259711, 0.302315, 0},
		{4, 2, 0.404496, 0.411422, 0},
		{2, 1, 0.167777, 0.228446, 0.489160},
		{1, 1, 0.114926, 0.175888, 0.449047},
	} {
		p := unroll(t, demoWorld(), c.past, 0)
		for policy, want := range map[Policy]float64{Constant: c.still, Random: c.random, Optimal: c.optimal} {
			if want > 0 {
				r := solve(t, p, Settings{States: 16, Future: c.future, Policy: policy, Action: 1})
				near(t, fmt.Sprint(policy, " ", c.past, c.future), r.PredictiveInformation, want, 1e-6)
			}
		}
	}
}

type figures struct {
	information float64
	states      int
	entropy     float64
}

func (want figures) check(t *testing.T, r *Result) {
	t.Helper()
	near(t, "predictive information", r.PredictiveInformation, want.information, 1e-6)
	near(t, "statistical complexity", r.StatisticalComplexity, want.entropy, 1e-6)
	if r.States != want.states || r.Status != Converged {
		t.Errorf("%s with %d states, want converged with %d", r.Status, r.States, want.states)
	}
}

func TestCausalStates(t *testing.T) {
	for _, c := range []struct {
		name              string
		world             *World
		window, recursive figures
		rate              float64
	}{
		{"golden mean", goldenMean(), figures{0.251629, 2, 0.918296}, figures{0.251629, 2, 0.918296}, 2. / 3},
		{"even", even(), figures{0.292481, 3, 1.459148}, figures{0.459148, 2, 0.918296}, 2. / 3},
		{"random XOR", randomXOR(), figures{0.229574, 8, 2.918296}, figures{0.666667, 5, 2.251629}, 2. / 3},
		{"period 4", period4(), figures{2, 4, 2}, figures{2, 4, 2}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.window.check(t, solve(t, unroll(t, c.world, 3, 0), Settings{States: 8, Future: 2}))
			for seed, states := range []int{c.recursive.states, 8}[:trials(2)] {
				p := unroll(t, c.world, 1, 0)
				r := solve(t, p, Settings{States: states, Future: 2, Recursive: true, Seed: uint64(seed)})
				c.recursive.check(t, r)
				near(t, "entropy rate", r.EntropyRate, c.rate, 1e-6)
				for start := range r.Machine.Next {
					agent := r.Agent
					agent.Start = start
					near(t, "information from the wrong start", evaluate(t, p, agent, Settings{Future: 2}).PredictiveInformation, c.recursive.information, 1e-6)
				}
			}
		})
	}
}

// Three of the five states predict a fair coin, and differ only in what follows.
func TestRandomXOROneStepAhead(t *testing.T) {
	figures{1. / 3, 5, 2.251629}.check(t, solve(t, unroll(t, randomXOR(), 1, 0), Settings{States: 8, Recursive: true, Effort: float64(trials(10)) / 10}))
}

func TestUnboundedMemoryWithActions(t *testing.T) {
	for past, want := range map[int]float64{1: 0.162904, 2: 0.264745, 4: 0.341731} {
		r := solve(t, unroll(t, controlledEven(), past, 0), Settings{States: 8, Policy: Random, Effort: float64(trials(10)) / 10})
		near(t, fmt.Sprint("a window of ", past), r.PredictiveInformation, want, 1e-6)
	}
	r := solve(t, unroll(t, controlledEven(), 1, 0), Settings{States: 8, Policy: Random, Recursive: true})
	figures{0.404719, 2, 0.893571}.check(t, r)
	want := []Transition{{0, 0, 0, 0, 0.8}, {0, 0, 1, 1, 0.2}, {0, 1, 0, 0, 0.3}, {0, 1, 1, 1, 0.7}, {1, 0, 1, 0, 1}, {1, 1, 1, 0, 1}}
	if got := r.Transitions; fmt.Sprintf("%.6v", got) != fmt.Sprintf("%.6v", want) {
		t.Errorf("transitions %v, want %v", got, want)
	}
}

func TestBoltzmann(t *testing.T) {
	p := unroll(t, lopsidedWorld(), 2, 0)
	for temperature, want := range map[float64]float64{0.01: 0.050, 0.3: 0.358, 10: 0.317} {
		r := solve(t, p, Settings{States: 4, Policy: Boltzmann, Temperature: temperature})
		near(t, fmt.Sprint("information at temperature ", temperature), r.PredictiveInformation, want, 5e-4)
	}
}
