package theory

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// trapWorld alternates 0 and 1 until action 1 silences it for good.
func trapWorld() *World {
	return &World{States: 3, Actions: 2, Symbols: 2, Reset: sure(0, 0), Edges: [][]Edge{
		sure(1, 1), sure(0, 2), sure(0, 0), sure(0, 2), sure(0, 2), sure(0, 2),
	}}
}

// twoCoins picks one of two biased coins at reset, and keeps it.
func twoCoins() *World {
	return &World{States: 2, Actions: 2, Symbols: 2, Reset: []Edge{{0, 0, 0.25}, {1, 1, 0.75}}, Edges: [][]Edge{
		coin(0, 0, 0.1), coin(0, 0, 0.3), coin(1, 1, 0.8), coin(1, 1, 0.6),
	}}
}

// Every combination must give proper tables, and do no worse than one state.
func TestDegenerateProblems(t *testing.T) {
	processes := []*Process{
		joint(t, [][]float64{{1, 0, 0}, {0, 0, 0}, {0, 2, 0}, {3, 3, 0}, {0, 0, 0}}),
		joint(t, [][]float64{{1}}),
		joint(t, [][]float64{{1e-300, 1e-200, 1e300}, {1e-300, 0, 0}}),
		unroll(t, machineWorld(2, 1, sure(0, 0), sure(0, 0)), 2, 1),
		unroll(t, spinWorld([]float64{0.5, 0.2}, []float64{0}), 2, 0),
		unroll(t, spinWorld([]float64{0.5, 0.2}, []float64{-50, 0, 50}), 2, 1),
		unroll(t, spinWorld([]float64{50, -400}, []float64{0, 50}), 2, 0),
		unroll(t, demoWorld(), 0, 0),
		unroll(t, period4(), 2, 0),
		unroll(t, trapWorld(), 1, 0),
		unroll(t, twoCoins(), 2, 0),
		{Actions: 1, Symbols: 2, Edges: [][]Edge{coin(0, 1, 0.5), sure(0, 0), sure(1, 2)}, Start: []float64{1, 0, 0}, Record: []int{0, 4, 2}},
	}
	prices := []float64{0, 1e-9, 1e-3, 1, 1e9}
	policies := []Policy{Optimal, Optimal, Myopic, Random, Constant, Boltzmann}
	rng := rand.New(rand.NewPCG(1, 11))
	for trial := range trials(600) {
		p := processes[trial%len(processes)]
		s := Settings{
			Lambda: prices[rng.IntN(5)], Mu: prices[rng.IntN(5)], States: 1 + rng.IntN(4), Future: 1 + rng.IntN(2),
			Recursive: !p.Open && rng.IntN(3) == 0, Policy: policies[rng.IntN(6)], Temperature: prices[1+rng.IntN(4)], Effort: 0.003,
		}
		t.Run(fmt.Sprintf("%d %+v", trial%len(processes), s), func(t *testing.T) {
			r := solve(t, p, s)
			near(t, "the objective of the agent returned", evaluate(t, p, r.Agent, s).Objective, r.Objective, 1e-6+1e-14*(s.Lambda+s.Mu))
			if s.Policy != Boltzmann && s.Policy != Myopic {
				atLeast(t, "objective", r.Objective, -1e-14*(s.Lambda+s.Mu))
			}
		})
	}
}

func TestTrapIsAvoided(t *testing.T) {
	for _, price := range []float64{0, 0.01} {
		r := solve(t, unroll(t, trapWorld(), 1, 0), Settings{Lambda: price, Mu: price, States: 2})
		near(t, "predictive information", r.PredictiveInformation, 1, 1e-6)
	}
}

func TestReducibleWorldAveragesOverItsResets(t *testing.T) {
	r := solve(t, unroll(t, twoCoins(), 1, 0), Settings{States: 2, Policy: Constant})
	near(t, "P(1)", r.RowP[1], 0.25*0.1+0.75*0.8, 1e-9)
}

// At so high a price the policy is a coin, but its bias is still to be chosen.
func TestHugePriceLeavesTheBestCoin(t *testing.T) {
	p, best := unroll(t, spinWorld([]float64{0.8}, []float64{-0.5, 2}), 1, 0), 0.0
	for bias := range 1001 {
		row := []float64{float64(bias), float64(1000 - bias)}
		best = max(best, evaluate(t, p, Agent{Model: [][]float64{{1}, {1}}, Policy: [][]float64{row, row}}, Settings{}).Objective)
	}
	near(t, "objective", solve(t, p, Settings{Lambda: 1e9, Mu: 1e9, States: 2}).Objective, best, 1e-5)
}

func TestCapOnStates(t *testing.T) {
	p := joint(t, [][]float64{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}})
	for _, lambda := range []float64{0, 1e-9, 0.1} {
		for states, want := range map[int]float64{1: 0, 2: 1, 3: 1.5, 100: 2} {
			near(t, fmt.Sprint("information with ", states, " states"), solve(t, p, Settings{Lambda: lambda, States: states, Effort: 0.1}).PredictiveInformation, want, 1e-9)
		}
	}
}

func TestRecordsAndStatesOfProbabilityZero(t *testing.T) {
	p := &Process{Actions: 1, Symbols: 2, Open: true, Start: []float64{1, 1, 0}, Edges: [][]Edge{coin(0, 1, 0.1), coin(0, 1, 0.9), coin(1, 0, 0.8)}}
	if r := solve(t, p, Settings{States: 2}); r.Model[2][0] != r.Model[1][0] {
		t.Errorf("model %v, want record 2 with record 1, which predicts most like it", r.Model)
	}
	r := evaluate(t, p, Agent{Model: (&problem{records: 3}).identity(), Policy: newTable(3, 1)}, Settings{})
	near(t, "P(1|state 2)", r.NextSymbol[2][0][1], 0.8, 1e-9)
	if got, want := fmt.Sprintf("%.6v", r.Transitions[4:]), fmt.Sprintf("%.6v", []Transition{{2, 0, 0, 1, 0.2}, {2, 0, 1, 0, 0.8}}); got != want || r.States != 2 {
		t.Errorf("%d states and transitions %s, want 2 and %s", r.States, got, want)
	}
}

func TestBadInput(t *testing.T) {
	p := unroll(t, demoWorld(), 2, 0)
	solving := func(p *Process, s Settings) error {
		_, err := Solve(t.Context(), p, s)
		return err
	}
	unrolling := func(w *World, shape Shape) error {
		_, _, err := w.Unroll(shape)
		return err
	}
	tabling := func(table ...[]float64) error {
		_, err := FromJoint(table)
		return err
	}
	leaky, stuck := goldenMean(), goldenMean()
	leaky.Edges[1], stuck.Edges[1] = []Edge{{1, 0, 0.9}}, nil
	_, wrongSize := Evaluate(p, Agent{Model: newTable(3, 2), Policy: newTable(4, 3)}, Settings{})
	for want, err := range map[string]error{
		"lambda is -1":                           solving(p, Settings{Lambda: -1, States: 1}),
		"mu is NaN":                              solving(p, Settings{Mu: math.NaN(), States: 1}),
		"states is 0":                            solving(p, Settings{}),
		`policy is "greedy"`:                     solving(p, Settings{States: 1, Policy: "greedy"}),
		"constant action is 3":                   solving(p, Settings{States: 1, Policy: Constant, Action: 3}),
		"temperature is 0":                       solving(p, Settings{States: 1, Policy: Boltzmann}),
		"given policy has 0 rows, want 4":        solving(p, Settings{States: 1, Policy: Given}),
		"2 states, want at most 1":               solving(p, Settings{States: 1, Warm: &Agent{Model: newTable(4, 2)}}),
		"record, action and future are too many": solving(p, Settings{States: 1, Future: 40}),
		"record and state are too many":          solving(p, Settings{States: 1 << 30, Recursive: true}),
		"needs a closed process":                 solving(fixedTables(t), Settings{States: 1, Recursive: true}),
		"0 nodes":                                solving(&Process{}, Settings{States: 1}),
		"from node 0 under action 0":             solving(&Process{Actions: 1, Symbols: 1, Start: []float64{1}, Edges: [][]Edge{nil}}, Settings{States: 1}),
		"the model has 3 rows, want 4":           wrongSize,
		"state 1 under action 0 sum to 0.9":      unrolling(leaky, Shape{}),
		"state 1 under action 0 sum to 0,":       unrolling(stuck, Shape{}),
		"1073741824 possible records":            unrolling(even(), Shape{Observations: 30}),
		"the limit is 1048576":                   unrolling(even(), Shape{Observations: 1 << 30}),
		"the table is empty":                     tabling(),
		"has 1 entries, want 2":                  tabling([]float64{1, 2}, []float64{1}),
		"entry 1 is -2":                          tabling([]float64{1, -2}),
		"sum to 0, want a positive":              tabling([]float64{0, 0}),
	} {
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid input that says %q", err, want)
		}
	}
}
