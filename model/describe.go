package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// How much a description shows.
const (
	shownRows    = 12 // Lines of a table of states.
	shownRules   = 6  // Actions of a policy.
	shownValues  = 4  // Entries of a distribution or a list.
	shownLetters = 48 // Of a label.
)

// Describe returns the model in plain text for a terminal: its memory, states,
// policy and figures, and the proposal. It is at most about 50 lines, however
// large the model, and holds no control character but the line feed.
func (f *File) Describe() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	d := describer{f, func(format string, args ...any) { fmt.Fprintf(table, format+"\n", args...) }}
	d.heading()
	d.states()
	if f.acts() {
		d.say("")
		d.policy("Policy ("+label(f.Settings.Policy)+")", &f.Solution)
	}
	d.say("")
	d.figures()
	d.cautions()
	if f.Proposal != nil {
		d.proposal()
	}
	table.Flush()
	return trailingSpace.ReplaceAllString(text.String(), "")
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

type describer struct {
	*File
	say func(format string, args ...any)
}

func (f *File) acts() bool { return f.Actions.Size() > 1 }

func (d describer) heading() {
	states := count(len(d.States), "state")
	if n := len(d.Transient); n > 0 {
		states += fmt.Sprintf(" (and %d transient)", n)
	}
	switch {
	case d.Data == nil:
		d.say("Model: %s, solved from the world's equations.", states)
	default:
		d.say("Model: %s, from %s.", states, count(int(d.Data.Steps), "step"))
	}
	chosen := ""
	if d.Data != nil && slices.ContainsFunc(d.Auto, func(key string) bool { return key == "past_observations" || key == "past_actions" }) {
		chosen = " (chosen from the data)"
	}
	d.say("Memory%s: %s.", chosen, d.Memory())
}

// Memory says in words what a history holds, as in "the last 4 values of spin".
func (f *File) Memory() string {
	if f.Record.Machine != nil {
		return "the state of an inferred machine, updated at each step"
	}
	var parts []string
	add := func(lags []int, alphabet *Alphabet) {
		switch name, n := label(alphabet.Name()), len(lags); {
		case n == 0:
		case lags[n-1] == 1:
			parts = append(parts, "the last value of "+name)
		case lags[n-1] == n:
			parts = append(parts, fmt.Sprintf("the last %d values of %s", n, name))
		default:
			parts = append(parts, fmt.Sprintf("%s %s steps back", name, strings.ReplaceAll(strings.Trim(fmt.Sprint(lags), "[]"), " ", ", ")))
		}
	}
	add(f.Record.ObservationLags, &f.Observations)
	add(f.Record.ActionLags, &f.Actions)
	if f.Record.Recursive {
		parts = append(parts, "the previous state")
	}
	return cmp.Or(strings.Join(parts, " and "), "none")
}

func (d describer) states() {
	action := ""
	if d.acts() {
		action = "takes " + label(d.Actions.Name()) + "\t"
	}
	d.say("\n  state\tshare\t%spredicts %s\t%s", action, label(d.Observations.Name()), d.originHeading())
	origins := d.origins()
	rows := 0
	for s, state := range d.States {
		if rows >= shownRows {
			d.say("  and %s in the model file", count(len(d.States)-s, "more state"))
			break
		}
		name, share, origin := label(state.Name), percent(state.Probability), origins[s]
		for _, a := range largest(state.Actions, 0.02) {
			if d.acts() {
				action = fmt.Sprintf("%s (%s)\t", label(d.Actions.Symbols[a]), percent(state.Actions[a]))
			}
			d.say("  %s\t%s\t%s%s\t%s", name, share, action, outcomes(state.Next[a], d.Observations.Symbols), origin)
			name, share, origin = "", "", ""
			rows++
		}
	}
}

// hasMachine reports whether states are better known by where they lead than by
// the histories they stand for.
func (f *File) hasMachine() bool { return f.Record.Machine != nil || f.Record.Recursive }

func (d describer) originHeading() string {
	if d.hasMachine() {
		return "then moves to"
	}
	if len(d.Histories) == 1 {
		return ""
	}
	return "mostly after (newest first)"
}

// origins says for each state what tells it from the others.
func (d describer) origins() []string {
	texts := make([]string, len(d.States))
	for s := range min(len(texts), shownRows) {
		switch {
		case d.hasMachine():
			texts[s] = d.moves(s)
		case len(d.Histories) > 1:
			texts[s] = d.examples(&d.Solution, func(h *History) float64 { return h.Model[s] })
		}
	}
	return texts
}

// moves lists where each observation leads from a state.
func (d describer) moves(s int) string {
	var moves []string
	for _, t := range d.Transitions {
		if t.From == s && t.Probability*d.States[s].Actions[t.Action] >= 0.01 {
			moves = append(moves, label(d.State(t.To).Name)+" on "+label(d.Observations.Symbols[t.Observation]))
		}
	}
	slices.Sort(moves)
	moves = slices.Compact(moves)
	return some(moves[:min(len(moves), shownValues)], len(moves), ", ")
}

// examples names the histories that contribute most to a state or an action.
func (d describer) examples(s *Solution, given func(*History) float64) string {
	const shown, room = 3, 44
	weights := make([]float64, len(s.Histories))
	total, members := 0.0, 0
	for v := range s.Histories {
		h := &s.Histories[v]
		weights[v] = h.Probability * given(h)
		total += weights[v]
		if h.Probability > 1e-6 && given(h) >= 0.5 {
			members++
		}
	}
	var names []string
	for _, v := range largest(weights, total/100) {
		name := "[" + label(s.Histories[v].Name) + "]"
		if len(names) > 0 && (len(names) >= min(shown, members) || len(strings.Join(names, " "))+len(name) > room) {
			break
		}
		names = append(names, name)
	}
	return some(names, members, " ")
}

func (d describer) policy(title string, s *Solution) {
	name := label(d.Actions.Name())
	blind := s.Figures.PolicyComplexity < 0.005
	switch taken := largest(s.ActionProbabilities, rare); {
	case s.ActionProbabilities[taken[0]] > 1-rare:
		d.say("%s: holds %s at %s.", title, name, label(d.Actions.Symbols[taken[0]]))
		return
	case blind:
		d.say("%s: draws %s whatever the history: %s.", title, name, outcomes(s.ActionProbabilities, d.Actions.Symbols))
		return
	}
	d.say("%s: sets %s by the history.", title, name)
	rules, unused := 0, []string{}
	for a, p := range s.ActionProbabilities {
		switch {
		case p < rare:
			unused = append(unused, label(d.Actions.Symbols[a]))
		case rules < shownRules && (len(s.ActionProbabilities) <= shownRules || slices.Contains(largest(s.ActionProbabilities, rare), a)):
			rules++
			d.say("  %s\t%s of steps,\tmostly after %s", label(d.Actions.Symbols[a]), percent(p), d.examples(s, func(h *History) float64 { return h.Policy[a] }))
		}
	}
	if len(unused) > 0 {
		d.say("  hardly ever %s", some(unused[:min(len(unused), shownValues)], len(unused), ", "))
	}
}

func (d describer) figures() {
	f, future := d.Figures, "the next observation"
	if d.Future > 1 {
		future = fmt.Sprintf("the next %d observations", d.Future)
	}
	d.say("  predictive information\t%s\tabout %s", bits(f.PredictiveInformation), future)
	d.say("  model complexity\t%s\tpriced at lambda = %g", bits(f.ModelComplexity), d.Settings.Lambda)
	if d.acts() {
		d.say("  policy complexity\t%s\tpriced at mu = %g", bits(f.PolicyComplexity), d.Settings.Mu)
	}
	d.say("  objective\t%s", bits(f.Objective))
	d.say("  statistical complexity\t%s", bits(f.StatisticalComplexity))
	d.say("  entropy rate\t%s", bits(f.EntropyRate))
}

func (d describer) cautions() {
	const slowMixing = 100
	if !d.Converged {
		d.say("\nThe search did not converge. The figures are those of the model above, but a better one may exist.")
	}
	if n := len(d.States); n >= 8 && n == d.Settings.MaxStates && n < len(d.Histories) && d.Source == Solved {
		d.say("\nThe model uses all the %d states it was allowed. With a higher agent.states it may predict more.", n)
	}
	if d.MixingTime > slowMixing {
		d.say("\nUnder this policy the system takes about %d steps to forget its start; shorter episodes will not show these figures.", d.MixingTime)
	}
	if d.Source == Learned {
		d.unknown(d.Unknown(), 0.01)
	}
}

// unknown mentions the pairs with too little data, if the policy spends at
// least the given share of its steps on them.
func (d describer) unknown(pairs []Pair, least float64) {
	share := 0.0
	var names []string
	for _, p := range pairs {
		share += d.use(p)
		if len(names) < 2 {
			name := "[" + label(d.Histories[p.History].Name) + "]"
			if d.acts() {
				name = label(d.Actions.Symbols[p.Action]) + " after " + name
			}
			names = append(names, name)
		}
	}
	if len(pairs) > 0 && share >= least {
		d.say("\nThe data cannot speak for %s of history and action (%s of the steps under that policy):\n  %s",
			count(len(pairs), "pair"), percent(share), some(names, len(pairs), ", "))
	}
}

func (d describer) proposal() {
	p := d.Proposal
	d.say("")
	d.policy("Proposal for the next experiment ("+label(p.Settings.Policy)+")", &p.Solution)
	d.say("It should give %s of predictive information with %s. That is a forecast: no data were taken under it.",
		bits(p.Figures.PredictiveInformation), count(len(p.States), "state"))
	if !p.Converged {
		d.say("The search for it did not converge.")
	}
	d.unknown(p.Unknown, 0)
}

// largest returns the positions of the few largest values that reach least, and
// always of one, largest first.
func largest(values []float64, least float64) []int {
	var top []int
	for i, value := range values {
		at := slices.IndexFunc(top, func(j int) bool { return values[j] < value })
		if at < 0 {
			at = len(top)
		}
		if at < shownValues {
			top = slices.Insert(top, at, i)[:min(len(top)+1, shownValues)]
		}
	}
	for len(top) > 1 && values[top[len(top)-1]] < least {
		top = top[:len(top)-1]
	}
	return top
}

// outcomes lists a short distribution whole, and the head of a long one.
func outcomes(p []float64, names []string) string {
	shown := largest(p, 0.02)
	if len(p) <= shownValues {
		shown = largest(p, 0)
		slices.Sort(shown)
	} else if len(names[shown[0]]) > 12 {
		shown = shown[:1]
	}
	texts := make([]string, len(shown))
	for i, x := range shown {
		texts[i] = fmt.Sprintf("P(%s) = %.3f", label(names[x]), p[x])
	}
	if len(shown) < len(p) {
		texts = append(texts, "...")
	}
	return strings.Join(texts, ", ")
}

// some joins the names shown, and says how many of all are not.
func some(names []string, all int, separator string) string {
	text := strings.Join(names, separator)
	if all > len(names) {
		text += fmt.Sprintf(" and %d more", all-len(names))
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func percent(p float64) string {
	if p < 0.0995 && p > 0 {
		return fmt.Sprintf("%.1f%%", 100*p)
	}
	return fmt.Sprintf("%.0f%%", 100*p)
}

func bits(value float64) string {
	return strings.Replace(fmt.Sprintf("%.3f bits", value), "-0.000", "0.000", 1)
}

// label makes a user's text harmless and short.
func label(text string) string {
	if letters := []rune(text); len(letters) > shownLetters {
		text = string(letters[:shownLetters-3]) + "..."
	}
	return harmless(text)
}

// harmless spells out the characters that would steer a terminal.
func harmless(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
