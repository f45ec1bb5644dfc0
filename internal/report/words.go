package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// The titles of axes.
const (
	predictiveTitle = "predictive information (bits)"
	heldOutTitle    = "held-out predictive information (bits)"
)

func bits(value float64) string { return chart.Fixed(value, 3) + "\u00a0bits" }

func twoDecimals(value float64) string { return chart.Fixed(value, 2) }

// when returns a sentence if it applies, and otherwise nothing.
func when(applies bool, format string, args ...any) string {
	if !applies {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// cut shortens a text to some letters.
func cut(text string, letters int) string {
	if short := fmt.Sprintf("%.*s", letters, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// name shortens a user's name for something to the length of a few words.
func name(text string) string { return cut(text, 60) }

// histories is [model.Count] for a noun that it cannot put in the plural.
func histories(n int) string {
	return strings.Replace(model.Count(n, "history"), "historys", "histories", 1)
}

// heaviest returns the positions of the at most n largest of count weights, in
// ascending order of position.
func heaviest(count, n int, weight func(i int) float64) []int {
	order, weights := make([]int, count), make([]float64, count)
	for i := range order {
		order[i], weights[i] = i, weight(i)
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(weights[j], weights[i]), i-j) })
	order = order[:min(n, count)]
	slices.Sort(order)
	return order
}

// pick returns the items at some positions.
func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return picked
}
