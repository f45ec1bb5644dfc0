package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/model"
)

// writeEvaluation gives the held-out figures. The file is nil if there is no model.
func writeEvaluation(out *strings.Builder, e *agent.Evaluation, file *model.File) {
	steps := model.Count(e.Steps, "step")
	// A model file that is only played has no baselines, and may meet another world or policy.
	made := file != nil && len(e.Baselines) > 0
	if made && file.Source == model.Fitted {
		fmt.Fprintf(out, "Held out: a model made from the earlier rows alone, scored on the last %s\n", steps)
	} else {
		fmt.Fprintf(out, "Held out, on %s that the model never saw\n", steps)
	}
	fmt.Fprintf(out, "  predictive information  %s bits (95%% interval %s to %s)\n", fixed(e.PredictiveInformation), fixed(e.Interval[0]), fixed(e.Interval[1]))
	fmt.Fprintf(out, "  log loss                %s bits", fixed(e.LogLoss))
	var baselines []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(e.Baselines))) {
		baselines = append(baselines, BaselineName(name)+" "+fixed(e.Baselines[name]))
	}
	if baselines != nil {
		fmt.Fprintf(out, " (%s; lower is better)", strings.Join(baselines, ", "))
	}
	out.WriteString("\n")
	if made {
		for _, caution := range cautions(e, file) {
			fmt.Fprintln(out, caution)
		}
	}
	out.WriteString("\n")
}

// cautions says where an evaluation speaks against a model, and the likely cause.
func cautions(e *agent.Evaluation, file *model.File) (lines []string) {
	const notable = 0.05 // Bits.
	if file.Figures.PredictiveInformation > e.Interval[1]+notable {
		cause := "The system has more state than the memory holds, or the data were too few."
		if file.Source == model.Fitted {
			cause = "The later rows are unlike the earlier ones, or the rows are too few."
		}
		lines = append(lines, "The model's own figure is too high; rely on this one. "+cause)
	}
	if markov, has := e.Baselines[agent.MarkovBaseline]; has && e.LogLoss > markov+notable {
		cause := "More data would help, or fewer bins."
		switch {
		case !slices.Contains(file.Auto, "states") && len(file.States) == file.Settings.MaxStates:
			cause = "It uses all the states that agent.states allows."
		case file.Settings.Lambda > notable:
			cause = "A lower agent.lambda would let it keep more."
		}
		lines = append(lines, "It predicts worse than a first-order Markov chain. "+cause)
	}
	return lines
}

func fixed(bits float64) string {
	return strings.Replace(fmt.Sprintf("%.4f", bits), "-0.0000", "0.0000", 1)
}

// BaselineName returns a baseline's name for people to read.
func BaselineName(key string) string {
	if key == agent.MarkovBaseline {
		return "first-order Markov"
	}
	return key
}
