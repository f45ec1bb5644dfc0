package report

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

// unknown stands for a symbol or a state that a row does not have.
const unknown = -1

// replay returns the likeliest state of a model before each row, or NaN. A
// recording has no logged states, since no agent took part in it.
func (e *excerpt) replay(f *model.File) []float64 {
	observations, actions := e.symbols(&f.Observations, e.Observations, len(e.Actions)), e.symbols(&f.Actions, e.Actions, 0)
	byContent := map[string]int{}
	for v, h := range f.Histories {
		byContent[fmt.Sprint(h.Observations, h.Actions, h.Previous)] = v
	}
	states := slices.Repeat([]float64{math.NaN()}, len(e.rows))
	start, history, previous := 0, unknown, f.Start // The start is the first row that can be looked back on.
	for t, r := range e.rows {
		if r.step == 0 || t > 0 && (observations[t-1] == unknown || actions[t-1] == unknown && t-1 > start) {
			start, history, previous = t, unknown, f.Start
		}
		if t == start {
			continue
		}
		if m := f.Record.Machine; m != nil && t == start+1 {
			history = m.Start[observations[start]]
		} else if m != nil {
			history = m.Next[history][actions[t-1]][observations[t-1]]
		} else {
			v, known := byContent[fmt.Sprint(lookBack(observations[start:t], f.Record.ObservationLags), lookBack(actions[start+1:t], f.Record.ActionLags), recalled(f, previous))]
			if history = v; !known {
				continue
			}
		}
		previous = floats.MaxIdx(f.Histories[history].Model)
		if m := f.Record.Machine; m == nil || t-start > m.WarmUp {
			states[t] = float64(previous)
		}
	}
	return states
}

func recalled(f *model.File, previous int) int {
	if !f.Record.Recursive {
		return 0
	}
	return previous
}

// lookBack returns the symbols at some lags, where lag 1 is the last.
func lookBack(symbols, lags []int) (seen []int) {
	for _, lag := range lags {
		if lag > len(symbols) {
			return []int{unknown}
		}
		seen = append(seen, symbols[len(symbols)-lag])
	}
	return seen
}

// symbols returns each row's symbol in an alphabet over some channels, whose
// columns begin at first.
func (e *excerpt) symbols(alphabet *model.Alphabet, channels space.Space, first int) []int {
	symbols := make([]int, len(e.rows))
	for _, v := range alphabet.Variables {
		k := channels.Find(v.Channel)
		if k < 0 {
			return slices.Repeat([]int{unknown}, len(e.rows))
		}
		for t, value := range e.mean(&channels[k], first+k, v.Elements) {
			if digit := digitOf(&v, &channels[k], value); digit == unknown || symbols[t] == unknown {
				symbols[t] = unknown
			} else {
				symbols[t] = symbols[t]*v.Size() + digit
			}
		}
	}
	return symbols
}

// mean returns the mean over a range of a channel's elements in every row.
func (e *excerpt) mean(c *space.Channel, column int, elements []int) []float64 {
	if len(elements) == 0 {
		return e.values(c, column, 0)
	}
	mean := make([]float64, len(e.rows))
	for element := elements[0]; element <= elements[1]; element++ {
		floats.Add(mean, e.values(c, column, element))
	}
	floats.Scale(1/float64(elements[1]-elements[0]+1), mean)
	return mean
}

// digitOf returns which of a variable's values a channel's value is.
func digitOf(v *model.Variable, c *space.Channel, value float64) int {
	switch {
	case math.IsNaN(value):
		return unknown
	case len(c.Labels) > 0:
		return slices.Index(v.Labels, c.Labels[int(value)])
	case c.Discrete():
		value = c.Levels[int(value)]
	}
	if len(v.Edges) == 0 {
		return slices.Index(v.Levels, value)
	}
	return sort.Search(len(v.Edges), func(i int) bool { return v.Edges[i] > value })
}
