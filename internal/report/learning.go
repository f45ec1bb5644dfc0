package report

import (
	"fmt"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

const (
	exactName      = "exact solution"
	learnedTitle   = "steps learned from"
	mostRounds     = 100 // Points of a learning curve.
	exploringNote  = "Hollow points are learning rounds, in which the agent also tries actions that it does not favour, so they may lie lower."
	evaluationNote = "The filled point is the evaluation, with the agent frozen."
)

// heldOut sets the model beside the baselines.
func (r *report) heldOut(t *trial) {
	e, list := t.Evaluation, baselines(t.Evaluation)
	if len(list) == 0 {
		return
	}
	bars := &chart.Bars{Rows: []string{"this model"}, Reference: exactName}
	panel := chart.BarPanel{Title: heldOutTitle, Bars: []chart.Bar{
		{Value: e.PredictiveInformation, Low: e.Interval[0], High: e.Interval[1], Reference: t.exact.information()},
	}}
	for _, b := range list {
		bars.Rows, panel.Bars = append(bars.Rows, b.name), append(panel.Bars, chart.Bar{Value: b.bits, Low: b.bits, High: b.bits, Colour: chart.Grey})
	}
	bars.Panels = []chart.BarPanel{panel}
	r.section("Held-out test")
	r.figure(baselinesFigure, bars, "The model against simpler ones",
		fmt.Sprintf("A bar is how much a model lowers the uncertainty of the future, from %s, on %s that it was not fitted to.",
			bits(e.PredictiveInformation+e.LogLoss), model.Count(e.Steps, "step")),
		"The whisker is a 95% interval.",
		when(t.file != nil, "The first-order Markov model remembers one observation, and the memoryless one none."),
		when(t.file != nil && t.file.Actions.Size() > 1, "Only this model is told the action, so even with one state it may beat them."),
		when(list[len(list)-1].bits <= -0.0005, "Below zero, a model does worse than knowing how often each future came in these very steps."),
		when(t.file != nil && r.dir.Manifest.Command == rundir.Fit, "The test is of a model fitted to the earlier part of the recording; the one drawn below uses all of it."))
}

// learnedBefore returns the steps that the agent had seen when a round, counted
// from 0, began.
func learnedBefore(t *rundir.Trial, round int) float64 {
	if round == 0 {
		return 0
	}
	return float64(t.Rounds[round-1].Steps)
}

// drawnRounds returns the scored rounds, counted from 0. Of many it takes some
// at even spaces, and always the last.
func drawnRounds(t *rundir.Trial) (rounds []int) {
	every := len(t.Rounds)/mostRounds + 1
	for round, played := range t.Rounds {
		if played.Evaluation != nil && (len(t.Rounds)-1-round)%every == 0 {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

func isEvaluation(t *rundir.Trial, round int) bool {
	return t.Status == rundir.Complete && round == len(t.Rounds)-1
}

func (r *report) learning(t *trial) {
	series := chart.Series{Joined: true, Reference: t.exact.information()}
	for _, round := range drawnRounds(&t.Trial) {
		e := t.Rounds[round].Evaluation
		series.Points = append(series.Points, chart.Point{
			X: learnedBefore(&t.Trial, round), Y: e.PredictiveInformation, Low: e.Interval[0], High: e.Interval[1], Hollow: !isEvaluation(&t.Trial, round),
		})
	}
	if len(series.Points) == 0 || len(series.Points) == 1 && t.Status == rundir.Complete {
		return
	}
	r.section("Learning")
	r.figure(learningFigure, &chart.Curves{X: learnedTitle, Y: heldOutTitle, Counts: true, Series: []chart.Series{series}, Reference: exactName},
		"Learning over the rounds",
		"Each point scores the model on a round that it had not yet learned from, with a 95% interval.",
		exploringNote, when(t.Status == rundir.Complete, evaluationNote),
		when(series.Reference != nil, "The dashed line is what the same settings give when solved from the world's equations."),
		when(t.exact.skipped, skippedNote))
}
