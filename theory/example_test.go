package theory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/perturb/perturb/theory"
)

// The information bottleneck of a table of counts.
func ExampleCurve() {
	p, err := theory.FromJoint([][]float64{{45, 5}, {5, 45}})
	if err != nil {
		log.Fatal(err)
	}
	curve, err := theory.Curve(context.Background(), p, theory.Settings{States: 2}, []float64{0, 0.5, 0.7})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range curve {
		fmt.Printf("%d states keep %.2f bits and predict %.2f\n", r.States, r.ModelComplexity, r.PredictiveInformation)
	}
	// Output:
	// 2 states keep 1.00 bits and predict 0.53
	// 2 states keep 0.70 bits and predict 0.41
	// 1 states keep 0.00 bits and predict 0.00
}

// The even process emits 1s in pairs. No window is long enough to tell which
// half of a pair is next, but one symbol and the previous state are.
func ExampleSolve() {
	world := &theory.World{States: 2, Actions: 1, Symbols: 2, Edges: [][]theory.Edge{
		{{Symbol: 0, Next: 0, P: 0.5}, {Symbol: 1, Next: 1, P: 0.5}},
		{{Symbol: 1, Next: 0, P: 1}},
	}}
	var err error
	if world.Reset, err = world.StationaryReset(); err != nil {
		log.Fatal(err)
	}
	p, _, err := world.Unroll(theory.Shape{Observations: 1})
	if err != nil {
		log.Fatal(err)
	}
	r, err := theory.Solve(context.Background(), p, theory.Settings{States: 4, Recursive: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range r.Transitions {
		fmt.Printf("state %d shows %d and goes to %d with probability %.1f\n", t.From, t.Symbol, t.To, t.P)
	}
	// Output:
	// state 0 shows 0 and goes to 0 with probability 0.5
	// state 0 shows 1 and goes to 1 with probability 0.5
	// state 1 shows 1 and goes to 0 with probability 1.0
}

// Two records, and two instruments to point: each record says something only
// about what one of them will show.
func ExampleFromTables() {
	p, err := theory.FromTables([]float64{1, 1}, [][][]float64{
		{{9, 1}, {5, 5}}, // Counts of the two outcomes, for each action.
		{{5, 5}, {1, 9}},
	})
	if err != nil {
		log.Fatal(err)
	}
	r, err := theory.Solve(context.Background(), p, theory.Settings{Lambda: 0.1, States: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("policy %.0f predicts %.2f bits with %d state\n", r.Policy, r.PredictiveInformation, r.States)
	// Output: policy [[1 0] [0 1]] predicts 0.53 bits with 1 state
}

// The figures of a model that keeps only whether the record is the first.
func ExampleEvaluate() {
	p, err := theory.FromJoint([][]float64{{0.5, 0}, {0.125, 0.125}, {0, 0.25}})
	if err != nil {
		log.Fatal(err)
	}
	agent := theory.Agent{Model: [][]float64{{1, 0}, {0, 1}, {0, 1}}, Policy: [][]float64{{1}, {1}, {1}}}
	r, err := theory.Evaluate(p, agent, theory.Settings{Lambda: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F = %.3f − 0.1·%.3f = %.3f\n", r.PredictiveInformation, r.ModelComplexity, r.Objective)
	// Output: F = 0.549 − 0.1·1.000 = 0.449
}
