package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/summary"
	"github.com/perturb/perturb/model"
)

const timeLayout = "2 January 2006, 15:04 MST"

func (r *report) head() {
	manifest, steps := &r.dir.Manifest, 0
	for _, t := range r.trials {
		steps += t.Steps
	}
	r.Title = name(filepath.Base(manifest.Source))
	r.Byline = "perturb " + manifest.Command + when(len(r.trials) > 1, " · %s", model.Count(len(r.trials), "trial")) +
		when(steps > 0, " · %s", model.Count(steps, "step")) + " · " + manifest.Created.Format(timeLayout)

	failed, open := r.result.Count(rundir.Failed), r.result.Count(rundir.Interrupted)
	if len(r.trials) > 1 && failed+open > 0 {
		r.caution("%s", paragraph(
			fmt.Sprintf("Of %s, %d are complete, and only those are compared.", model.Count(len(r.trials), "trial"), len(r.trials)-failed-open),
			when(failed > 0, "%s failed.", model.Count(failed, "trial")), when(open > 0, "The run is still going, or was interrupted.")))
	}
}

// answer says in a few paragraphs what came of a trial.
func (r *report) answer(t *trial) []string {
	f, e := t.file, t.Evaluation
	subject, object := "The agent's model", "what follows"
	if f != nil {
		subject, object = "A model with "+model.Count(len(f.States), "state"), next(f, f.Future)
	}
	var lead string
	switch {
	case e != nil:
		if f != nil && f.Source == model.Fitted {
			subject = fmt.Sprintf("The recording gives a model with %s. Fitted to the earlier rows alone, such a model", model.Count(len(f.States), "state"))
		}
		lead = fmt.Sprintf("%s predicts %s about %s, on %s that it never saw (95%% interval %s to %s).", subject, bits(e.PredictiveInformation),
			object, model.Count(e.Steps, "step"), chart.Fixed(e.Interval[0], 3), chart.Fixed(e.Interval[1], 3))
	case f != nil && r.dir.Manifest.Command == rundir.Solve:
		lead = fmt.Sprintf("%s predicts %s about %s. The figure comes from the world's equations, without sampling.", subject, bits(f.Figures.PredictiveInformation), object)
	case f != nil:
		lead = fmt.Sprintf("%s claims %s about %s. It has not been tested on held-out data.", subject, bits(f.Figures.PredictiveInformation), object)
	case t.Status == rundir.Complete && r.dir.Manifest.Command == rundir.Run:
		lead = fmt.Sprintf("The agent took %s in %s. It gave neither a held-out score nor a model that can be drawn here.",
			model.Count(t.Steps, "step"), model.Count(len(t.Rounds), "round"))
	default:
		lead = paragraph("There is no model to show.", when(t.Steps > 0, "The log holds %s.", model.Count(t.Steps, "step")))
	}
	answer := []string{lead, paragraph(againstBaselines(e),
		when(len(baselines(e)) > 0 && f != nil && f.Actions.Size() > 1, "The baselines are not told the action."), t.exact.sentence())}
	if f != nil {
		answer = append(answer, paragraph(memory(f), conduct(f)))
	}
	return slices.DeleteFunc(answer, func(text string) bool { return text == "" })
}

// next names the coming n observations.
func next(f *model.File, n int) string {
	what := name(f.Observations.Name())
	if variables := len(f.Observations.Variables); variables > 2 {
		what = fmt.Sprintf("the %d observed variables", variables)
	}
	if n > 1 {
		return fmt.Sprintf("the next %d values of %s", n, what)
	}
	return "the next value of " + what
}

func memory(f *model.File) string {
	switch {
	case len(f.States) == 1:
		return "With one state, the model keeps nothing of the past."
	case f.Record.Machine != nil:
		return "Its states are those of a machine that was inferred from the data and is updated at each step."
	}
	return fmt.Sprintf("Its state sums up %s.", cut(f.Memory(), 300))
}

// conduct says what the policy does, or for a fit what it should do next.
func conduct(f *model.File) string {
	s, opening := f.Playable(), "The "+name(f.Settings.Policy)+" policy"
	if f.Actions.Size() < 2 || f.Source == model.Fitted && f.Proposal == nil {
		return ""
	} else if f.Proposal != nil {
		opening = "The policy proposed for the next experiment"
	}
	p, action := s.ActionProbabilities, name(f.Actions.Name())
	var shares []string
	usual := slices.DeleteFunc(heaviest(len(p), 4, func(a int) float64 { return p[a] }), func(a int) bool { return p[a] < 0.005 })
	for _, a := range usual {
		shares = append(shares, fmt.Sprintf("%s\u00a0(%s)", name(f.Actions.Symbols[a]), model.Percent(p[a])))
	}
	mix := ""
	if len(usual) > 0 {
		mix = ", using " + when(len(p) > 4, "most often ") + strings.Join(shares[:len(shares)-1], ", ") + when(len(shares) > 1, " and ") + shares[len(shares)-1]
	}
	switch {
	case slices.Max(p) > 0.999:
		return fmt.Sprintf("%s holds %s at %s.", opening, action, name(f.Actions.Symbols[usual[0]]))
	case s.Figures.PolicyComplexity < 0.005:
		return fmt.Sprintf("%s draws %s whatever the history%s.", opening, action, mix)
	}
	return fmt.Sprintf("%s sets %s by the history%s.", opening, action, mix)
}

// A baseline is a simpler model, and its predictive information on the same steps.
type baseline struct {
	name string
	bits float64
}

// baselines returns the best first.
func baselines(e *agent.Evaluation) (list []baseline) {
	if e == nil {
		return nil
	}
	entropy := e.PredictiveInformation + e.LogLoss
	for _, key := range slices.Sorted(maps.Keys(e.Baselines)) {
		list = append(list, baseline{name(summary.BaselineName(key)), entropy - e.Baselines[key]})
	}
	slices.SortStableFunc(list, func(a, b baseline) int { return cmp.Compare(b.bits, a.bits) })
	return list[:min(len(list), chart.Colours)]
}

func againstBaselines(e *agent.Evaluation) string {
	list := baselines(e)
	if len(list) == 0 {
		return ""
	}
	best, verdict := list[0], "no clear gain over"
	switch gain := e.PredictiveInformation - best.bits; {
	case gain >= 0.0005 && e.Interval[0] > best.bits:
		verdict = bits(gain) + " more than"
	case gain <= -0.0005 && e.Interval[1] < best.bits:
		verdict = bits(-gain) + " less than"
	}
	text := fmt.Sprintf("That is %s the %s baseline, which predicts %s on the same steps", verdict, best.name, bits(best.bits))
	if len(list) > 1 {
		text += fmt.Sprintf("; the %s one predicts %s", list[1].name, bits(list[1].bits))
	}
	return text + "."
}

func facts(t *trial) (list []fact) {
	add := func(value float64, name string) { list = append(list, fact{chart.Fixed(value, 3), "bits", name}) }
	if t.file != nil {
		list = append(list, fact{Value: strconv.Itoa(len(t.file.States)), Name: "state" + when(len(t.file.States) > 1, "s")})
	}
	if t.Evaluation != nil {
		add(t.Evaluation.PredictiveInformation, "predicted on held-out data")
	}
	if f := t.file; f != nil {
		add(f.Figures.PredictiveInformation, "predicted"+when(f.Source != model.Solved, " by the model's own claim"))
		add(f.Figures.ModelComplexity, "model complexity")
		if f.Actions.Size() > 1 && f.Source != model.Fitted {
			add(f.Figures.PolicyComplexity, "policy complexity")
		}
		add(f.Figures.EntropyRate, "entropy rate")
	}
	return list
}

// cautions lists the reasons not to take a trial's answer at its face value.
func cautions(t *trial) []string {
	list := []string{
		when(t.Status == rundir.Failed, "The trial failed: %s", cut(t.Error, 1000)),
		when(t.Status == rundir.Interrupted, "The trial is still going, or was interrupted. This page shows it after %s.", model.Count(len(t.Rounds), "whole round")),
		when(t.Status == rundir.Complete && t.Faults > 0, "The trial met %s, listed below.", model.Count(t.Faults, "fault")),
	}
	if f := t.file; f != nil {
		const slowMixing = 100
		if e, claim := t.Evaluation, f.Figures.PredictiveInformation; e != nil && claim-e.PredictiveInformation > max(0.1, claim/4) {
			list = append(list, fmt.Sprintf("The model claims %s, but reached only %s on held-out data. Trust the smaller figure, and take more steps if you can.",
				bits(claim), bits(e.PredictiveInformation)))
		}
		list = append(list,
			when(!f.Converged, "The search did not converge. The figures are those of the model shown, but a better one may exist."),
			when(f.MixingTime > slowMixing, "Under this policy the system needs about %s to forget its start.", model.Count(f.MixingTime, "step")),
			when(f.EpisodeLength > 0, "The model's figures hold for episodes of about %s, not for the long run.", model.Count(f.EpisodeLength, "step")))
	}
	return slices.DeleteFunc(list, func(text string) bool { return text == "" })
}
