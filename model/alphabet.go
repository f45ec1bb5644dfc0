package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Alphabet numbers the joint values of some variables. A symbol's digits are
// the variables' values, the first variable highest. With no variables there is
// one symbol, as for the actions of a system that is only watched.
type Alphabet struct {
	Variables []Variable `json:"variables"`
	// Symbols names each symbol for people to read.
	Symbols []string `json:"symbols"`
}

// Variable is one quantity with a few values: labels, levels or bins.
type Variable struct {
	Channel string `json:"channel"`
	Unit    string `json:"unit,omitempty"`
	// Elements, for a channel with a shape, is the first and the last of the
	// flattened elements whose mean is the variable.
	Elements []int `json:"elements,omitempty"`

	Labels []string `json:"labels,omitempty"`
	// Levels are the values. Beside Edges they are a typical value of each bin.
	Levels []float64 `json:"levels,omitempty"`
	// Edges ascend, and separate the bins. A value on an edge goes up.
	Edges []float64 `json:"edges,omitempty"`
}

// Name returns the channel's name, with the elements if it has a shape.
func (v *Variable) Name() string {
	switch {
	case len(v.Elements) == 0:
		return v.Channel
	case v.Elements[0] == v.Elements[1]:
		return fmt.Sprintf("%s[%d]", v.Channel, v.Elements[0])
	}
	return fmt.Sprintf("mean %s[%d..%d]", v.Channel, v.Elements[0], v.Elements[1])
}

// Size returns the number of values.
func (v *Variable) Size() int {
	if len(v.Edges) > 0 {
		return len(v.Edges) + 1
	}
	return len(v.Labels) + len(v.Levels)
}

// Values returns the values as people read them, such as "up", "-0.4", "<3" and
// "3..4.5", with as many digits as it takes to tell them apart.
func (v *Variable) Values() []string {
	switch {
	case len(v.Labels) > 0:
		return v.Labels
	case len(v.Edges) == 0:
		return numbers(v.Levels, 6)
	}
	edges := numbers(v.Edges, 4)
	values := []string{"<" + edges[0]}
	for i := 1; i < len(edges); i++ {
		values = append(values, edges[i-1]+".."+edges[i])
	}
	return append(values, "≥"+edges[len(edges)-1])
}

func numbers(values []float64, digits int) []string {
	texts := make([]string, len(values))
	for ; ; digits++ {
		for i, value := range values {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
			texts[i] = strconv.FormatFloat(rounded, 'g', -1, 64)
		}
		if digits >= 17 || len(slices.Compact(slices.Sorted(slices.Values(texts)))) == len(texts) {
			return texts
		}
	}
}

// NewAlphabet returns the alphabet of the variables, with its symbols named.
func NewAlphabet(variables ...Variable) Alphabet {
	if len(variables) == 0 {
		return Alphabet{Variables: []Variable{}, Symbols: []string{"none"}}
	}
	symbols := variables[0].Values()
	for _, variable := range variables[1:] {
		values := variable.Values()
		joint := make([]string, 0, len(symbols)*len(values))
		for _, symbol := range symbols {
			for _, value := range values {
				joint = append(joint, symbol+"/"+value)
			}
		}
		symbols = joint
	}
	return Alphabet{Variables: variables, Symbols: symbols}
}

// Size returns the number of symbols.
func (a *Alphabet) Size() int { return len(a.Symbols) }

// Name returns what the symbols are values of, such as "field (T)" or "x/y".
func (a *Alphabet) Name() string {
	names := make([]string, len(a.Variables))
	for i := range a.Variables {
		names[i] = a.Variables[i].Name()
		if unit := a.Variables[i].Unit; unit != "" {
			names[i] += " (" + unit + ")"
		}
	}
	return strings.Join(names, "/")
}

// Digits returns which value each variable has in a symbol.
func (a *Alphabet) Digits(symbol int) []int {
	digits := make([]int, len(a.Variables))
	for i := len(digits) - 1; i >= 0; i-- {
		size := a.Variables[i].Size()
		digits[i], symbol = symbol%size, symbol/size
	}
	return digits
}

// HistoryName returns the usual name of history i: its observations, then its
// actions, each newest first, and then the previous state, as in "1 -1 | 0.8 | S2".
// The states of a machine are M0, M1 and so on.
func (f *File) HistoryName(h *History, i int) string {
	if f.Record.Machine != nil {
		return "M" + strconv.Itoa(i)
	}
	name := make([]byte, 0, 64)
	add := func(position int, text string) {
		switch {
		case position > 0:
			name = append(name, ' ')
		case len(name) > 0:
			name = append(name, " | "...)
		}
		name = append(name, text...)
	}
	for position, x := range h.Observations {
		add(position, f.Observations.Symbols[x])
	}
	for position, a := range h.Actions {
		add(position, f.Actions.Symbols[a])
	}
	if f.Record.Recursive {
		add(0, StateName(h.Previous))
	}
	if len(name) == 0 {
		return "any"
	}
	return string(name)
}
