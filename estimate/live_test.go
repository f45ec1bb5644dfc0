package estimate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/perturb/perturb/theory"
)

var demoSettings = theory.Settings{Lambda: 0.01, Mu: 0.01, States: 8}

const demoOptimum = 0.558491

// play runs an agent in the demo world. With no model it acts uniformly.
func play(r *rand.Rand, m *Model, agent theory.Agent, episodes, steps int) []Episode {
	world := spinProcess(demoCouplings, demoFields)
	record := Record{Alphabet: demo.alphabet}
	if m != nil {
		record = m.Record
	}
	tracker := record.NewTracker(1)
	var all []Episode
	for range episodes {
		node := r.IntN(len(world.Start))
		e := Episode{Observations: []Symbol{Symbol(node & 1)}}
		v := tracker.Reset(0, e.Observations[0])
		for range steps {
			a := r.IntN(world.Actions)
			if m != nil && v != NoRecord {
				a = draw(r, agent.Policy[v])
			}
			edges := world.Edges[node*world.Actions+a]
			edge := edges[draw(r, bernoulli(edges[1].P))]
			node = edge.Next
			e.Actions, e.Observations = append(e.Actions, Symbol(a)), append(e.Observations, Symbol(edge.Symbol))
			v = tracker.Step(0, Symbol(a), Symbol(edge.Symbol))
		}
		all = append(all, e)
	}
	return all
}

// learn alternates between acting on a posterior sample and fitting all the
// episodes so far. It returns the last model and the best agent for it.
func learn(t testing.TB, seed int, settings Settings, rounds, episodes, steps int) (*Model, theory.Agent) {
	t.Helper()
	r := seeded(seed)
	var data []Episode
	var m *Model
	var agent theory.Agent
	for round := range rounds {
		data = append(data, play(r, m, agent, episodes, steps)...)
		m = mustFit(t, demo.alphabet, data, settings)
		believed, search := m, demoSettings
		if round < rounds-1 {
			believed, search.Effort = m.Sample(r), 0.1
		}
		result, err := theory.Solve(t.Context(), believed.Process(), search)
		if err != nil {
			t.Fatal(err)
		}
		agent = result.Agent
	}
	return m, agent
}

func exactDemoTerms(t *testing.T, agent theory.Agent) theory.Terms {
	t.Helper()
	result, err := theory.Evaluate(spinProcess(demoCouplings, demoFields), agent, demoSettings)
	if err != nil {
		t.Fatal(err)
	}
	return result.Terms
}

func TestLiveLearnerFindsTheMemory(t *testing.T) {
	skipHeavy(t, 3*128*500)
	m, agent := learn(t, 1, Automatic(), 3, 128, 500)
	if !slices.Equal(m.Record.ObservationLags, []int{1, 2, 3, 4}) || m.Record.ActionLags != nil {
		t.Fatalf("lags %v and %v, want the last four spins", m.Record.ObservationLags, m.Record.ActionLags)
	}
	if got := exactDemoTerms(t, agent).PredictiveInformation; got < 0.56 {
		t.Errorf("the predictive information is %.3f, want at least 0.56", got)
	}
}

func TestTwoThousandStepsAreNearlyEnough(t *testing.T) {
	skipHeavy(t, 21*2000)
	var shares []float64
	for seed := range 21 {
		_, agent := learn(t, seed, Settings{PastObservations: 4}, 4, 2, 250)
		shares = append(shares, exactDemoTerms(t, agent).Objective/demoOptimum)
	}
	slices.Sort(shares)
	t.Logf("shares of the optimum: %.3f", shares)
	if median := shares[len(shares)/2]; median < 0.98 {
		t.Errorf("the median share of the optimum is %.3f, want at least 0.98", median)
	}
}
