package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// How much of the predictions is shown.
const (
	mostVariables = 4
	mostValues    = 32   // Of a variable.
	mostCells     = 3000 // Over the panels of all actions.
	mostActions   = 12
	rareAction    = 0.02 // Of an even share.
)

// The colours of heat maps, as series of package chart.
const (
	blue = iota
	orange
	green
	purple
)

func probabilityScale() *chart.Scale { return chart.Linear(1, blue, twoDecimals) }

// shownActions returns the at most n most frequent actions.
func shownActions(s *model.Solution, n int) []int {
	return heaviest(len(s.ActionProbabilities), n, func(a int) float64 { return s.ActionProbabilities[a] })
}

// actionNames returns the titles of some actions' columns.
func actionNames(f *model.File, actions []int) []string {
	if f.Actions.Size() == 1 {
		return []string{""}
	}
	return pick(f.Actions.Symbols, actions)
}

func actionsNote(f *model.File, shown []int) string {
	return when(len(shown) < f.Actions.Size(), "Only the %d most frequent of %s are shown.", len(shown), model.Count(f.Actions.Size(), "action"))
}

func stateLabels(states []model.State) []chart.Labels {
	names, shares := chart.Labels{Title: "state"}, chart.Labels{Title: "share"}
	for _, state := range states {
		names.Texts, shares.Texts = append(names.Texts, state.Name), append(shares.Texts, model.Percent(state.Probability))
	}
	return []chart.Labels{names, shares}
}

// A marginal is what some states predict of one variable.
type marginal struct {
	*model.Variable
	chances [][][]float64 // By state, action and value.
}

func marginals(f *model.File, states []model.State, actions []int) []marginal {
	variables := f.Observations.Variables
	list := make([]marginal, min(len(variables), mostVariables))
	digits := make([][]int, f.Observations.Size())
	for x := range digits {
		digits[x] = f.Observations.Digits(x)
	}
	for k := range list {
		list[k].Variable = &variables[k]
		for _, state := range states {
			var byAction [][]float64
			for _, next := range pick(state.Next, actions) {
				chances := make([]float64, variables[k].Size())
				for x, p := range next {
					chances[digits[x][k]] += p
				}
				byAction = append(byAction, chances)
			}
			list[k].chances = append(list[k].chances, byAction)
		}
	}
	return list
}

// hasMean reports whether a mean says anything that two probabilities do not.
func (m *marginal) hasMean() bool { return len(m.Levels) > 2 || len(m.Levels) > 0 && len(m.Edges) > 0 }

func (m *marginal) title() string { return m.Name() + when(m.Unit != "", " (%s)", m.Unit) }

// means returns the expected value, with a column for each action.
func (m *marginal) means(columns []string) chart.Panel {
	low, high := slices.Min(m.Levels), slices.Max(m.Levels)
	text := func(v float64) string { return chart.Rounded(v, 4) }
	if decimals := 2 - int(math.Floor(math.Log10(high-low))); decimals >= 0 && decimals <= 6 {
		text = func(v float64) string { return chart.Fixed(v, decimals) }
	}
	panel := chart.Panel{Title: "mean " + m.title(), Columns: columns, Scale: &chart.Scale{
		Shade: func(v float64) float64 { return max(0, (v-low)/(high-low)) }, Text: text, Colours: [2]int{purple}, Ends: [2]float64{low, high},
	}}
	for _, byAction := range m.chances {
		var row []float64
		for _, chances := range byAction {
			row = append(row, floats.Dot(chances, m.Levels))
		}
		panel.Values = append(panel.Values, row)
	}
	return panel
}

// likeliestValues returns the values that get a column.
func (m *marginal) likeliestValues() []int {
	return heaviest(m.Size(), mostValues, func(value int) (sum float64) {
		for _, byAction := range m.chances {
			for _, chances := range byAction {
				sum += chances[value]
			}
		}
		return sum
	})
}

func (r *report) predictions(f *model.File, shown []int) {
	states, variables, acts := pick(f.States, shown), f.Observations.Variables, f.Actions.Size() > 1
	columns := 0
	for _, v := range variables[:min(len(variables), mostVariables)] {
		columns += min(v.Size(), mostValues)
	}
	actions := shownActions(&f.Solution, max(1, min(mostActions/min(len(variables), mostVariables), mostCells/(columns*len(states)))))
	heat := &chart.Heat{Title: "probability of " + next(f, 1), Labels: stateLabels(states)}
	var means []chart.Panel
	var hasFaint, lacksValues bool
	for _, m := range marginals(f, states, actions) {
		if m.hasMean() {
			if means = append(means, m.means(actionNames(f, actions))); len(variables) > 1 {
				continue // Panels for every bin, action and variable would be too many to read.
			}
		}
		values := m.likeliestValues()
		lacksValues = lacksValues || len(values) < m.Size()
		for i, a := range actions {
			panel := chart.Panel{Title: m.title(), Columns: pick(m.Values(), values), Scale: probabilityScale(), Faint: hardlyTake(states, a)}
			if acts {
				panel.Title = when(len(variables) > 1, "%s, ", m.Name()) + actionTitle(f, a)
			}
			for _, byAction := range m.chances {
				panel.Values = append(panel.Values, pick(byAction[i], values))
			}
			heat.Panels, hasFaint = append(heat.Panels, panel), hasFaint || slices.Contains(panel.Faint, true)
		}
	}
	hasChances := len(heat.Panels) > 0
	if heat.Panels = append(heat.Panels, means...); !hasChances {
		heat.Title = "the next observation" + when(acts, ", by %s", f.Actions.Name())
	}
	r.figure(predictionsFigure, heat, "What each state predicts",
		when(hasChances, "Blue is the probability of each next value%s.", when(acts, ", with a panel for each action")),
		when(len(means) > 0, "Purple is the mean next value%s.", when(acts, ", with a column for each action")),
		when(hasFaint, "Pale rows are actions that the state hardly ever takes."),
		when(lacksValues, "Only the %d likeliest values are shown.", mostValues),
		when(len(variables) > mostVariables, "Only the first %d of %d variables are shown.", mostVariables, len(variables)),
		actionsNote(f, actions), statesNote(&f.Solution))
	if f.Future > 1 {
		r.futures(f, states, actions)
	}
}

// futures shows the whole of what states predict, which may be all that tells them apart.
func (r *report) futures(f *model.File, states []model.State, actions []int) {
	shown := heaviest(f.Futures(), mostValues/2, func(z int) (sum float64) {
		for _, state := range states {
			for _, a := range actions {
				sum += state.Probability * state.Actions[a] * state.Futures[a][z]
			}
		}
		return sum
	})
	var columns []string
	for _, z := range shown {
		symbols := make([]string, f.Future)
		for i := f.Future - 1; i >= 0; i, z = i-1, z/f.Observations.Size() {
			symbols[i] = f.Observations.Symbols[z%f.Observations.Size()]
		}
		columns = append(columns, strings.Join(symbols, " "))
	}
	heat := &chart.Heat{Title: "probability of " + next(f, f.Future), Labels: stateLabels(states)}
	for _, a := range actions {
		panel := chart.Panel{Title: cmp.Or(actionTitle(f, a), f.Observations.Name()), Columns: columns, Scale: probabilityScale(), Faint: hardlyTake(states, a)}
		for _, state := range states {
			panel.Values = append(panel.Values, pick(state.Futures[a], shown))
		}
		heat.Panels = append(heat.Panels, panel)
	}
	r.figure(futuresFigure, heat, "What each state predicts further ahead", "A column is a future, with its earliest value first.",
		when(len(shown) < f.Futures(), "Only the %d likeliest of %s are shown.", len(shown), model.Count(f.Futures(), "future")))
}

// actionTitle names an action, unless it is the only one.
func actionTitle(f *model.File, action int) string {
	if v := f.Actions.Variables; len(v) == 1 && v[0].Unit != "" {
		return when(f.Actions.Size() > 1, "%s = %s %s", v[0].Name(), f.Actions.Symbols[action], v[0].Unit)
	}
	return when(f.Actions.Size() > 1, "%s = %s", f.Actions.Name(), f.Actions.Symbols[action])
}

func hardlyTake(states []model.State, action int) (faint []bool) {
	for _, state := range states {
		faint = append(faint, state.Actions[action]*float64(len(state.Actions)) < rareAction)
	}
	return faint
}
