package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// mostThinHistories is how many histories with too little data are drawn.
const mostThinHistories = 20

// coverage shows the pairs of history and action that have too little data.
func (r *report) coverage(f *model.File) {
	if f == nil || f.Data == nil || f.Data.MinTries < 1 {
		return
	}
	r.section("Where data are thin")
	pairs, least, acts := f.Unknown(), f.Data.MinTries, f.Actions.Size() > 1
	switch {
	case len(pairs) == 0 && acts:
		r.say(fmt.Sprintf("Nowhere: every action was tried at least %d times after every history that occurs.", least))
		return
	case len(pairs) == 0:
		r.say(fmt.Sprintf("Nowhere: every history that occurs was seen at least %d times.", least))
		return
	}
	use, thinActions := 0.0, make([]float64, f.Actions.Size())
	var shown []int
	for _, pair := range pairs {
		use += f.Use(pair)
		if len(shown) < mostThinHistories && !slices.Contains(shown, pair.History) {
			shown = append(shown, pair.History)
		}
		if slices.Contains(shown, pair.History) {
			thinActions[pair.Action] += f.Use(pair) + 1e-12
		}
	}
	what, who := histories(len(pairs)), "The system"
	if acts {
		what, who = model.Count(len(pairs), "pair")+" of history and action", "The "+when(f.Proposal != nil, "proposed ")+"policy"
	}
	r.say(fmt.Sprintf("For %s the data hold fewer than %d cases, so predictions there rest mostly on other histories.", what, least),
		fmt.Sprintf("%s spends %s of its steps on them.", who, model.Percent(use)))

	actions := heaviest(len(thinActions), mostPolicyActions, func(a int) float64 { return thinActions[a] })
	shares, panel, most := chart.Labels{Title: "share"}, chart.Panel{Title: "cases", Columns: actionNames(f, actions)}, float64(least)
	for _, v := range shown {
		shares.Texts = append(shares.Texts, model.Percent(f.Playable().Histories[v].Probability))
		var tries []float64
		for _, a := range actions {
			tries = append(tries, float64(f.Histories[v].Tries(a)))
		}
		panel.Values, most = append(panel.Values, tries), max(most, slices.Max(tries))
	}
	panel.Scale = &chart.Scale{Text: chart.Tally, Colours: [2]int{blue, orange}, Ends: [2]float64{0, 2 * float64(least)}, Shade: func(tries float64) float64 {
		if tries < float64(least) {
			return -1 + 0.7*tries/float64(least)
		}
		return 0.1 + 0.3*math.Log(tries/float64(least))/max(math.Log(most/float64(least)), 1)
	}}
	heat := &chart.Heat{Title: "cases of each history" + when(acts, ", by %s", f.Actions.Name()), Labels: []chart.Labels{shares}, Panels: []chart.Panel{panel}}
	r.figure(coverageFigure, heat, "Too little data", addHistories(heat, f, pick(f.Histories, shown)),
		fmt.Sprintf("Orange cells have fewer than %d cases. The histories where that matters most come first, up to %d of them.", least, mostThinHistories),
		when(len(actions) < f.Actions.Size(), "Only %d of %s are shown.", len(actions), model.Count(f.Actions.Size(), "action")))
}
