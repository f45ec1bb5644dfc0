package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/model"
)

// How much of a model is shown.
const (
	mostStates      = 40
	labelledArrows  = 16   // More than these go without labels.
	linesOnArrow    = 3    // Of one label.
	linesOnArrows   = 24   // Of all labels, if they are to name the actions.
	arrowsPerState  = 4    // In a diagram without labels.
	leastArrow      = 0.01 // The share of a state's steps that earns an arrow.
	mostTransitions = 300
)

func (r *report) states(f *model.File) {
	r.section("The model")
	figures := f.Figures
	r.say(fmt.Sprintf("The states have an entropy (statistical complexity) of %s and keep %s of the history, at a price of λ = %s for each bit.",
		bits(figures.StatisticalComplexity), bits(figures.ModelComplexity), chart.Rounded(f.Settings.Lambda, 6)),
		fmt.Sprintf("Given the state%s, the next observation is still uncertain by %s.", when(f.Actions.Size() > 1, " and the action"), bits(figures.EntropyRate)),
		when(len(f.Transient) > 0, "The model also has %s, which it passes through while it finds its place; they are not drawn.", model.Count(len(f.Transient), "transient state")))
	shown := shownStates(&f.Solution)
	r.diagram(f, shown)
	r.predictions(f, shown)
	r.transitions(f)
}

func shownStates(s *model.Solution) []int {
	return heaviest(len(s.States), mostStates, func(i int) float64 { return s.States[i].Probability })
}

func statesNote(s *model.Solution) string {
	return when(len(s.States) > mostStates, "Only the %d likeliest of %s are shown.", mostStates, model.Count(len(s.States), "state"))
}

// share returns the probability of a transition given only its state.
func share(f *model.File, t model.Transition) float64 {
	return f.State(t.From).Actions[t.Action] * t.Probability
}

// A passage is all the transitions from one state to another.
type passage struct {
	from, to      int // Among the states shown.
	share         float64
	byObservation []float64
	usual         []model.Transition
}

// passages returns those that are worth an arrow, by state and falling share.
func passages(f *model.File, shown []int) (list []*passage) {
	known := map[[2]int]*passage{}
	for _, t := range f.Transitions {
		from, hasFrom := slices.BinarySearch(shown, t.From)
		to, hasTo := slices.BinarySearch(shown, t.To)
		if !hasFrom || !hasTo {
			continue
		}
		p := known[[2]int{from, to}]
		if p == nil {
			p = &passage{from: from, to: to, byObservation: make([]float64, f.Observations.Size())}
			known[[2]int{from, to}], list = p, append(list, p)
		}
		p.share += share(f, t)
		if p.byObservation[t.Observation] += share(f, t); share(f, t) >= leastArrow/2 {
			p.usual = append(p.usual, t)
		}
	}
	slices.SortStableFunc(list, func(a, b *passage) int { return cmp.Or(a.from-b.from, cmp.Compare(b.share, a.share)) })
	var kept []*passage
	for i, p := range list {
		// A state always keeps its likeliest way out, however slowly it is left.
		firstWayOut := p.share > 0 && p.from != p.to && (i == 0 || list[i-1].from != p.from || list[i-1].to == p.from && (i == 1 || list[i-2].from != p.from))
		crowded := len(list) > 3*labelledArrows && i >= arrowsPerState && list[i-arrowsPerState].from == p.from
		if firstWayOut || p.share >= leastArrow && !crowded {
			kept = append(kept, p)
		}
	}
	return kept
}

// label lists what takes the model along a passage.
func (p *passage) label(f *model.File, withActions bool) (lines []string) {
	if withActions && len(p.usual) > 0 {
		for _, t := range p.usual {
			lines = append(lines, fmt.Sprintf("%s → %s: %s", f.Actions.Symbols[t.Action], f.Observations.Symbols[t.Observation], chance(t.Probability)))
		}
		return lines
	}
	highest := slices.Max(p.byObservation)
	for _, x := range heaviest(len(p.byObservation), linesOnArrow, func(x int) float64 { return p.byObservation[x] }) {
		if p.byObservation[x] >= min(leastArrow/2, highest) {
			lines = append(lines, f.Observations.Symbols[x]+": "+chance(p.byObservation[x]))
		}
	}
	return lines
}

// chance writes a probability so that a small one does not read as none.
func chance(p float64) string {
	if p < 0.005 {
		return chart.Rounded(p, 1)
	}
	return twoDecimals(p)
}

func (r *report) diagram(f *model.File, shown []int) {
	list, graph := passages(f, shown), &chart.Graph{}
	coloured, labelled := f.Observations.Size() <= chart.Colours, len(list) <= labelledArrows
	if coloured && len(list) > 0 {
		graph.Title, graph.Colours = "observed "+f.Observations.Name(), f.Observations.Symbols
	}
	likeliest := slices.MaxFunc(f.States, func(a, b model.State) int { return cmp.Compare(a.Probability, b.Probability) })
	for _, state := range pick(f.States, shown) {
		graph.Nodes = append(graph.Nodes, chart.Node{Name: state.Name, Note: model.Percent(state.Probability), Weight: state.Probability / max(likeliest.Probability, 1e-9)})
	}
	lines, withActions := 0, f.Actions.Size() > 1
	for _, p := range list {
		lines += len(p.usual)
		withActions = withActions && len(p.usual) <= linesOnArrow && lines <= linesOnArrows
	}
	for _, p := range list {
		edge := chart.Edge{From: p.from, To: p.to, Weight: min(p.share, 1), Colour: chart.Grey}
		if most := slices.Max(p.byObservation); coloured && most >= 0.9*p.share {
			edge.Colour = slices.Index(p.byObservation, most)
		}
		if labelled {
			edge.Label = p.label(f, withActions)
		}
		graph.Edges = append(graph.Edges, edge)
	}
	observation := name(f.Observations.Name())
	r.figure(statesFigure, graph, "The state diagram",
		"A circle is a state, with its share of the steps. The thicker an arrow, the likelier it is to be the state's next step.",
		when(labelled && withActions, "A label reads “%s → %s: probability”, given the state and that action.", name(f.Actions.Name()), observation),
		when(labelled && !withActions, "A label reads “%s: probability”, given the state.", observation),
		when(coloured, "An arrow has the colour of its observation, and is grey if several lead along it."),
		"Rare steps are left out.", statesNote(&f.Solution))
}

func (r *report) transitions(f *model.File) {
	all := slices.DeleteFunc(slices.Clone(f.Transitions), func(t model.Transition) bool { return t.From >= len(f.States) || share(f, t) < 1e-6 })
	if len(all) == 0 {
		return
	}
	list := &table{Folded: "The transitions as a table", Head: []string{"from", name(f.Actions.Name()), name(f.Observations.Name()), "to", "probability"}, Numbers: 1}
	if len(all) > mostTransitions {
		list.Folded = fmt.Sprintf("The %d most frequent of %s as a table", mostTransitions, model.Count(len(all), "transition"))
	}
	for _, t := range pick(all, heaviest(len(all), mostTransitions, func(i int) float64 { return f.States[all[i].From].Probability * share(f, all[i]) })) {
		list.Rows = append(list.Rows, []string{
			name(f.State(t.From).Name), name(f.Actions.Symbols[t.Action]), name(f.Observations.Symbols[t.Observation]), name(f.State(t.To).Name), chart.Rounded(t.Probability, 3),
		})
	}
	if f.Actions.Size() == 1 {
		list.dropColumn(1)
	}
	r.add(block{Table: list})
}
