package e2e

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

// The reference values come from an independent implementation, to six decimals.
const referenceTolerance = 2e-6

func solved(t *testing.T, file string, pairs ...string) model.Figures {
	t.Helper()
	return *readResult(t, perform(t, "solve", example(file), pairs...)).Trials[0].Model
}

func spinWorld(couplings, fields string, lambda, mu float64) []string {
	return []string{
		"environment.couplings=[" + couplings + "]", "environment.fields=[" + fields + "]",
		fmt.Sprint("agent.past_observations=", strings.Count(couplings, ",")+1), fmt.Sprint("agent.lambda=", lambda), fmt.Sprint("agent.mu=", mu),
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= referenceTolerance) {
		t.Errorf("%s is %.6f, want %.6f", what, got, want)
	}
}

func TestSolveFindsTheBestDeterministicPolicy(t *testing.T) {
	for _, c := range []struct {
		couplings, fields string
		want              float64
	}{
		{"0.8, 0.4", "-0.2, 0, 0.2", 0.651073},
		{"0.8, 0.4", "-0.2, 0, 1.5", 0.627826},
		{"0.8, 0.4, 0.2", "0, 1", 0.636981},
		{"0.9, -0.5, 0.3", "-1, 0, 1", 0.788697},
	} {
		near(t, fmt.Sprint(c), solved(t, "spin.yaml", spinWorld(c.couplings, c.fields, 0, 0)...).PredictiveInformation, c.want)
	}
}

func TestSolveReachesTheBestKnownObjective(t *testing.T) {
	const couplings, fields = "0.7, -0.5, 0.3, 0.2", "-0.4, 0, 0.8"
	for _, c := range []struct {
		couplings, fields string
		lambda, mu, want  float64
	}{
		{"0.8, 0.4", "-0.2, 0, 1.5", 0.01, 0.01, 0.702758},
		{"0.8, 0.4, 0.2", "0, 1", 0.01, 0.01, 0.645728},
		{couplings, fields, 0.01, 0.01, 0.558491},
		{couplings, fields, 0.01, 0.1, 0.477077},
		{couplings, fields, 0.1, 0.1, 0.460253},
		{"0.8, 0.4", "-0.2, 0, 1.5", 0.1, 0.1, 0.596095},
	} {
		if got := solved(t, "spin.yaml", spinWorld(c.couplings, c.fields, c.lambda, c.mu)...).Objective; !(got >= c.want-referenceTolerance) {
			t.Errorf("%v: the objective is %.6f", c, got)
		}
	}
}

func TestSolveWithShortRecordsAndLongFutures(t *testing.T) {
	policies := []string{"agent.policy=constant agent.constant_action=0", "agent.policy=random", "agent.mu=0"}
	for record, wants := range map[[2]int][]float64{
		{4, 1}: {0.259711, 0.302315},
		{4, 2}: {0.404496, 0.411422},
		{2, 1}: {0.167777, 0.228446, 0.489160},
		{1, 1}: {0.114926, 0.175888, 0.449047},
	} {
		for i, want := range wants {
			pairs := fmt.Sprintf("agent.lambda=0 agent.states=16 agent.past_observations=%d agent.future=%d %s", record[0], record[1], policies[i])
			near(t, pairs, solved(t, "spin.yaml", strings.Fields(pairs)...).PredictiveInformation, want)
		}
	}
}

func TestSolveFindsCausalStates(t *testing.T) {
	const window = "agent.recursive=false agent.past_observations="
	for _, c := range []struct {
		file, pairs             string
		information             float64
		states                  int
		complexity, entropyRate float64 // Negative where there is no reference.
	}{
		{"golden-mean.yaml", window + "3", 0.251629, 2, 0.918296, -1},
		{"golden-mean.yaml", "", 0.251629, 2, 0.918296, 2.0 / 3},
		{"even.yaml", window + "3", 0.292481, 3, 1.459148, -1},
		{"even.yaml", "", 0.459148, 2, 0.918296, 2.0 / 3},
		{"random-xor.yaml", window + "3", 0.229574, 8, 2.918296, -1},
		{"random-xor.yaml", "", 0.666667, 5, 2.251629, 2.0 / 3},
		{"period-4.yaml", window + "3", 2, 4, 2, -1},
		{"period-4.yaml", "", 2, 4, 2, 0},
		{"controlled-even.yaml", window + "1", 0.162904, -1, -1, -1},
		{"controlled-even.yaml", window + "2", 0.264745, -1, -1, -1},
		{"controlled-even.yaml", window + "4", 0.341731, -1, -1, -1},
		{"controlled-even.yaml", "", 0.404719, 2, 0.893571, -1},
	} {
		got := solved(t, c.file, strings.Fields(c.pairs)...)
		for name, pair := range map[string][2]float64{
			"information": {got.PredictiveInformation, c.information}, "states": {float64(got.States), float64(c.states)},
			"complexity": {got.StatisticalComplexity, c.complexity}, "entropy rate": {got.EntropyRate, c.entropyRate},
		} {
			if pair[1] >= 0 {
				near(t, c.file+" "+c.pairs+": "+name, pair[0], pair[1])
			}
		}
	}
}

func TestSolveGivesTheSameBitsOnAnyProcessor(t *testing.T) {
	for _, pairs := range [][]string{
		{"agent.past_observations=2", "agent.future=2", "agent.states=3"},
		{"agent.policy=random", "agent.states=3", "agent.past_observations=9"}, // Its chain is iterated.
	} {
		var models [2][]byte
		for i, machine := range [][2]string{{"3", ""}, {"1", "cpu.avx2=off"}} {
			t.Setenv("GOMAXPROCS", machine[0])
			t.Setenv("GODEBUG", machine[1])
			models[i] = readFile(t, perform(t, "solve", example("spin.yaml"), pairs...), rundir.TrialPath(0, rundir.ModelFile))
		}
		if !bytes.Equal(models[0], models[1]) {
			t.Errorf("%v: three threads and one thread without AVX2 give different models", pairs)
		}
	}
}

// No window finds the place in a cycle of 20 coins, each of which may start it afresh.
func TestSolveGivesALargeMachineAllItsStates(t *testing.T) {
	const states = 20
	var rows []string
	for s := range states {
		rows = append(rows,
			fmt.Sprintf("{from: s%d, observation: 0, to: s%d, probability: %d/100}", s, (s+1)%states, 99-s),
			fmt.Sprintf("{from: s%d, observation: 1, to: s0, probability: %d/100}", s, 1+s))
	}
	got := solved(t, "even.yaml", "environment.transitions=["+strings.Join(rows, ", ")+"]", "agent.states=auto", "agent.future=1")
	if got.States != states {
		t.Errorf("%d states, want %d", got.States, states)
	}
}
