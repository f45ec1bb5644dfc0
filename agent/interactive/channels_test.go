package interactive_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
)

// A toy is a world of a few numbers, with one channel each way.
type toy struct {
	observation, action space.Channel
	reset               func(*rand.Rand) []float64
	// step changes the state, and returns what is seen of it and whether it is final.
	step func(state []float64, action float64, random *rand.Rand) (seen []float64, final bool)

	states  [][]float64
	sources []*rand.Rand
}

func (w toy) world() world {
	return world{open: func(_ context.Context, r environment.Request) (environment.Environment, error) {
		instance := w
		instance.states, instance.sources = make([][]float64, r.Lanes), make([]*rand.Rand, r.Lanes)
		return &instance, nil
	}}
}

func (w *toy) Spec() environment.Spec {
	spec := environment.Spec{Observations: space.Space{w.observation}}
	if w.action.Name != "" {
		spec.Actions = space.Space{w.action}
	}
	return spec
}

func (w *toy) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	for i, lane := range lanes {
		w.sources[lane] = rand.New(rand.NewPCG(seeds[i], 0))
		w.states[lane] = w.reset(w.sources[lane])
	}
	out, err := w.Step(ctx, lanes, w.Spec().Actions.NewBatch(len(lanes)))
	out.Ends = nil
	return out, err
}

func (w *toy) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	out := environment.Outcome{Observations: w.Spec().Observations.NewBatch(len(lanes))}
	for i, lane := range lanes {
		var action float64
		if w.action.Discrete() {
			action = w.action.Levels[w.action.Index(actions[0], i)]
		} else if len(actions) > 0 {
			action = w.action.Float(actions[0], i)
		}
		seen, final := w.step(w.states[lane], action, w.sources[lane])
		for e, value := range seen {
			if w.observation.Discrete() {
				w.observation.SetIndex(out.Observations[0], i, int(value))
			} else {
				w.observation.SetFloat(out.Observations[0], i*len(seen)+e, value)
			}
		}
		if final {
			out.Ends = append(out.Ends, environment.End{Lane: lane, Ending: space.Terminated})
		}
	}
	return out, nil
}

func (*toy) Close() error { return nil }

func zeros(n int) func(*rand.Rand) []float64 {
	return func(*rand.Rand) []float64 { return make([]float64, n) }
}

func upTo(n int) (levels []float64) {
	for i := range n {
		levels = append(levels, float64(i))
	}
	return levels
}

var (
	pendulum = toy{
		observation: space.Channel{Name: "pose", Type: space.Float32, Shape: []int{3}},
		action:      space.Channel{Name: "torque", Type: space.Float32, Shape: []int{1}, Low: space.Bounds{-2}, High: space.Bounds{2}},
		reset:       func(r *rand.Rand) []float64 { return []float64{2 * math.Pi * r.Float64(), 0} },
		step: func(s []float64, torque float64, _ *rand.Rand) ([]float64, bool) {
			s[1] = min(max(s[1]+0.05*(15*math.Sin(s[0])+3*torque), -8), 8)
			s[0] += 0.05 * s[1]
			return []float64{math.Cos(s[0]), math.Sin(s[0]), s[1]}, false
		},
	}.world()

	// lake is a slippery 4 × 4 grid whose holes end an episode within a few steps.
	lake = toy{
		observation: space.Channel{Name: "cell", Levels: upTo(16)},
		action:      space.Channel{Name: "move", Levels: upTo(4)},
		reset:       zeros(2),
		step: func(s []float64, move float64, r *rand.Rand) ([]float64, bool) {
			direction := (int(move) + 3 + r.IntN(3)) % 4
			s[direction%2] = min(max(s[direction%2]+[]float64{-1, 1, 1, -1}[direction], 0), 3)
			cell := s[0] + 4*s[1]
			return []float64{cell}, slices.Contains([]float64{5, 7, 11, 12, 15}, cell)
		},
	}.world()

	// oven answers its heater after a dead time, and sometimes gives no reading.
	oven = toy{
		observation: space.Channel{Name: "temperature", Unit: "K"},
		action:      space.Channel{Name: "heater", Unit: "V", Low: space.Bounds{0}, High: space.Bounds{5}},
		reset:       zeros(4),
		step: func(s []float64, heater float64, r *rand.Rand) ([]float64, bool) {
			temperature := 300 + 2*s[0] + r.NormFloat64()
			copy(s, s[1:])
			if s[3] = heater; r.IntN(100) == 0 {
				temperature = math.NaN()
			}
			return []float64{temperature}, false
		},
	}.world()

	// block follows its heater with a lag, so a steady power holds any reading for ever.
	block = toy{
		observation: space.Channel{Name: "temperature"},
		action:      space.Channel{Name: "power", Levels: []float64{0, 5, 10}},
		reset:       zeros(1),
		step: func(s []float64, power float64, r *rand.Rand) ([]float64, bool) {
			s[0] += (power - s[0]) / 3
			return []float64{s[0] + 0.05*r.NormFloat64()}, false
		},
	}.world()

	// camera is only watched. Its picture is bright and dark in turn.
	camera = toy{
		observation: space.Channel{Name: "picture", Type: space.Uint8, Shape: []int{10, 10}},
		reset:       zeros(1),
		step: func(s []float64, _ float64, r *rand.Rand) ([]float64, bool) {
			s[0] = 100 - s[0]
			picture := make([]float64, 100)
			for i := range picture {
				picture[i] = s[0] + 50*r.Float64()
			}
			return picture, false
		},
	}.world()
)

func TestLearnsOtherChannelsOnDefaults(t *testing.T) {
	for name, c := range map[string]struct {
		world            world
		symbols, actions int
		least            float64
	}{
		"pendulum": {pendulum, 27, 3, 2},
		"lake":     {lake, 16, 4, 1},
		"oven":     {oven, 4, 3, 0.8},
		"camera":   {camera, 64, 1, 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			out := experiment{world: c.world, agent: "{}", rounds: 2, episodes: 40, steps: 200, seed: 6}.run(t)
			t.Logf("%+v\n%s", out.evaluation, out.file.Describe())
			if f := out.file; f.Observations.Size() != c.symbols || f.Actions.Size() != c.actions {
				t.Errorf("there are %d observations and %d actions, want %d and %d", f.Observations.Size(), f.Actions.Size(), c.symbols, c.actions)
			}
			if got := out.evaluation.PredictiveInformation; got < c.least {
				t.Errorf("the held-out information is %.3f, want at least %v", got, c.least)
			}
		})
	}
}

func TestHasNoStateUntilTheRecordFills(t *testing.T) {
	for _, config := range []string{"{past_observations: 2, past_actions: 0}", "{past_observations: 2}"} {
		out := experiment{world: oven, agent: config, rounds: 1, episodes: 20, steps: 200, seed: 7}.run(t)
		warmUp := max(1, slices.Max(append(out.file.Record.ActionLags, 0)))
		scored := 0
		for _, e := range out.last {
			readings, run := space.View[float64](e.Observations[0]), 0
			for step, state := range e.states {
				if run++; math.IsNaN(readings[step]) {
					run = 0
				}
				if (state != agent.NoState) != (run > warmUp) {
					t.Fatalf("%s: the state is %d after %d readings in a row, and the warm-up is %d", config, state, run, warmUp)
				}
				if run > warmUp && !math.IsNaN(readings[step+1]) {
					scored++
				}
			}
		}
		if out.evaluation.Steps != scored {
			t.Errorf("%s: %d steps are scored, want %d", config, out.evaluation.Steps, scored)
		}
	}
}

func TestClaimsHoldWhereEpisodesTerminate(t *testing.T) {
	out := experiment{world: lake, agent: "{}", rounds: 3, episodes: 1000, steps: 200, seed: 9}.run(t)
	t.Logf("%+v\n%s", out.evaluation, out.file.Describe())
	near(t, "the claim", out.file.Figures.PredictiveInformation, out.evaluation.PredictiveInformation, 0.05)
}

// The best policy in the long run shows one reading for a whole episode, which scores 0.
func TestDoesNotDwellForAWholeEpisode(t *testing.T) {
	const window = "{past_observations: 1, past_actions: 0}"
	for _, x := range []experiment{{agent: window, episodes: 1}, {agent: window, episodes: 16}, {agent: "{recursive: true, lambda: 0}", episodes: 16}} {
		for x.seed = range uint64(3) {
			x.world, x.rounds, x.steps = block, 2, 200
			out := x.run(t)
			f, price := out.file.Figures, out.file.Settings
			near(t, "the objective", f.Objective, f.PredictiveInformation-price.Lambda*f.ModelComplexity-0.01*f.PolicyComplexity, 1e-6)
			if got := out.evaluation.PredictiveInformation; got < 0.8 {
				t.Errorf("%s, %d episodes: the held-out information is %.2f, want at least 0.8", x.agent, x.episodes, got)
			}
		}
	}
}
