package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// How much of a policy is shown.
const (
	mostHistories     = 32
	mostPolicyActions = 16
)

func (r *report) policy(f *model.File) {
	if f.Actions.Size() < 2 {
		return
	}
	if f.Source == model.Fitted {
		r.section("The recorded actions")
		r.say(fmt.Sprintf("The actions in the recording carry %s about the history.", bits(f.Figures.PolicyComplexity)))
		r.statePolicy(f, &f.Solution, statePolicyFigure)
		return
	}
	r.section("The policy")
	r.say(fmt.Sprintf("The policy uses %s of the history, at a price of μ = %s for each bit.", bits(f.Figures.PolicyComplexity), chart.Rounded(f.Settings.Mu, 6)),
		fmt.Sprintf("Predictive information less both prices, the objective, is %s.", bits(f.Figures.Objective)))
	r.policyFigures(f, &f.Solution, policyFigure, statePolicyFigure)
}

func (r *report) proposal(f *model.File) {
	p := f.Proposal
	if p == nil {
		return
	}
	r.section("The next experiment")
	r.say(fmt.Sprintf("Under the %s policy below, a model with %s should predict %s, where the recorded actions allow %s.",
		name(p.Settings.Policy), model.Count(len(p.States), "state"), bits(p.Figures.PredictiveInformation), bits(f.Figures.PredictiveInformation)),
		"That is a forecast, since no data were taken under it. The states here are those of that model.", when(!p.Converged, "The search for it did not converge."),
		when(f.Data != nil && f.Data.ShortenedDelays, "The delays were too long to follow, so it was found as if actions came back sooner."))
	r.policyFigures(f, &p.Solution, proposalFigure, stateProposalFigure)
}

func (r *report) policyFigures(f *model.File, s *model.Solution, byHistory, byState string) {
	actions := shownActions(s, mostPolicyActions)
	shown := slices.DeleteFunc(s.Likeliest(mostHistories), func(v int) bool { return s.Histories[v].Probability < 1e-9 })
	if len(shown) == 0 {
		return
	}
	rows := pick(s.Histories, shown)
	slices.SortStableFunc(rows, func(g, h model.History) int { return cmp.Compare(floats.MaxIdx(g.Model), floats.MaxIdx(h.Model)) })
	labels, covered := []chart.Labels{{Title: "state"}, {Title: "share"}}, 0.0
	var breaks []int
	for i, h := range rows {
		state := s.State(floats.MaxIdx(h.Model)).Name
		if i > 0 && floats.MaxIdx(h.Model) == floats.MaxIdx(rows[i-1].Model) {
			state = ""
		} else if i > 0 && len(s.States) < len(rows) {
			breaks = append(breaks, i)
		}
		for k, text := range []string{state, model.Percent(h.Probability)} {
			labels[k].Texts = append(labels[k].Texts, text)
		}
		covered += h.Probability
	}
	panels := policyPanels(f, s, rows, actions)
	partial := covered < 0.999
	heat := &chart.Heat{Title: "by history and " + f.Actions.Name(), Labels: labels, Panels: panels, Breaks: breaks}
	r.figure(byHistory, heat, "Which action follows which history", addHistories(heat, f, rows),
		fmt.Sprintf("Blue is the probability of each value of %s after a history.", name(f.Actions.Name())),
		when(len(panels) > 1, "The terms are in bits. Exploration is how far the action's outcome is from the usual, and control how much of it the state fails to predict. "+
			"Look-ahead is what the action gains (green) or loses (orange) through the histories that it leads to."),
		when(len(panels) > 1 && s.Settings.Policy == "optimal", "The policy favours actions whose exploration, less control, plus look-ahead is large."),
		when(len(panels) > 1 && s.Settings.Policy == "myopic", "This policy weighs exploration against control, and ignores look-ahead."),
		"Histories are grouped by their likeliest state, and a share is of all steps.",
		when(partial, "These are the %d likeliest of %s, and make up %s of the steps.", len(rows), histories(len(s.Histories)), model.Percent(covered)),
		actionsNote(f, actions))
	if covered < 0.9 {
		r.statePolicy(f, s, byState)
	}
}

func (r *report) statePolicy(f *model.File, s *model.Solution, file string) {
	states, actions := shownStates(s), shownActions(s, mostPolicyActions)
	heat := &chart.Heat{Title: "by state and " + f.Actions.Name(), Labels: stateLabels(pick(s.States, states)), Panels: policyPanels(f, s, averages(s, states), actions)}
	r.figure(file, heat, "Which action goes with which state",
		fmt.Sprintf("The probability of each value of %s%s, as the mean over all the histories of a state.", name(f.Actions.Name()), when(len(heat.Panels) > 1, ", and the terms in bits")),
		statesNote(s), actionsNote(f, actions))
}

// averages returns, for each of some states, the mean of its histories.
func averages(s *model.Solution, states []int) []model.History {
	rows, actions := make([]model.History, len(states)), len(s.ActionProbabilities)
	for i, state := range states {
		row := &rows[i]
		for _, term := range terms(row) {
			*term = make([]float64, actions)
		}
		for v := range s.Histories {
			h := &s.Histories[v]
			weight := h.Probability * h.Model[state] / max(s.States[state].Probability, 1e-12)
			for k, term := range terms(h) {
				if weight > 0 && *term != nil {
					floats.AddScaled(*terms(row)[k], weight, *term)
				}
			}
		}
		if s.Histories[0].Control == nil {
			row.Control = nil
		}
	}
	return rows
}

// terms returns what a history has for each action, in the order of the panels.
func terms(h *model.History) [4]*[]float64 {
	return [...]*[]float64{&h.Policy, &h.Exploration, &h.Control, &h.LookAhead}
}

func policyPanels(f *model.File, s *model.Solution, rows []model.History, actions []int) []chart.Panel {
	panels := []chart.Panel{{Title: "policy"}, {Title: "exploration"}, {Title: "control"}, {Title: "look-ahead"}}
	if s.Settings.Policy == "recorded" || slices.ContainsFunc(rows, func(h model.History) bool { return h.Control == nil }) {
		panels = panels[:1]
	}
	// The terms share a scale, since it is their sum that counts. Exploration
	// sets it, because an outcome that a state rules out makes the others vast.
	most := 0.05
	for k := range panels {
		panels[k].Columns = pick(f.Actions.Symbols, actions)
		for i := range rows {
			values := pick(*terms(&rows[i])[k], actions)
			if panels[k].Values = append(panels[k].Values, values); k == 1 {
				most = max(most, slices.Max(values))
			}
		}
	}
	for k, colour := range []int{blue, green, orange, green}[:len(panels)] {
		panels[k].Scale = chart.Linear(most, colour, func(v float64) string {
			if math.Abs(v) >= 10 {
				return chart.Fixed(v, 0)
			}
			return twoDecimals(v)
		})
	}
	if panels[0].Scale = probabilityScale(); len(panels) > 1 {
		panels[3].Scale.Ends[0] = -most
	}
	return panels
}
