package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/summary"
	"github.com/perturb/perturb/model"
)

// The points of a trade-off figure.
const (
	mostCurvePoints = 1000
	labelledPoints  = 40 // Among more, only a change in the states is labelled.
)

// compared returns the groups that get a bar. Those that differ only in their
// policy stay together.
func (s *sweep) compared() []*group {
	list, largest := families(s.scored, policyKey), 1
	for _, family := range list {
		largest = max(largest, len(family))
	}
	return slices.Concat(best(list, mostBars/largest)...)
}

func (r *report) comparison(s *sweep, groups []*group) {
	if len(groups) < 2 {
		return
	}
	bars := &chart.Bars{Reference: exactName, Panels: []chart.BarPanel{{Title: s.title}, {Title: "objective (bits)"}}}
	var policies []string
	var solved, skipped bool
	for _, g := range groups {
		policy, _ := split(g.Settings, policyKey)
		if !slices.Contains(policies, policy) {
			policies = append(policies, policy)
		}
		colour, known, objective := slices.Index(policies, policy), s.exact[g.trial], g.Estimate(summary.Objective)
		solved, skipped = solved || known.figures != nil, skipped || known.skipped
		bars.Rows = append(bars.Rows, label(g.Settings))
		bar := chart.Bar{Value: g.score.Mean, Colour: colour, Reference: known.information()}
		bar.Low, bar.High = g.scoreInterval()
		bars.Panels[0].Bars = append(bars.Panels[0].Bars, bar)
		if objective.Seeds == 0 {
			bars.Panels = bars.Panels[:1]
		} else if len(bars.Panels) > 1 {
			bar = chart.Bar{Value: objective.Mean, Colour: colour}
			if bar.Low, bar.High = interval(objective); known.figures != nil {
				bar.Reference = &known.figures.Objective
			}
			bars.Panels[1].Bars = append(bars.Panels[1].Bars, bar)
		}
	}
	title := "The settings side by side"
	if len(policies) > 1 {
		title = "The policies side by side"
	}
	r.figure(comparisonFigure, bars, title,
		when(len(bars.Panels) > 1, "The objective is the model's own figure for predictive information, less λ times its complexity and μ times the policy's."),
		s.intervalNote(), when(solved, "A dashed mark is what the same settings give when solved from the world's equations."), when(skipped, skippedNote),
		when(len(groups) < len(s.scored), "Shown are %d of %s, chosen for predicting most.", len(groups), model.Count(len(s.scored), "setting")))
}

// varies returns the first of some keys that takes several values, or "".
func (s *sweep) varies(keys ...string) string {
	for _, key := range keys {
		if len(families(s.scored, key)) < len(s.scored) {
			return key
		}
	}
	return ""
}

func (r *report) tradeOffs(s *sweep) {
	modelKey, policyPrice := s.varies("agent.lambda", "agent.states", "agent.past_observations"), s.varies("agent.mu")
	if modelKey != "" || policyPrice == "" {
		r.tradeOff(s, tradeOffFigure, modelKey, summary.ModelComplexity, "model")
	}
	if policyPrice != "" {
		r.tradeOff(s, policyCostFigure, policyPrice, summary.PolicyComplexity, "policy")
	}
}

// tradeOff plots prediction against a complexity, with a curve along the key.
func (r *report) tradeOff(s *sweep, file, key string, complexity summary.Figure, whose string) {
	groups := slices.DeleteFunc(slices.Clone(s.scored), func(g *group) bool { return g.Estimate(complexity).Seeds == 0 })
	if len(groups) < 2 {
		return
	}
	list := families(groups, key)
	shown := best(list, chart.Colours)
	if key == "" && len(list) > len(shown) {
		shown = [][]*group{groups} // A cloud, since nothing joins the points.
	}
	curves, points := &chart.Curves{X: whose + " complexity (bits)", Y: s.title}, 0
	for _, family := range shown {
		family = slices.Clone(family)
		slices.SortStableFunc(family, func(a, b *group) int { return cmp.Compare(numberAt(a, key), numberAt(b, key)) })
		if family[0].Estimate(complexity).Mean > family[len(family)-1].Estimate(complexity).Mean {
			slices.Reverse(family)
		}
		series := chart.Series{Joined: key != ""}
		if _, others := split(family[0].Settings, key); len(shown) > 1 {
			series.Name = label(others)
		}
		every, last := len(family)*len(shown)/mostCurvePoints+1, ""
		for i := 0; i < len(family); i += every {
			g := family[i]
			p := chart.Point{X: g.Estimate(complexity).Mean, Y: g.score.Mean}
			p.Low, p.High = g.scoreInterval()
			if states := statesText(g.Estimate(summary.States).Mean); states != last || len(groups) <= labelledPoints {
				p.Label, last = states, states
			}
			series.Points = append(series.Points, p)
		}
		curves.Series, points = append(curves.Series, series), points+len(series.Points)
	}
	r.figure(file, curves, "Prediction against the "+whose+"'s complexity",
		"Up and to the left is better: more is predicted for less of the history kept.",
		when(key != "", "A line joins settings that differ only in %s.", key),
		"A number counts the states at its point.", s.intervalNote(),
		when(points < len(groups), "Shown are %d of %s, on the lines that reach highest.", points, model.Count(len(groups), "setting")))
}

// numberAt returns a group's value of a key. A word such as auto counts as 0.
func numberAt(g *group, key string) float64 {
	text, _ := split(g.Settings, key)
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

// sweepLearning draws the mean learning curves of a few settings.
func (r *report) sweepLearning(s *sweep) {
	const mostCurves = 6
	key := s.varies(policyKey)
	list := families(s.scored, key)
	if len(s.scored) <= mostCurves {
		list = [][]*group{s.scored}
	} else if key != "" {
		list = best(list, 1)
	}
	groups := slices.Concat(best(list, mostCurves)...)
	curves, longest, solved := &chart.Curves{X: learnedTitle, Y: heldOutTitle, Counts: true, Reference: exactName}, 0, false
	for _, g := range groups {
		series := chart.Series{Name: label(g.Settings), Joined: true, Reference: s.exact[g.trial].information(), Points: r.meanRounds(g)}
		curves.Series, longest, solved = append(curves.Series, series), max(longest, len(series.Points)), solved || series.Reference != nil
	}
	if longest < 2 {
		return
	}
	r.figure(sweepLearningFigure, curves, "Learning across the sweep",
		"Each point scores the models on a round that they had not yet learned from.", s.intervalNote(), exploringNote,
		when(solved, "Dashed lines are the exact solutions."),
		when(len(groups) < len(s.scored), "Shown are %d of %s, chosen for predicting most.", len(groups), model.Count(len(s.scored), "setting")))
}

// meanRounds averages each round's score over a group's complete trials.
func (r *report) meanRounds(g *group) (points []chart.Point) {
	first := &r.trials[g.trial]
	for _, round := range drawnRounds(first) {
		sofar, learned := &group{Group: &summary.Group{}}, 0.0
		for _, index := range g.Trials {
			if t := &r.trials[index]; t.Status == rundir.Complete && round < len(t.Rounds) && t.Rounds[round].Evaluation != nil {
				sofar.Complete, learned = append(sofar.Complete, &rundir.Outcome{Evaluation: t.Rounds[round].Evaluation}), learned+learnedBefore(t, round)
			}
		}
		sofar.score = sofar.Estimate(summary.HeldOut)
		p := chart.Point{X: learned / float64(len(sofar.Complete)), Y: sofar.score.Mean, Hollow: !isEvaluation(first, round)}
		p.Low, p.High = sofar.scoreInterval()
		points = append(points, p)
	}
	return points
}
