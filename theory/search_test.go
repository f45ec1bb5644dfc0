package theory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

// smallWorld returns a random process of at most 8 records.
func smallWorld(t *testing.T, rng *rand.Rand) *Process {
	past, actions := 1+rng.IntN(3), 2+rng.IntN(2)
	if rng.IntN(3) == 0 {
		return unroll(t, randomMachine(rng, 2+rng.IntN(2), actions, 2, 1), min(past, 2), 0)
	}
	return unroll(t, randomSpinWorld(rng, past, actions), past, 0)
}

func bestDeterministic(t *testing.T, p *Process) (best float64) {
	e, pl, err := evaluatorFor(p, Agent{Model: (&problem{records: p.Records()}).identity(), Policy: newTable(p.Records(), p.Actions)}, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for code := range power(p.Actions, p.Records()) {
		for record := range p.Records() {
			setRow(pl.policy, record, code/power(p.Actions, record)%p.Actions)
		}
		e.load(pl, goal{})
		best = max(best, e.now.information/math.Ln2)
	}
	return best
}

func TestRandomWorlds(t *testing.T) {
	for seed := range uint64(trials(100)) {
		p := smallWorld(t, rand.New(rand.NewPCG(seed, 7)))
		want := bestDeterministic(t, p)
		near(t, fmt.Sprint("the deterministic limit of world ", seed), solve(t, p, Settings{States: 8}).PredictiveInformation, want, 1e-6)
		// Larger worlds cannot be enumerated, so the search must get there too.
		sr, err := prepare(t.Context(), p, Settings{States: 8, Effort: 0.3})
		if err != nil {
			t.Fatal(err)
		}
		near(t, fmt.Sprint("the searched limit of world ", seed), sr.run(nil).objective/math.Ln2, want, 1e-6)

		s := Settings{Lambda: 0.01, Mu: 0.01, States: 8}
		optimal := solve(t, p, s)
		s.Policy, s.Effort = Myopic, 0.05
		atLeast(t, fmt.Sprint("optimal in world ", seed), optimal.Objective, solve(t, p, s).Objective)
	}
}

// A machine whose next state follows from state, action and symbol can be
// tracked exactly, once the agent has found out where it is.
func TestRecursionRecoversRandomMachines(t *testing.T) {
	for seed := range uint64(trials(20)) {
		rng := rand.New(rand.NewPCG(seed, 8))
		states := 3 + rng.IntN(4)
		w := randomMachine(rng, states, 2, 2, 1)
		for state := range states { // The word 1 under action 0 always leads to state 0.
			w.Edges[2*state][1].Next = 0
		}
		seen := &Process{Actions: 2, Symbols: 2, Edges: w.Edges, Start: slices.Repeat([]float64{1}, states)}
		want := solve(t, seen, Settings{States: states, Policy: Random})
		got := solve(t, unroll(t, w, 1, 1), Settings{States: 6, Policy: Random, Recursive: true, Effort: 0.3})
		figures{want.PredictiveInformation, want.States, want.StatisticalComplexity}.check(t, got)
	}
}

// The policies of this machine have many maxima, far apart.
func TestDefaultSearchPersistsOnlyInDoubt(t *testing.T) {
	if testing.Short() {
		t.Skip("searches at length")
	}
	easy, s := unroll(t, lopsidedWorld(), 2, 0), Settings{Lambda: 0.01, Mu: 0.01, States: 3}
	rugged := unroll(t, randomMachine(rand.New(rand.NewPCG(4, 12)), 6, 3, 3, 1), 3, 0)
	once := s
	once.Effort = 1
	if got, want := solve(t, easy, s).Iterations, solve(t, easy, once).Iterations; got != want {
		t.Errorf("%d iterations on an easy world, want the usual %d", got, want)
	}
	s.Mu, once.Mu = 0, 0
	atLeast(t, "the objective", solve(t, rugged, s).Objective, solve(t, rugged, once).Objective+1e-3)
}

func TestMyopicIsAFixedPoint(t *testing.T) {
	p, s := unroll(t, demoWorld(), 4, 0), Settings{Lambda: 0.1, Mu: 0.1, States: 4, Policy: Myopic, Effort: 0.1}
	r := solve(t, p, s)
	next, err := UpdatePolicy(p, r.Agent, s, 0)
	if err != nil || r.Status != Converged {
		t.Fatal(r.Status, err)
	}
	for v, row := range next {
		for a, p := range row {
			near(t, "π(a|v) after one more step", p, r.Policy[v][a], 1e-6)
		}
	}
	if r.Objective > 0.45 {
		t.Errorf("objective %g, want it well below the maximum of 0.460", r.Objective)
	}
}

// Records that take different actions share a state, likeliest with likeliest.
func TestHardStatesHaveTheLeastEntropy(t *testing.T) {
	var outcomes [][][]float64
	for _, p := range []float64{0.1, 0.2, 0.3, 0.4} {
		outcomes = append(outcomes, [][]float64{{p, 1 - p}, {p, 1 - p}})
	}
	p, err := FromTables([]float64{0.4, 0.1, 0.2, 0.3}, outcomes)
	if err != nil {
		t.Fatal(err)
	}
	r := solve(t, p, Settings{States: 4, Policy: Given, Table: [][]float64{{1, 0}, {1, 0}, {0, 1}, {0, 1}}})
	if want := [][]float64{{1, 0}, {0, 1}, {0, 1}, {1, 0}}; !reflect.DeepEqual(r.Model, want) {
		t.Errorf("model %v, want %v", r.Model, want)
	}
}

func TestWarmStartIsKept(t *testing.T) {
	p, s := unroll(t, demoWorld(), 4, 0), Settings{Lambda: 0.01, Mu: 0.1, States: 8}
	best := solve(t, p, s)
	s.Warm, s.Effort = &best.Agent, 1e-6
	atLeast(t, "objective", solve(t, p, s).Objective, best.Objective)
	s.Warm.Model[3], s.Warm.Policy[5] = nil, nil
	near(t, "the objective from a start with gaps", solve(t, p, s).Objective, best.Objective, 1e-4)
}

func TestCurve(t *testing.T) {
	lambdas := []float64{0.05, 2, 0, 0.3, 0.01, 0.15, 0.02}
	rng := rand.New(rand.NewPCG(1, 9))
	for _, weakness := range []float64{0, 10} {
		table := blurred(randomRows(rng, 40, 3), weakness)
		p, scale := joint(t, table), 1/((1+3*weakness)*(1+3*weakness))
		prices := slices.Clone(lambdas)
		for i := range prices {
			prices[i] *= scale
		}
		s := Settings{States: 5}
		curve, err := Curve(t.Context(), p, s, prices)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range curve {
			checkResult(t, r, s)
			s.Lambda, s.Effort = prices[i], 0.2
			near(t, fmt.Sprint("the objective at λ = ", s.Lambda), r.Objective/scale, solve(t, p, s).Objective/scale, 5e-4)
		}
	}
	curve, err := Curve(t.Context(), unroll(t, lopsidedWorld(), 2, 0), Settings{Mu: 0.1, States: 4, Effort: 0.2}, []float64{0.01, 0.1})
	if err != nil {
		t.Fatal(err)
	}
	atLeast(t, "the closed-loop objective", curve[1].Objective, 0.596095)
}

// The model of a curve is traced on a table of its own, which must hold what the
// closed loop, hidden state, a fixed policy and a long future make of the process.
func TestCurveWithAFixedPolicy(t *testing.T) {
	p, lambdas := unroll(t, demoWorld(), 3, 0), []float64{0.2, 1e-320, 0.05, 1e9, 0}
	for _, policy := range []Policy{Random, Constant, Boltzmann} {
		s := Settings{States: 3, Future: 2, Mu: 0.1, Policy: policy, Temperature: 0.2}
		curve, err := Curve(t.Context(), p, s, lambdas)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range curve {
			checkResult(t, r, s)
			s.Lambda = lambdas[i]
			near(t, fmt.Sprint(policy, " at λ = ", s.Lambda), r.Objective, solve(t, p, s).Objective, 1e-5)
		}
	}
}

// The sizes cover one walk per thread, and threads that share one table whose
// rows do not fill the last block.
func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(1, 10))
	large := &Process{Actions: 2, Symbols: 2, Start: slices.Repeat([]float64{1}, 8301)}
	for _, row := range randomRows(rng, 2*len(large.Start), 2) {
		large.Edges = append(large.Edges, coin(rng.IntN(len(large.Start)), rng.IntN(len(large.Start)), row[0]))
	}
	for _, c := range []struct {
		p *Process
		s Settings
	}{
		{unroll(t, demoWorld(), 3, 0), Settings{Lambda: 0.01, Mu: 0.01, States: 4, Future: 2, Effort: 0.1}},
		{unroll(t, demoWorld(), 1, 0), Settings{Lambda: 0.01, States: 6, Recursive: true, Effort: 0.1}},
		{large, Settings{Lambda: 0.05, Mu: 0.05, States: 2, Effort: 0.001}},
	} {
		runtime.GOMAXPROCS(1)
		want := solve(t, c.p, c.s)
		runtime.GOMAXPROCS(3)
		if got := solve(t, c.p, c.s); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: objective %x on three threads and %x on one", c.s, got.Objective, want.Objective)
		}
	}
}

func TestThreadsChangeNoCurve(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	p := joint(t, randomRows(rand.New(rand.NewPCG(1, 13)), 301, 3))
	var curves [2][]*Result
	for i := range curves {
		runtime.GOMAXPROCS(1 + 2*i)
		var err error
		if curves[i], err = Curve(t.Context(), p, Settings{States: 7, Effort: 2}, []float64{0.3, 0.1, 0.03, 0.01}); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(curves[0], curves[1]) {
		t.Error("the curves on one thread and on three differ")
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p, s := unroll(t, demoWorld(), 4, 0), Settings{Lambda: 0.01, Mu: 0.01, States: 8, Effort: 1e6}
	if _, err := Solve(ctx, p, s); !errors.Is(err, context.Canceled) {
		t.Errorf("Solve returned %v", err)
	}
	if _, err := Curve(ctx, p, s, []float64{0, 0.1}); !errors.Is(err, context.Canceled) {
		t.Errorf("Curve returned %v", err)
	}
}
