package interactive_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perturb/perturb/agent"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.6f, want %.6f ± %g", what, got, want, tolerance)
	}
}

func TestLearnsTheDemoWorld(t *testing.T) {
	if testing.Short() {
		t.Skip("plays a million steps")
	}
	for config, least := range map[string]float64{demoMemory: 0.56, "{}": 0.55} {
		t.Run(config, func(t *testing.T) {
			out := experiment{world: demo, agent: config, rounds: 6, episodes: 256, steps: 500, seed: 1}.run(t)
			e := out.evaluation
			t.Logf("%+v\n%s", e, out.file.Describe())
			if e.PredictiveInformation < least {
				t.Errorf("the held-out information is %.4f, want at least %v", e.PredictiveInformation, least)
			}
			near(t, "the claim", out.file.Figures.PredictiveInformation, e.PredictiveInformation, 0.015)
			if e.Steps != 256*497 || out.file.Data.Steps != 6*256*497 {
				t.Errorf("%d steps are scored and %d counted, want all but the first 3 of each episode", e.Steps, out.file.Data.Steps)
			}
			if memoryless, markov := e.Baselines[agent.MemorylessBaseline], e.Baselines[agent.MarkovBaseline]; !(e.LogLoss < markov && markov < memoryless+0.01) {
				t.Errorf("the log loss is %v and the baselines' %v, want it below both", e.LogLoss, e.Baselines)
			}
		})
	}
}

func TestNeedsFewSteps(t *testing.T) {
	const optimum = 0.558491
	shapes := [][3]int{{4, 5, 100}}
	if seeds(t, 0) > 0 {
		shapes = append(shapes, [3]int{4, 1, 500}, [3]int{10, 4, 50}, [3]int{2, 10, 100}, [3]int{1, 4, 500})
	}
	for _, shape := range shapes {
		t.Run(fmt.Sprintf("%d rounds of %d×%d", shape[0], shape[1], shape[2]), func(t *testing.T) {
			var shares []float64
			for seed := range seeds(t, 9) {
				out := experiment{world: demo, agent: demoMemory, rounds: shape[0], episodes: shape[1], steps: shape[2], seed: uint64(seed)}.run(t)
				shares = append(shares, demo.exact(t, out.file).Objective/optimum)
			}
			slices.Sort(shares)
			median := shares[len(shares)/2]
			t.Logf("median %.4f of the optimum, tenth %.4f, worst %.4f", median, shares[len(shares)/10], shares[0])
			if median < 0.98 {
				t.Error("the median is below 0.98")
			}
		})
	}
}

func TestIntervalCoversTheExactFigure(t *testing.T) {
	runs := 3 * seeds(t, 100)
	trained := experiment{world: demo, agent: demoMemory, rounds: 3, episodes: 32, steps: 500}
	learned := trained.run(t)
	exact := demo.exact(t, learned.file).PredictiveInformation
	// Very short episodes are partly start, which the exact figure leaves out.
	for shape, percent := range map[[2]int]int{{16, 500}: 90, {1, 5000}: 90, {4, 60}: 86} {
		covered := 0
		for seed := range runs {
			x := experiment{world: demo, agent: demoMemory, episodes: shape[0], steps: shape[1], seed: uint64(1000 + seed), from: learned.learned.Snapshot}
			if interval := x.run(t).evaluation.Interval; interval[0] <= exact && exact <= interval[1] {
				covered++
			}
		}
		t.Logf("episodes, steps %v: covered in %d of %d", shape, covered, runs)
		if covered*100 < runs*percent {
			t.Errorf("the coverage is below %d%% for %v", percent, shape)
		}
	}
}

func TestIntervalCoversWholeRuns(t *testing.T) {
	runs := seeds(t, 0)
	if runs == 0 {
		t.Skip("set PERTURB_TEST_FULL to run the example 100 times")
	}
	covered := 0
	for seed := range runs {
		out := experiment{world: demo, agent: demoMemory, rounds: 6, episodes: 256, steps: 500, seed: uint64(seed)}.run(t)
		if interval, exact := out.evaluation.Interval, demo.exact(t, out.file).PredictiveInformation; interval[0] <= exact && exact <= interval[1] {
			covered++
		}
	}
	if t.Logf("covered in %d of %d", covered, runs); covered < 90 {
		t.Error("the coverage is below 90%")
	}
}

func TestFindsMachines(t *testing.T) {
	for _, c := range []struct {
		name                    string
		world                   world
		agent                   string
		states                  int
		information, complexity float64
	}{
		{"coin", coin, "{}", 1, 0, 0},
		{"coin with spare states", coin, "{states: 8, past_observations: 4}", 1, 0, 0},
		{"even", even, "{recursive: true, past_observations: 1, states: 8}", 2, 0.251629, 0.918296},
		{"even on auto", even, "{}", 2, 0.251629, 0.918296},
		{"even, two ahead", even, "{recursive: true, future: 2, lambda: 0}", 2, 0.459148, 0.918296},
		{"even in a window, two ahead", even, "{past_observations: 3, future: 2, lambda: auto}", 3, 0.292481, 1.459148},
		{"even at a high price", even, "{recursive: true, lambda: 0.9}", 1, 0, 0},
		{"random XOR", randomXOR, "{recursive: true, past_observations: 1, states: 8}", 5, 1. / 3, 2.251629},
		{"random XOR on auto", randomXOR, "{}", 5, 1. / 3, 2.251629},
		{"random XOR at a price", randomXOR, "{recursive: true, future: 2, lambda: 0.2}", 5, 2. / 3, 2.251629},
		{"period 4", period4, "{future: 2}", 4, 2, 2},
		{"controlled even", controlledEven, "{recursive: true, policy: random, lambda: 0}", 2, 0.404719, 0.893571},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.name != "even" {
				t.Skip("infers a machine")
			}
			out := experiment{world: c.world, agent: c.agent, rounds: 2, episodes: 16, steps: 2000, seed: 2}.run(t)
			t.Logf("%+v\n%s", out.evaluation, out.file.Describe())
			if got := out.file.Figures.States; got != c.states {
				t.Errorf("there are %d states, want %d", got, c.states)
			}
			near(t, "the claim", out.file.Figures.PredictiveInformation, c.information, 0.015)
			near(t, "H[S]", out.file.Figures.StatisticalComplexity, c.complexity, 0.02)
			near(t, "the held-out information", out.evaluation.PredictiveInformation, c.information, 0.015)
		})
	}
}

func TestSteersAMachineAsWellAsItsSolution(t *testing.T) {
	want := controlledEven.solve(t, "{}").Figures
	out := experiment{world: controlledEven, agent: "{recursive: true}", rounds: 3, episodes: 16, steps: 1000, seed: 3}.run(t)
	t.Log(out.file.Describe())
	near(t, "the objective", out.file.Figures.Objective, want.Objective, 0.015)
	near(t, "the held-out information", out.evaluation.PredictiveInformation, want.PredictiveInformation, 0.02)
}

func TestFewRecursiveStatesDoAsWellAsTheirSolution(t *testing.T) {
	const config = "{recursive: true, states: 3, past_observations: 1, past_actions: 0}"
	want := demo.solve(t, config).Figures
	out := experiment{world: demo, agent: config, rounds: 2, episodes: 64, steps: 500, seed: 3}.run(t)
	if !out.file.Record.Recursive || out.file.Figures.States > 3 {
		t.Errorf("there are %d states from %s, want at most 3 and the previous state", out.file.Figures.States, out.file.Memory())
	}
	near(t, "the held-out information", out.evaluation.PredictiveInformation, want.PredictiveInformation, 0.025)
}

func TestEveryPolicyApproachesItsSolution(t *testing.T) {
	world := spinWorld("{couplings: [0.8, 0.4], fields: [-0.2, 0, 1.5]}")
	for _, policy := range []string{"optimal", "random", "constant, constant_action: -0.2", "boltzmann, temperature: 0.3", "random, future: 2", "optimal, mu: 0, lambda: 0"} {
		t.Run(policy, func(t *testing.T) {
			config := fmt.Sprintf("{states: 4, past_observations: 2, past_actions: 0, policy: %s}", policy)
			want := world.solve(t, config).Figures
			out := experiment{world: world, agent: config, rounds: 2, episodes: 16, steps: 2000, seed: 4}.run(t)
			near(t, "the exact objective", world.exact(t, out.file).Objective, want.Objective, 0.02)
			near(t, "the held-out information", out.evaluation.PredictiveInformation, want.PredictiveInformation, 0.04)
		})
	}
}

func TestActsAsItsFileSays(t *testing.T) {
	out := experiment{world: demo, agent: "{states: 8, past_observations: 2, past_actions: 0, lambda: 0.05, mu: 0.3}", rounds: 1, episodes: 100, steps: 1000}.run(t)
	var visits [4]float64
	var actions, states [4][8]float64
	for _, e := range out.last {
		if e.states[0] != agent.NoState {
			t.Fatalf("the state is %d before the record has filled", e.states[0])
		}
		for step := 1; step < len(e.states); step++ {
			v := e.Observations[0][step] + 2*e.Observations[0][step-1]
			visits[v]++
			actions[v][e.Actions[0][step+1]]++
			states[v][e.states[step]]++
		}
	}
	for v, h := range out.file.Histories {
		for a, p := range h.Policy {
			near(t, "the share of an action", actions[v][a]/visits[v], p, 0.02)
		}
		for s, p := range h.Model {
			near(t, "the share of a state", states[v][s]/visits[v], p, 0.02)
		}
	}
}

func TestConstantPolicyNeverTakesAnotherAction(t *testing.T) {
	x := experiment{world: demo, agent: "{policy: constant, constant_action: 0.8}", rounds: 1, episodes: 4, steps: 50}
	spec := demo.start(t, 1).Spec()
	first := x.play(t, open(t, x.agent, spec.Observations, spec.Actions), nil, 1)
	for _, e := range slices.Concat(first, x.run(t).last) {
		if taken := e.Actions[0][1:]; bytes.Count(taken, []byte{2}) != len(taken) {
			t.Fatalf("the actions are %v, want only index 2", taken)
		}
	}
}

func TestLanesAndChunksChangeNothing(t *testing.T) {
	for _, x := range []experiment{
		{world: demo, agent: demoMemory},
		{world: demo, agent: "{future: 2}"},
		{world: controlledEven, agent: "{recursive: true}"},
		{world: pendulum, agent: "{}"},
	} {
		t.Run(x.agent, func(t *testing.T) {
			x.rounds, x.episodes, x.steps, x.seed = 2, 7, 120, 5
			want := x.run(t)
			x.lanes, x.chunk = 3, 2
			got := x.run(t)
			if !bytes.Equal(got.learned.Snapshot, want.learned.Snapshot) || !bytes.Equal(got.learned.Model, want.learned.Model) {
				t.Error("the snapshots or the models differ")
			}
			if diff := cmp.Diff(want.evaluation, got.evaluation) + cmp.Diff(want.last, got.last, cmp.AllowUnexported(logged{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Past a million steps the record is settled, and the counts travel in the snapshot.
func TestLongRunsCountEachStepOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("plays four million steps")
	}
	x := experiment{world: demo, agent: "{past_observations: 4}", rounds: 3, episodes: 64, steps: 9003, seed: 11}
	want := x.run(t)
	if got := want.file.Data.Steps; got != 3*64*9000 {
		t.Errorf("%d steps are counted, want %d", got, 3*64*9000)
	}
	if x.chunk = 5; !bytes.Equal(x.run(t).learned.Snapshot, want.learned.Snapshot) {
		t.Error("the snapshot depends on the chunks")
	}
}

func TestLittleOrConstantDataGiveOneState(t *testing.T) {
	stuck := spinWorld("{couplings: [0.1], fields: [50, 60]}")
	for _, config := range []string{"{}", demoMemory, "{recursive: true}", "{future: 3, lambda: auto}"} {
		for _, x := range []experiment{{world: demo, steps: 1}, {world: demo, steps: 6}, {world: stuck, steps: 200}, {world: pendulum, steps: 1}} {
			if x.world.known == nil && config != "{}" {
				continue
			}
			x.agent, x.rounds, x.episodes = config, 1, 1
			if got := x.run(t).file.Figures.States; got != 1 {
				t.Errorf("%s, %d steps: there are %d states, want 1", config, x.steps, got)
			}
		}
	}
}

// Each episode stays in one of two parts of the world, and both must be served.
func TestLearnsAWorldInTwoParts(t *testing.T) {
	parts := machineWorld(`
		{from: A, action: l, observation: a, to: A, probability: 0.95}, {from: A, action: l, observation: b, to: A, probability: 0.05},
		{from: A, action: r, observation: a, to: A, probability: 0.05}, {from: A, action: r, observation: b, to: A, probability: 0.95},
		{from: B, action: l, observation: c, to: B, probability: 0.5}, {from: B, action: l, observation: d, to: B, probability: 0.5},
		{from: B, action: r, observation: c, to: B, probability: 1}`)
	const config = "{past_observations: 1, past_actions: 0}"
	want := parts.solve(t, config).Figures.PredictiveInformation
	out := experiment{world: parts, agent: config, rounds: 3, episodes: 200, steps: 300, seed: 10}.run(t)
	t.Logf("%v %+v\n%s", want, out.evaluation, out.file.Describe())
	near(t, "the claim", out.file.Figures.PredictiveInformation, want, 0.08)
	near(t, "the held-out information", out.evaluation.PredictiveInformation, want, 0.08)
}
