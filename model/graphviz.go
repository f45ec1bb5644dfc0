package model

import (
	"fmt"
	"strings"
)

// drawnTransient is the most transient states that a diagram has room for.
const drawnTransient = 8

// Graphviz returns the state diagram in the DOT language. An arrow is labelled
// "action → observation: probability", and transient states are dashed, or left
// out if they are many. So are steps that a state takes less than once in a thousand.
func (f *File) Graphviz() []byte {
	key := "Arrows: " + f.Observations.Name() + ": probability"
	if f.acts() {
		key = "Arrows: " + f.Actions.Name() + " → " + f.Observations.Name() + ": probability"
	}
	out := fmt.Appendf(nil, "digraph model {\n  rankdir=LR;\n  label=%s;\n  node [shape=circle];\n", quote(key))
	drawn := f.AllStates()
	if len(f.Transient) > drawnTransient {
		drawn = len(f.States)
	}
	for s := range drawn {
		if state := f.State(s); s < len(f.States) {
			out = fmt.Appendf(out, "  s%d [label=%s];\n", s, quote(state.Name, Percent(state.Probability)))
		} else {
			out = fmt.Appendf(out, "  s%d [label=%s, style=dashed];\n", s, quote(state.Name))
		}
	}
	var arrows [][2]int
	labels := map[[2]int][]string{}
	for _, t := range f.Transitions {
		if max(t.From, t.To) >= drawn || t.Probability*f.State(t.From).Actions[t.Action] < rare {
			continue
		}
		label := fmt.Sprintf("%s: %.3g", f.Observations.Symbols[t.Observation], t.Probability)
		if f.acts() {
			label = f.Actions.Symbols[t.Action] + " → " + label
		}
		arrow := [2]int{t.From, t.To}
		if labels[arrow] == nil {
			arrows = append(arrows, arrow)
		}
		labels[arrow] = append(labels[arrow], label)
	}
	for _, arrow := range arrows {
		style := ""
		if arrow[0] >= len(f.States) {
			style = ", style=dashed"
		}
		out = fmt.Appendf(out, "  s%d -> s%d [label=%s%s];\n", arrow[0], arrow[1], quote(labels[arrow]...), style)
	}
	return append(out, "}\n"...)
}

// dotEscapes also covers &, because Graphviz reads entities in plain labels.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

// quote returns lines of text as one DOT string.
func quote(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = dotEscapes.Replace(Harmless(line))
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}
