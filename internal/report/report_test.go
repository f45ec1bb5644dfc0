package report

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

var nan = math.NaN()

// recording is an excerpt of one action with two levels and one reading.
func recording(pieces []space.Piece, actions []uint8, readings []float64) *excerpt {
	e := &excerpt{Schema: steps.Schema{Actions: space.Space{{Name: "a", Levels: []float64{-1, 1}}}, Observations: space.Space{{Name: "x"}}}}
	e.add(&steps.Rows{Pieces: pieces, Columns: [][]byte{actions, space.Column(readings), nil, nil, nil}}, 0, len(readings))
	return e
}

func TestARecordingsStatesFollowFromWhatCameBefore(t *testing.T) {
	e := recording([]space.Piece{{Rows: 8}, {Episode: 1, Rows: 3}},
		[]uint8{0, 1, 0, 1, 1, 0, 1, 0 /**/, 0, 0, 1},
		[]float64{0.2, 0.5, 0.9, 0.1, nan, 0.7, 0.3, 0.8 /**/, 0.9, 0.1, 0.1})
	certain := func(state int) []float64 {
		p := make([]float64, 4)
		p[state] = 1
		return p
	}
	var window, recursive []model.History
	for v := range 4 {
		window = append(window, model.History{Observations: []int{v / 2}, Actions: []int{v % 2}, Model: certain(v)})
		recursive = append(recursive, model.History{Observations: []int{v / 2}, Previous: v % 2, Model: certain(v/2 ^ v%2)})
	}
	parity := &model.Machine{Start: []int{0, 1}, Next: [][][]int{{{0, 1}, {0, 1}}, {{1, 0}, {1, 0}}}}
	for name, c := range map[string]struct {
		record    model.Record
		histories []model.History
		want      []float64
	}{
		// The state is twice the reading of two rows before, plus the last action.
		"window": {model.Record{ObservationLags: []int{2}, ActionLags: []int{1}}, window, []float64{nan, nan, 1, 2, 3, nan, nan, 3, nan, nan, 2}},
		// The state is the parity of the high readings so far.
		"recursive": {model.Record{ObservationLags: []int{1}, Recursive: true}, recursive, []float64{nan, 0, 1, 0, 0, nan, 1, 1, nan, 1, 1}},
		"machine":   {model.Record{Machine: parity}, window[:2], []float64{nan, 0, 1, 0, 0, nan, 1, 1, nan, 1, 1}},
	} {
		f := &model.File{
			Observations: model.NewAlphabet(model.Variable{Channel: "x", Edges: []float64{0.5}}),
			Actions:      model.NewAlphabet(model.Variable{Channel: "a", Levels: []float64{-1, 1}}),
			Record:       c.record, Solution: model.Solution{Histories: c.histories},
		}
		if got := e.replay(f); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnInterruptedReadingIsNotDrawn(t *testing.T) {
	e := recording([]space.Piece{{Rows: 3, Ending: space.Interrupted}}, []uint8{0, 1, 0}, []float64{5, 6, 99})
	if got := fmt.Sprint(e.track(&e.Actions[0], 0).Lines, e.track(&e.Observations[0], 1).Lines); got != "[[NaN 1 -1]] [[5 6 NaN]]" {
		t.Errorf("got the actions and readings %s", got)
	}
}

func TestTheVerdictOnTheBaselinesHeedsTheInterval(t *testing.T) {
	for markov, want := range map[float64]string{0.7: "0.200\u00a0bits more than", 0.55: "no clear gain", 0.45: "no clear gain", 0.3: "0.200\u00a0bits less than"} {
		e := &agent.Evaluation{PredictiveInformation: 0.5, Interval: [2]float64{0.4, 0.6}, LogLoss: 0.5, Baselines: map[string]float64{"markov": markov, "memoryless": 1}}
		if got := againstBaselines(e); !strings.Contains(got, want) || !strings.Contains(got, "memoryless one predicts 0.000") {
			t.Errorf("at a loss of %v, want %q in %q", markov, want, got)
		}
	}
}

func TestAClaimFarAboveTheHeldOutScoreGetsACaution(t *testing.T) {
	file := &model.File{Solution: model.Solution{Converged: true, Figures: model.Figures{PredictiveInformation: 1.6}}}
	for reached, want := range map[float64]int{1.5: 0, 0.8: 1} {
		outcome := rundir.Outcome{Status: rundir.Complete, Evaluation: &agent.Evaluation{PredictiveInformation: reached}}
		if got := cautions(&trial{Trial: rundir.Trial{Outcome: outcome}, file: file}); len(got) != want {
			t.Errorf("at %v bits, got %q", reached, got)
		}
	}
}

func TestAHistoryGetsAColumnForEachLagIfTheyFit(t *testing.T) {
	f := &model.File{
		Observations: model.NewAlphabet(model.Variable{Channel: "x", Labels: []string{"down", "up"}}),
		Actions:      model.NewAlphabet(model.Variable{Channel: "a", Levels: []float64{-1, 1}}),
		Record:       model.Record{ObservationLags: []int{1, 3}, ActionLags: []int{2}, Recursive: true},
	}
	rows := []model.History{{Name: "whole", Observations: []int{1, 0}, Actions: []int{0}, Previous: 2}}
	drawn := func() (texts []string) {
		heat := &chart.Heat{Labels: []chart.Labels{{Title: "share"}}}
		addHistories(heat, f, rows)
		for _, key := range heat.Keys {
			for i, lag := range key.Columns {
				texts = append(texts, key.Title+" "+lag+" "+key.Scale.Text(key.Values[0][i]))
			}
		}
		return append(texts, heat.Labels[0].Texts...)
	}
	if got, want := drawn(), []string{"x t−1 up", "x t−3 down", "a t−2 -1", "state t−1 S2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	f.Observations.Symbols[0] = strings.Repeat("down", 10)
	if got := drawn(); !slices.Equal(got, []string{"whole"}) {
		t.Errorf("with long labels, got %q", got)
	}
}

func TestAStateThatIsRarelyLeftKeepsItsArrow(t *testing.T) {
	state := model.State{Actions: []float64{1}}
	f := &model.File{Observations: model.NewAlphabet(model.Variable{Labels: []string{"a", "b"}}), Solution: model.Solution{
		States: []model.State{state, state, state},
		Transitions: []model.Transition{
			{From: 0, To: 0, Probability: 0.997}, {From: 0, To: 1, Observation: 1, Probability: 0.002}, {From: 0, To: 2, Observation: 1, Probability: 0.001},
			{From: 1, To: 0, Probability: 0.999}, {From: 1, To: 2, Probability: 0.001},
		},
	}}
	var got []string
	for _, p := range passages(f, []int{0, 1, 2}) {
		got = append(got, fmt.Sprint(p.from, p.to, p.label(f, false)))
	}
	if want := []string{"0 0 [a: 1.00]", "0 1 [b: 0.002]", "1 0 [a: 1.00]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStatesPolicyIsTheMeanOfItsHistories(t *testing.T) {
	s := &model.Solution{ActionProbabilities: make([]float64, 2), States: []model.State{{Probability: 0.75}, {Probability: 0.25}}, Histories: []model.History{
		{Probability: 0.5, Model: []float64{1, 0}, Policy: []float64{1, 0}},
		{Probability: 0.5, Model: []float64{0.5, 0.5}, Policy: []float64{0, 1}},
	}}
	if rows := averages(s, []int{0, 1}); fmt.Sprintf("%.3f", [][]float64{rows[0].Policy, rows[1].Policy}) != "[[0.667 0.333] [0.000 1.000]]" {
		t.Errorf("got %v", rows)
	}
}

func TestPredictionsAreSplitByVariable(t *testing.T) {
	f := &model.File{Observations: model.NewAlphabet(model.Variable{Levels: []float64{0, 1}}, model.Variable{Levels: []float64{10, 20, 40}})}
	list := marginals(f, []model.State{{Next: [][]float64{{0.125, 0.125, 0, 0.25, 0, 0.5}}}}, []int{0})
	if got := fmt.Sprint(list[0].chances, list[1].chances, list[1].means(nil).Values); got != "[[[0.25 0.75]]] [[[0.375 0.125 0.5]]] [[26.25]]" {
		t.Errorf("got %s", got)
	}
}

// writeSweep stores the summaries of a sweep over λ and four seeds, without running it.
func writeSweep(t *testing.T, lambdas int) *rundir.Dir {
	var list []string
	for i := range lambdas {
		list = append(list, fmt.Sprint(i))
	}
	text := fmt.Sprintf("{environment: {address: '127.0.0.1:1'}, agent: {}, sweep: {agent.lambda: [%s], seed: [0, 1, 2, 3]}}", strings.Join(list, ", "))
	dir, err := rundir.Create(filepath.Join(t.TempDir(), "out"), rundir.Manifest{Command: rundir.Run, Trials: 4 * lambdas}, map[string][]byte{rundir.ExperimentFile: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dir.Close)
	for index := range dir.Manifest.Trials {
		lambda, seed := index/4, index%4
		score := &agent.Evaluation{PredictiveInformation: 1/float64(lambda+1) + 0.01*float64(seed)}
		stored, err := json.Marshal(rundir.Trial{
			Outcome: rundir.Outcome{
				Settings: fmt.Appendf(nil, `{"agent.lambda": %d, "seed": %d}`, lambda, seed), Status: rundir.Complete, Evaluation: score,
				Model: &model.Figures{States: 1 + 8/(lambda+1), ModelComplexity: 3 / float64(lambda+1)},
			},
			Environment: &environment.Spec{}, Rounds: []triallog.Round{{Steps: 10}, {Steps: 20, Evaluation: score}, {Steps: 30, Evaluation: score}},
			Events: []triallog.Event{{Kind: triallog.Retry, Message: strings.Repeat("long ", 400)}},
		})
		path := dir.Join(rundir.TrialPath(index, rundir.TrialFile))
		if err != nil || os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, stored, 0o666) != nil {
			t.Fatalf("%s was not written: %v", path, err)
		}
	}
	return dir
}

func TestAThousandTrialsMakeASmallPage(t *testing.T) {
	dir := writeSweep(t, 250)
	if err := Write(t.Context(), dir, Options{}); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(dir.Join(rundir.ReportFile))
	if err != nil || len(text) > 1<<20 {
		t.Fatalf("the page has %d bytes: %v", len(text), err)
	}
	// Student's t for three degrees of freedom is 3.182, and the standard error 0.00645.
	for _, want := range []string{"λ = 0: 1.015\u00a0bits on held-out data (95% interval over 4 seeds 0.994 to 1.036), with 9 states", "1,000 events", "All 250 settings"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestTheTradeOffRunsFromSimpleToComplex(t *testing.T) {
	r := &report{dir: writeSweep(t, 3)}
	if err := r.load(); err != nil {
		t.Fatal(err)
	}
	r.section("")
	r.tradeOffs(r.newSweep())
	var got string
	for _, p := range r.figures[0].chart.(*chart.Curves).Series[0].Points {
		got += fmt.Sprintf("(%.1f %.3f %s)", p.X, p.Y, p.Label)
	}
	if want := "(1.0 0.348 3)(1.5 0.515 5)(3.0 1.015 9)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
