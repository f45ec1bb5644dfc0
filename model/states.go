package model

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// states writes the table of what each state predicts under the actions it takes.
func (d describer) states() {
	title, headings, predict := d.predictions()
	var rows, origins []string
	shown, explained := 0, true
	for ; shown < len(d.States) && len(rows) < shownRows; shown++ {
		state := &d.States[shown]
		lead, origin := label(state.Name)+"\t"+Percent(state.Probability), d.origin(shown)
		explained = explained && origin != ""
		for _, line := range d.underActions(state, predict) {
			rows, origins = append(rows, lead+"\t"+line), append(origins, origin)
			lead, origin = "\t", ""
		}
	}
	if d.acts() {
		headings = label(d.Actions.Name()) + "\t" + headings
	}
	switch {
	case !explained:
		clear(origins)
	case d.hasMachine():
		headings += "\tthen moves to"
	case len(d.Record.ObservationLags) > 0 && len(d.Record.ActionLags) > 0:
		headings += "\tafter [observations | actions], newest first"
	default:
		headings += "\tafter (newest first)"
	}
	d.say("\n%s\n  state\tshare\t%s", title, headings)
	for i, row := range rows {
		d.say("  %s\t%s", row, origins[i])
	}
	if shown < len(d.States) {
		d.say("  and %s in the model file", Count(len(d.States)-shown, "more state"))
	}
}

// underActions returns a line for each action that a state often takes, or one
// for all if they make no difference.
func (d describer) underActions(state *State, predict func([]float64) string) []string {
	const often, alike = 0.02, 0.005
	first := predict(state.Next[0])
	if !d.acts() {
		return []string{first}
	}
	taken := largest(state.Actions, often)
	if len(taken) > 1 && !slices.ContainsFunc(state.Next, func(p []float64) bool { return !floats.EqualApprox(p, state.Next[0], alike) }) {
		return []string{"any\t" + first}
	}
	slices.Sort(taken)
	lines := make([]string, len(taken))
	for i, a := range taken {
		lines[i] = fmt.Sprintf("%s (%s)\t%s", label(d.Actions.Symbols[a]), Percent(state.Actions[a]), predict(state.Next[a]))
	}
	return lines
}

// predictions chooses how a prediction is shown: whole if it is short, by its
// means if it is of binned numbers, and otherwise by its likeliest symbols.
func (d describer) predictions() (title, headings string, predict func([]float64) string) {
	const wholeSymbols = 6
	alphabet := &d.Observations
	name := label(alphabet.channels())
	if len(alphabet.Variables) == 1 {
		name = label(alphabet.Name())
	}
	columns := func(n int, cell func(i int) string) string {
		cells := make([]string, n)
		for i := range cells {
			cells[i] = cell(i)
		}
		return strings.Join(cells, "\t")
	}
	switch n, variables := alphabet.Size(), alphabet.Variables; {
	case n <= wholeSymbols:
		return "What each state predicts of the next " + name + ":",
			columns(n, func(x int) string { return "P(" + label(alphabet.Symbols[x]) + ")" }),
			func(p []float64) string { return columns(n, func(x int) string { return fmt.Sprintf("%.3f", p[x]) }) }
	case !slices.ContainsFunc(variables, func(v Variable) bool { return len(v.Edges) == 0 || len(v.Levels) == 0 }):
		return "The mean that each state expects of the next " + name + ":",
			columns(len(variables), func(i int) string { return label(variables[i].Name()) }),
			func(p []float64) string {
				return columns(len(variables), func(i int) string { return fmt.Sprintf("%.4g", alphabet.mean(i, p)) })
			}
	}
	return "What each state predicts of the next " + name + ":", "likeliest values", func(p []float64) string {
		var texts []string
		for _, x := range largest(p, 0.05) {
			if len(strings.Join(texts, ", ")) < shownLetters/2 {
				texts = append(texts, label(alphabet.Symbols[x])+" ("+Percent(p[x])+")")
			}
		}
		return strings.Join(texts, ", ")
	}
}

// mean returns the mean level of a variable under a distribution of symbols.
func (a *Alphabet) mean(variable int, p []float64) (mean float64) {
	for x := range p {
		mean += p[x] * a.Variables[variable].Levels[a.Digits(x)[variable]]
	}
	return mean
}

// hasMachine reports whether states are better known by where they lead than by
// the histories they stand for.
func (f *File) hasMachine() bool { return f.Record.Recursive || f.isMachine(&f.Solution) }

// isMachine reports whether a solution's states are those of the record's machine.
func (f *File) isMachine(s *Solution) bool {
	return f.Record.Machine != nil && s.AllStates() == len(s.Histories)
}

// origin says what tells a state from the others.
func (d describer) origin(s int) string {
	switch {
	case d.AllStates() == 1:
		return ""
	case d.hasMachine():
		return d.moves(s)
	}
	return examples(&d.Solution, func(h *History) float64 { return h.Model[s] })
}

// moves lists where each observation leads from a state, and names the action
// too if that makes a difference.
func (d describer) moves(s int) string {
	usual := slices.DeleteFunc(slices.Clone(d.Transitions), func(t Transition) bool {
		return t.From != s || t.Probability*d.States[s].Actions[t.Action] < 0.01
	})
	var moves []string
	for _, t := range usual {
		move := label(d.State(t.To).Name) + " on " + label(d.Observations.Symbols[t.Observation])
		if slices.ContainsFunc(usual, func(u Transition) bool { return u.Observation == t.Observation && u.To != t.To && u.Action != t.Action }) {
			move += " after " + label(d.Actions.Symbols[t.Action])
		}
		if !slices.Contains(moves, move) {
			moves = append(moves, move)
		}
	}
	return some(moves[:min(len(moves), shownValues)], len(moves), ", ")
}
