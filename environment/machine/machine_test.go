package machine_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/machine"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

const die = `transitions:
  - {from: A, action: roll, observation: 10, to: A, probability: 1/6}
  - {from: A, action: roll, observation: 7, to: A, probability: 0}
  - {from: A, action: roll, observation: -2, to: A, probability: 1/3}
  - {from: A, action: roll, observation: 3.5, to: B, probability: 0.5}
  - {from: A, action: hold, observation: 10.0, to: A, probability: 1}
  - {from: B, observation: 7, to: A, probability: 1}
`

func TestSymbolsFollowTheTransitions(t *testing.T) {
	const lanes = 60_000
	env, err := machine.Open(t.Context(), environment.Request{Config: []byte(die), Lanes: lanes})
	if err != nil {
		t.Fatal(err)
	}
	want := space.Space{{Name: "symbol", Levels: []float64{-2, 3.5, 7, 10}}, {Name: "input", Labels: []string{"roll", "hold"}}}
	if diff := cmp.Diff(want, append(env.Spec().Observations, env.Spec().Actions...)); diff != "" {
		t.Error(diff)
	}
	check := func(when string, outcome environment.Outcome, shares ...float64) {
		var counts [4]float64
		for _, symbol := range outcome.Observations[0] {
			counts[symbol]++
		}
		for symbol, p := range shares {
			if math.Abs(counts[symbol]-lanes*p) > 4.5*math.Sqrt(lanes*p*(1-p)) {
				t.Errorf("%s: symbol %d has the share %.4f, want %.4f", when, symbol, counts[symbol]/lanes, p)
			}
		}
	}
	all, seeds := space.AllLanes(lanes), make([]uint64, lanes)
	for i := range seeds {
		seeds[i] = uint64(i)
	}
	// Under random actions A leads to B a quarter of the time, so P(A) = 4/5.
	outcome, _ := env.Reset(t.Context(), all, seeds)
	check("reset", outcome, 0.8/6, 0.2, 0.2, 0.8*7/12)
	outcome, _ = env.Step(t.Context(), all, space.Batch{make([]byte, lanes)})
	check("roll", outcome, 0.8/3, 0.4, 0.2, 0.8/6)
}

func TestFaultsNameTheStateAndTheLine(t *testing.T) {
	for rows, want := range map[string]string{
		"  - {from: C, observation: 1, to: A, probability: 0.9}":               `m.yaml:8: transitions.6 is from the state "C", whose probabilities under the action "roll" sum to 0.9, want 1`,
		"  - {from: C, observation: 1, to: D, probability: 1}":                 `m.yaml:8: transitions.6.to is the state "D", which has no way out: no transition is from it`,
		"  - {from: C, action: roll, observation: 1, to: A, probability: 1}":   `m.yaml:8: transitions.6 is from the state "C", which has no way out under the action "hold"`,
		"  - {from: C, observation: 1, to: A, probability: -1}":                `m.yaml:8: transitions.6.probability is -1, want at least 0`,
		"  - {from: C, observation: 1, to: A, probability: 1/0}":               `m.yaml:8: transitions.6.probability is "1/0", want a finite number`,
		"  - {from: B, action: hold, observation: 1, to: A, probability: 0.5}": `m.yaml:7: transitions.5 is from the state "B", whose probabilities under the action "hold" sum to 1.5, want 1`,
	} {
		root, err := settings.Parse("m.yaml", []byte(die+rows))
		if err == nil {
			err = root.Decode(&machine.Config{})
		}
		if err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
