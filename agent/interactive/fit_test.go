package interactive_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// A recording is one episode, as a table would give it.
type recording struct {
	observations, actions space.Space
	rows                  space.Episodes
}

// record plays uniformly random actions.
func record(t testing.TB, w world, steps int) recording {
	spec := w.start(t, 1).Spec()
	x := experiment{world: w, episodes: 1, steps: steps, seed: 8}
	return recording{spec.Observations, spec.Actions, x.play(t, open(t, "{}", spec.Observations, spec.Actions), nil, 1)[0].Episodes}
}

func (r recording) part(from, to int) space.Stream {
	return space.StreamOf(&space.Episodes{
		Pieces:       []space.Piece{{Rows: to - from, Ending: space.Truncated}},
		Observations: r.observations.Slice(r.rows.Observations, from, to), Actions: r.actions.Slice(r.rows.Actions, from, to),
	})
}

// fit does what the fit command does.
func (r recording) fit(t testing.TB, config string) (agent.Learned, *agent.Evaluation, error) {
	learner, rows := open(t, config, r.observations, r.actions), r.rows.Rows()
	trained, err := learner.Learn(t.Context(), agent.Lesson{Episodes: r.part(0, rows*7/10), Round: 1, Rounds: 2, Recorded: true})
	if err != nil {
		return trained, nil, err
	}
	evaluation := must(learner.Score(t.Context(), agent.Lesson{Snapshot: trained.Snapshot, Episodes: r.part(rows*7/10, rows), Recorded: true}))(t)
	learned, err := learner.Learn(t.Context(), agent.Lesson{Episodes: r.part(0, rows), Round: 2, Rounds: 2, Recorded: true})
	return learned, evaluation, err
}

func (r recording) mustFit(t *testing.T, config string) (*model.File, *agent.Evaluation) {
	t.Helper()
	learned, evaluation, err := r.fit(t, config)
	if err != nil {
		t.Fatal(err)
	}
	file := must(model.Parse(learned.Model))(t)
	t.Logf("%+v\n%s", evaluation, file.Describe())
	return file, evaluation
}

func TestFitDescribesTheRecordingAndProposesBetter(t *testing.T) {
	r := record(t, demo, 50000)
	// As a table has them: other names, and numbers in place of indices.
	r.observations = space.Space{{Name: "Magnet", Labels: []string{"-1", "+1"}}}
	fields := make([]float64, r.rows.Rows())
	for i, index := range r.rows.Actions[0] {
		fields[i] = r.actions[0].Levels[index]
	}
	r.actions, r.rows.Actions = space.Space{{Name: "act_field"}}, space.Batch{space.Column(fields)}

	file, evaluation := r.mustFit(t, "{lambda: auto}")
	near(t, "the claim", file.Figures.PredictiveInformation, 0.302315, 0.015)
	near(t, "the held-out information", evaluation.PredictiveInformation, 0.302315, 0.02)
	near(t, "the recorded policy's complexity", file.Figures.PolicyComplexity, 0, 0.005)
	if brief := file.Brief(); brief.Model.PredictiveInformation < 0.55 || brief.UnknownPairs != 0 || len(brief.Policy) != 16 {
		t.Errorf("the proposal is %+v, want 0.55 bits or more, 16 histories and no unknown pair", brief)
	}

	saved := must(file.Marshal())(t)
	played := experiment{world: demo, agent: "{}", episodes: 16, steps: 2000, from: saved}.run(t)
	near(t, "the proposal's held-out information", played.evaluation.PredictiveInformation, file.Proposal.Figures.PredictiveInformation, 0.03)
	for _, config := range []string{"{}", demoMemory} {
		more := experiment{world: demo, agent: config, rounds: 2, episodes: 1, steps: 103, from: saved}.run(t)
		if got, want := more.file.Data.Steps, file.Data.Steps+200; got != want {
			t.Errorf("%s: a run from the model counts %d steps, want %d", config, got, want)
		}
	}
}

func TestFitNamesWhatWasNeverTried(t *testing.T) {
	r := record(t, controlledEven, 5000)
	// Make the recording one in which a 0 was never followed by the action high.
	var episodes []*logged
	observations, actions := r.rows.Observations[0], r.rows.Actions[0]
	for from, row := 0, 1; row < len(observations); row++ {
		if observations[row-1] == 0 && actions[row] == 1 {
			episodes = append(episodes, &logged{Episodes: space.Episodes{
				Pieces: []space.Piece{{Rows: row - from}}, Observations: space.Batch{observations[from:row]}, Actions: space.Batch{actions[from:row]},
			}})
			from = row
		}
	}
	learner := open(t, "{lambda: auto, past_observations: 1, past_actions: 0}", r.observations, r.actions)
	learned := must(learner.Learn(t.Context(), agent.Lesson{Episodes: chunks(episodes, 0), Recorded: true}))(t)
	if got, want := must(model.Parse(learned.Model))(t).Brief().Unknown, []model.BriefPair{{History: "0", Action: "high"}}; !slices.Equal(got, want) {
		t.Errorf("the unknown pairs are %v, want %v", got, want)
	}
}

func TestFitKeepsStatesThatPredictAlike(t *testing.T) {
	file, evaluation := record(t, randomXOR, 30000).mustFit(t, "{lambda: auto}")
	if file.Figures.States != 5 || file.Proposal != nil {
		t.Errorf("there are %d states and the proposal %v, want 5 and none", file.Figures.States, file.Proposal)
	}
	near(t, "the log loss", evaluation.LogLoss, 2./3, 0.005)
	near(t, "the Markov baseline", evaluation.Baselines[agent.MarkovBaseline], 1, 0.005)
}

// The gap is too long to plan through, and must not be shortened within the future.
func TestLongFutureAfterADeadTime(t *testing.T) {
	late := toy{
		observation: space.Channel{Name: "x", Levels: upTo(8)},
		action:      space.Channel{Name: "u", Levels: upTo(2)},
		reset:       zeros(21),
		step: func(s []float64, u float64, _ *rand.Rand) ([]float64, bool) {
			copy(s[1:], s[2:])
			s[0], s[20] = math.Mod(s[0]+1+s[1], 8), u
			return s[:1], false
		},
	}.world()
	_, evaluation := record(t, late, 3000).mustFit(t, "{lambda: 0, states: 16, future: 3, policy: random}")
	near(t, "the log loss", evaluation.LogLoss, 2, 0.2) // Two of the actions are not in the record.
}

func numbers(values ...float64) recording {
	return recording{
		observations: space.Space{{Name: "x"}},
		rows:         space.Episodes{Pieces: []space.Piece{{Rows: len(values)}}, Observations: space.Batch{space.Column(values)}},
	}
}

func TestBins(t *testing.T) {
	cycle := slices.Repeat([]float64{1, 2, 3, 4, 5, 6, 7, 8, math.NaN(), math.Inf(1)}, 30)
	mostlyZero := slices.Repeat([]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6}, 30)
	for _, c := range []struct {
		values []float64
		config string
		want   []string
	}{
		{cycle, "{}", []string{"<3", "3..5", "5..7", "≥7"}},
		{cycle, "{bins: 2}", []string{"<5", "≥5"}},
		{cycle, "{bins: 2, edges: {X: [8]}}", []string{"<8", "≥8"}},
		{cycle, "{bins: 8}", []string{"1", "2", "3", "4", "5", "6", "7", "8"}},
		{mostlyZero, "{}", []string{"<1", "1..3", "3..5", "≥5"}},
	} {
		if file, _ := numbers(c.values...).mustFit(t, c.config); !slices.Equal(file.Observations.Symbols, c.want) {
			t.Errorf("%s gives %q, want %q", c.config, file.Observations.Symbols, c.want)
		}
	}
	file, _ := numbers(cycle...).mustFit(t, "{edges: 8, past_observations: 0}")
	if got, want := file.Histories[0].Counts[0], []int64{6 * 30, 30}; !slices.Equal(got, want) {
		t.Errorf("the counts are %v, want %v: a value on an edge goes up, and a missing one breaks the history", got, want)
	}
}

func TestInterruptedRowIsNotData(t *testing.T) {
	r := numbers(append(slices.Repeat([]float64{1, 2}, 10), 99)...)
	r.rows.Pieces[0].Ending = space.Interrupted
	learned := must(open(t, "{past_observations: 1}", r.observations, nil).Learn(t.Context(), agent.Lesson{Episodes: space.StreamOf(&r.rows)}))(t)
	if file := must(model.Parse(learned.Model))(t); file.Data.Steps != 19 || file.Observations.Size() != 2 {
		t.Errorf("%d steps of %q are counted, want 19 of 1 and 2", file.Data.Steps, file.Observations.Symbols)
	}
}

func TestFitRefuses(t *testing.T) {
	for _, c := range []struct {
		values       []float64
		config, want string
	}{
		{slices.Repeat([]float64{7}, 100), "{}", "constant"},
		{slices.Repeat([]float64{1, 2}, 50), "{edges: [5]}", "one bin"},
		{slices.Repeat([]float64{1, 2}, 50), "{past_observations: 17, bins: 2}", "windows of 131072 histories"},
		{[]float64{1, 2, 1, 3, 1}, "{}", "too few rows"},
		{slices.Repeat([]float64{math.NaN()}, 100), "{}", "too few rows"},
	} {
		if _, _, err := numbers(c.values...).fit(t, c.config); !errors.Is(err, transport.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v gives %v, want an invalid request with %q", c.values[:5], err, c.want)
		}
	}
}
