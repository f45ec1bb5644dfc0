package report

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// mostHistoryLetters is about how wide the columns of a history may be together.
const mostHistoryLetters = 56

// addHistories names a heat map's rows by their histories, with a shaded column
// for each lag, and returns how to read them. Where those would be too wide, or
// say nothing, it writes the histories' names instead.
func addHistories(heat *chart.Heat, f *model.File, rows []model.History) (note string) {
	var keys []chart.Panel
	letters := 0
	add := func(title string, lags []int, symbols []string, of func(*model.History) []int) {
		if len(lags) == 0 {
			return
		}
		panel, longest := chart.Panel{Title: cut(title, 18), Scale: &chart.Scale{
			Shade:   func(symbol float64) float64 { return 0.1 + 0.6*symbol/float64(max(len(symbols)-1, 1)) },
			Text:    func(symbol float64) string { return symbols[int(symbol)] },
			Colours: [2]int{chart.Grey},
		}}, 3
		for _, lag := range lags {
			panel.Columns = append(panel.Columns, "t−"+strconv.Itoa(lag))
		}
		for i := range rows {
			var values []float64
			for _, symbol := range of(&rows[i]) {
				values, longest = append(values, float64(symbol)), max(longest, utf8.RuneCountInString(model.Harmless(symbols[symbol])))
			}
			panel.Values = append(panel.Values, values)
		}
		keys, letters = append(keys, panel), letters+len(lags)*(longest+1)
	}
	r := &f.Record
	if r.Machine == nil {
		add(f.Observations.Name(), r.ObservationLags, f.Observations.Symbols, func(h *model.History) []int { return h.Observations })
		add(f.Actions.Name(), r.ActionLags, f.Actions.Symbols, func(h *model.History) []int { return h.Actions })
	}
	if r.Machine == nil && r.Recursive {
		var states []string
		for _, h := range rows {
			for len(states) <= h.Previous {
				states = append(states, model.StateName(len(states)))
			}
		}
		add("state", []int{1}, states, func(h *model.History) []int { return []int{h.Previous} })
	}
	if len(keys) > 0 && letters <= mostHistoryLetters {
		heat.Keys = keys
		return "Grey is the history, in which t−1 is the last step."
	}

	names := chart.Labels{Title: "history"}
	for _, h := range rows {
		names.Texts = append(names.Texts, h.Name)
	}
	switch heat.Labels = slices.Insert(heat.Labels, len(heat.Labels)-1, names); {
	case r.Machine != nil:
		return "A history is a state of the inferred machine."
	case len(keys) == 0:
		return "The agent looks at no history."
	}
	return fmt.Sprintf("A history is %s, newest first.", cut(f.Memory(), 300))
}
