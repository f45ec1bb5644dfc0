package interactive_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/settings"
)

// A solved model is also played, which checks the file against the simulation.
func TestSolvesAndPlays(t *testing.T) {
	for _, c := range []struct {
		name        string
		world       world
		agent       string
		memory      string
		states      int
		information float64
	}{
		{"demo", demo, "{}", "the last 4 values of spin", 4, 0.5752},
		{"demo held still", demo, "{policy: constant, constant_action: 0, lambda: 0, future: 2}", "the last 4 values of spin", 16, 0.404496},
		{"coin", coin, "{}", "none", 1, 0},
		{"period 4", period4, "{future: 2, lambda: 0}", "the last 2 values of symbol", 4, 2},
		{"even", even, "{future: 2, lambda: auto}", "the last value of symbol, and the previous state", 2, 0.459148},
		{"even in a window", even, "{future: 2, lambda: 0, past_observations: 3}", "the last 3 values of symbol", 3, 0.292481},
		{"random XOR", randomXOR, "{future: 2, lambda: 0}", "the last value of symbol, and the previous state", 5, 2. / 3},
		{"controlled even", controlledEven, "{policy: random, lambda: 0}", "the last value of symbol, and the previous state", 2, 0.404719},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.states > 2 {
				t.Skip("searches at length")
			}
			file := c.world.solve(t, c.agent)
			t.Logf("%s%s", file.Describe(), file.Graphviz())
			if file.Memory() != c.memory || file.Figures.States != c.states {
				t.Errorf("there are %d states from %q, want %d from %q", file.Figures.States, file.Memory(), c.states, c.memory)
			}
			near(t, "the information", file.Figures.PredictiveInformation, c.information, 1e-4)
			played := experiment{world: c.world, agent: "{}", episodes: 4, steps: 20000, from: must(file.Marshal())(t)}.run(t)
			near(t, "the held-out information", played.evaluation.PredictiveInformation, c.information, 0.015)
		})
	}
}

func TestCheckRefusesAtOnce(t *testing.T) {
	spec := demo.equations(t).Spec()
	for _, c := range []struct {
		agent  string
		memory int
		want   string
	}{
		{"{past_observations: 40}", 4, "past_observations is 40, a window too large to hold: the record would have 1.099512e+12 histories, and for these channels the limit is 1048576"},
		{"{}", 30, "past_observations is auto, and the world's memory is 30"},
		{"{past_observations: 20, states: 64}", 4, "67108864 combinations of record and state, too many to enumerate; the limit is 16777216"},
		{"{past_observations: 2, states: 64, recursive: true}", 12, "100663296 transitions"},
		{"{edges: [0]}", 4, "regroups the values of spin"},
		{"{policy: constant, constant_action: 7}", 4, "constant_action is \"7\", which is not an action"},
	} {
		err := interactive.Check(parseConfig(t, c.agent), nil, spec.Observations, spec.Actions, c.memory)
		if _, ok := errors.AsType[*settings.Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want a settings error with %q", c.agent, err, c.want)
		}
	}
}

// A machine's size depends on which records occur.
func TestCheckCountsAMachinesRecords(t *testing.T) {
	for _, c := range []struct {
		world   world
		refused bool
	}{{period4, false}, {even, true}} {
		e := c.world.equations(t)
		err := interactive.Check(parseConfig(t, "{past_observations: 20, states: 1024}"), e.World, e.Spec().Observations, e.Spec().Actions, e.Memory())
		if _, refused := errors.AsType[*settings.Error](err); refused != c.refused || !refused && err != nil {
			t.Errorf("%v gives %v", c.world, err)
		}
	}
}
