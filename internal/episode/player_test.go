package episode_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/episode"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/space"
)

var errCut = errors.New("cut")

// walk is a world with every kind of channel, whose episodes end at random. Its
// "sum" channel adds up the actions, so a row out of place shows.
type walk struct {
	spec      environment.Spec
	sources   []rand.PCG
	sums      []float64
	callsLeft int
}

func walkSpec(reproducible bool) environment.Spec {
	many := make([]float64, 300)
	for i := range many {
		many[i] = float64(i) / 4
	}
	return environment.Spec{
		Actions: space.Space{{Name: "push", Levels: []float64{-1, 0, 2}}, {Name: "aim", Type: space.Float32, Shape: []int{2}}},
		Observations: space.Space{
			{Name: "sum"}, {Name: "word", Labels: []string{"=1+1", "a,b"}}, {Name: "fine", Levels: many},
			{Name: "image", Type: space.Uint8, Shape: []int{2, 2}}, {Name: "count", Type: space.Int64}, {Name: "gappy", Type: space.Float32},
		},
		Rewards: true, Times: true, Reproducible: reproducible,
	}
}

func (w *walk) Spec() environment.Spec { return w.spec }
func (w *walk) Close() error           { return nil }

func (w *walk) Reset(_ context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	space.Seed(w.sources, lanes, seeds)
	for _, lane := range lanes {
		w.sums[lane] = 0
	}
	return w.observe(lanes)
}

func (w *walk) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	var rewards []float64
	for i, lane := range lanes {
		rewards = append(rewards, w.spec.Actions[0].Levels[actions[0][i]])
		if w.sums[lane] += rewards[i]; w.sums[lane] == 3 {
			rewards[i] = math.NaN()
		}
	}
	outcome, err := w.observe(lanes)
	outcome.Rewards = rewards
	return outcome, err
}

func (w *walk) observe(lanes []uint32) (environment.Outcome, error) {
	if w.callsLeft--; w.callsLeft == 0 {
		return environment.Outcome{}, errCut
	}
	outcome := environment.Outcome{Observations: w.spec.Observations.NewBatch(len(lanes))}
	w.spec.Observations.Uniform(outcome.Observations, lanes, w.sources)
	for i, lane := range lanes {
		space.View[float64](outcome.Observations[0])[i] = w.sums[lane]
		if gappy := &space.View[float32](outcome.Observations[5])[i]; *gappy > 1 {
			*gappy = float32(math.NaN())
		}
		luck := w.sources[lane].Uint64() % 16
		outcome.Times = append(outcome.Times, float64(luck))
		if luck < 2 {
			outcome.Ends = append(outcome.Ends, environment.End{Lane: lane, Ending: space.Terminated})
		}
	}
	return outcome, nil
}

// echo acts at random. Its state is the "fine" observation it last saw, unless
// its last reward was 0.
func echo(spec environment.Spec, lanes int) agent.Actor {
	sources := make([]rand.PCG, lanes)
	return agent.ActorFunc(func(_ context.Context, turn agent.Turn) (agent.Decision, error) {
		space.Seed(sources, turn.Started, turn.Seeds)
		d := agent.Decision{Actions: spec.Actions.NewBatch(len(turn.Lanes)), States: slices.Clone(space.View[uint16](turn.Observations[0]))}
		spec.Actions.Uniform(d.Actions, turn.Lanes, sources)
		for i, reward := range turn.Rewards {
			if reward == 0 {
				d.States[i] = agent.NoState
			}
		}
		if slices.Min(d.States) == agent.NoState {
			d.States = nil
		}
		return d, nil
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openWalk(spec environment.Spec, lanes, calls int) environment.Environment {
	return must(environment.Checked(func(context.Context, environment.Request) (environment.Environment, error) {
		return &walk{spec, make([]rand.PCG, lanes), make([]float64, lanes), calls}, nil
	})(context.Background(), environment.Request{Lanes: lanes}))
}

func csvOf(schema steps.Schema, stream steps.Stream) []string {
	var out bytes.Buffer
	if err := steps.WriteCSV(&out, schema, 0, stream); err != nil {
		panic(err)
	}
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

// plainly plays one episode after another on one lane, with no recorder or log.
func plainly(spec environment.Spec, seed uint64, episodes, most int) []string {
	ctx, lane, schema := context.Background(), []uint32{0}, steps.SchemaOf(spec)
	env, actor := openWalk(spec, 1, 0), echo(spec, 1)
	rows := steps.Rows{Columns: make([][]byte, len(schema.Widths()))}
	for e := range episodes {
		outcome := must(env.Reset(ctx, lane, []uint64{episode.Seed(seed, 1, e, episode.EnvironmentRole)}))
		outcome.Rewards = []float64{0}
		turn := agent.Turn{Lanes: lane, Started: lane, Seeds: []uint64{episode.Seed(seed, 1, e, episode.AgentRole)}}
		decision, piece := agent.Decision{Actions: spec.Actions.NewBatch(1)}, space.Piece{Round: 1, Episode: e, Ending: space.Truncated}
		for {
			state := append(decision.States, agent.NoState)[:1]
			for k, value := range slices.Concat(decision.Actions, outcome.Observations, space.Batch{space.Column(outcome.Rewards), space.Column(outcome.Times), space.Column(state)}) {
				rows.Columns[k] = append(rows.Columns[k], value...)
			}
			if piece.Rows++; len(outcome.Ends) > 0 {
				piece.Ending = outcome.Ends[0].Ending
				break
			} else if piece.Rows > most {
				break
			}
			turn.Observations, turn.Rewards = outcome.Observations[2:3], outcome.Rewards
			decision = must(actor.Decide(ctx, turn))
			outcome, turn.Started, turn.Seeds = must(env.Step(ctx, lane, decision.Actions)), nil, nil
		}
		rows.Pieces = append(rows.Pieces, piece)
	}
	return csvOf(schema, func(yield func(*steps.Rows, error) bool) { yield(&rows, nil) })
}

// playThroughCuts plays a round into a journal that is opened anew after each cut.
func playThroughCuts(t *rapid.T, path string, spec environment.Spec, seed uint64, episodes, most int) *triallog.Log {
	os.Remove(path)
	for cuts := rapid.IntRange(0, 4).Draw(t, "cuts"); ; cuts-- {
		log := must(triallog.Open(path, true))
		if err := log.Begin(spec); err != nil {
			t.Fatal(err)
		}
		missing := log.Missing(1, episodes)
		if len(missing) == 0 {
			return log
		}
		// Later spans go first, as they may when streams run side by side.
		for _, span := range slices.Backward(missing) {
			skipped := rapid.IntRange(0, span.Count-1).Draw(t, "skipped") * min(max(cuts, 0), 1)
			span.First, span.Count = span.First+skipped, span.Count-skipped
			settings := episode.Settings{
				Seed: seed, Steps: most, Lanes: rapid.IntRange(1, 9).Draw(t, "lanes"), Observe: []int{2},
				LogEvery: rapid.SampledFrom([]time.Duration{0, time.Hour}).Draw(t, "log every"),
				Stepped:  func(int, int) {}, Ended: func(int, environment.End) error { return nil },
			}
			calls := rapid.IntRange(1, 30).Draw(t, "calls") * min(max(cuts, 0), 1)
			player := episode.NewPlayer(openWalk(spec, settings.Lanes, calls), settings, rapid.IntRange(1, span.Count).Draw(t, "buffer"))
			if err := player.Play(context.Background(), echo(spec, settings.Lanes), 1, span.First, span.Count, log.Batch(span)); err != nil && !errors.Is(err, errCut) {
				t.Fatal(err)
			}
		}
		log.Close()
	}
}

func TestLanesSlicesAndCutsNeverChangeTheRows(t *testing.T) {
	dir, spec := t.TempDir(), walkSpec(true)
	rapid.Check(t, func(t *rapid.T) {
		seed, episodes, most := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 25).Draw(t, "episodes"), rapid.IntRange(1, 12).Draw(t, "steps")
		log := playThroughCuts(t, filepath.Join(dir, "journal"), spec, seed, episodes, most)
		defer log.Close()
		want, schema := plainly(spec, seed, episodes, most), log.Schema()
		if diff := cmp.Diff(want, csvOf(schema, log.Rows(1, 1))); diff != "" {
			t.Fatalf("from the journal: %s", diff)
		}
		if log.Steps() != len(want)-episodes || log.Episodes() != episodes {
			t.Fatalf("the log counts %d steps in %d episodes, want %d in %d", log.Steps(), log.Episodes(), len(want)-episodes, episodes)
		}

		var stored []string
		for _, part := range log.Parts(rapid.SampledFrom([]int{1, 1 << 20}).Draw(t, "part")) {
			var file bytes.Buffer
			path := filepath.Join(dir, "steps.parquet")
			if err := errors.Join(steps.WriteParquet(&file, schema, 0, part), os.WriteFile(path, file.Bytes(), 0o666)); err != nil {
				t.Fatal(err)
			}
			stored = append(stored, csvOf(schema, steps.ReadParquet(path, schema, 1))...)
		}
		if diff := cmp.Diff(want, stored); diff != "" {
			t.Fatalf("from Parquet: %s", diff)
		}
	})
}

func TestWhatSeedsDoNotReproduceIsNeverReplayed(t *testing.T) {
	path, spec := filepath.Join(t.TempDir(), "journal"), walkSpec(false)
	rapid.Check(t, func(t *rapid.T) {
		const episodes, most = 12, 9
		log := playThroughCuts(t, path, spec, 1, episodes, most)
		defer log.Close()
		// Each episode is there once: whole, or as a beginning marked interrupted.
		whole, got := plainly(spec, 1, episodes, most), csvOf(log.Schema(), log.Rows(1, 1))
		for e := range episodes {
			other := func(line string) bool { return !strings.HasPrefix(line, fmt.Sprintf("0,1,%d,", e)) }
			want, kept := slices.DeleteFunc(slices.Clone(whole), other), slices.DeleteFunc(slices.Clone(got), other)
			if n := len(kept); 0 < n && n < len(want) && strings.Contains(kept[n-1], ",interrupted,") {
				want, kept[n-1] = want[:n], strings.Replace(kept[n-1], ",interrupted,", ",,", 1)
			}
			if diff := cmp.Diff(want, kept); diff != "" {
				t.Fatalf("episode %d: %s", e, diff)
			}
		}
	})
}

func TestSeedsNeverChange(t *testing.T) {
	// Worked out apart from this code, from the formula in docs/run-directory.md.
	if got, want := episode.Seed(1, 2, 3, episode.EnvironmentRole), uint64(11997311547471286909); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}
