package summary

import (
	"strings"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/model"
)

func TestEvaluationSpeaksAgainstAModel(t *testing.T) {
	for _, c := range []struct {
		claim, markov, lambda float64
		source                model.Source
		auto                  []string
		want                  string
	}{
		{1.1, 0.5, 0, model.Learned, nil, "lower is better)"},
		{1.3, 0.5, 0, model.Learned, nil, "than the memory holds, or the data were too few."},
		{1.3, 0.5, 0, model.Fitted, nil, "unlike the earlier ones, or the rows are too few."},
		{1, 0.4, 0, model.Learned, nil, "that agent.states allows."},
		{1, 0.4, 0.5, model.Learned, []string{"states"}, "agent.lambda would let it keep more."},
		{1, 0.4, 0, model.Learned, []string{"states"}, "or fewer bins."},
	} {
		file := &model.File{Source: c.source, Auto: c.auto}
		file.States, file.Settings = make([]model.State, 2), model.Settings{MaxStates: 2, Lambda: c.lambda}
		file.Figures.PredictiveInformation = c.claim
		var out strings.Builder
		writeEvaluation(&out, &agent.Evaluation{
			PredictiveInformation: 1, Interval: [2]float64{0.9, 1.1}, LogLoss: 0.5, Baselines: map[string]float64{agent.MarkovBaseline: c.markov},
		}, file)
		if !strings.HasSuffix(out.String(), c.want+"\n\n") {
			t.Errorf("%+v gives\n%s", c, &out)
		}
	}
}
