package model

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// How much a description shows.
const (
	shownRows   = 16 // Lines of the table of states.
	shownValues = 4  // Entries of a list.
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
		d.policy("Policy", &f.Solution)
	}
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
	states := Count(len(d.States), "state")
	if n := len(d.Transient); n > 0 && d.hasMachine() {
		states += fmt.Sprintf(" (and %d transient)", n)
	}
	if d.Data == nil {
		d.say("Model: %s, solved from the world's equations.", states)
	} else {
		d.say("Model: %s, from %s.", states, Count(int(d.Data.Steps), "step"))
	}
	chosen := ""
	if d.Data != nil && slices.Contains(d.Auto, "past_observations") && slices.Contains(d.Auto, "recursive") {
		chosen = ", as the data suggest"
	}
	d.say("Memory%s: %s.", chosen, d.Memory())
}

// examples names the histories that weigh most among those that mostly lead to a
// state or an action. It returns nothing if their names are too long to read.
func examples(s *Solution, given func(*History) float64) string {
	const room = 40
	weights, prefix := make([]float64, len(s.Histories)), ""
	members := 0
	for v := range s.Histories {
		if h := &s.Histories[v]; h.Probability > 1e-6 && given(h) >= 0.5 {
			weights[v] = h.Probability * given(h)
			members++
		}
	}
	if members == 0 {
		for v := range s.Histories {
			weights[v] = s.Histories[v].Probability * given(&s.Histories[v])
		}
		prefix, members = "at times ", 1
	}
	var names []string
	for _, v := range largest(weights, 0) {
		name := "[" + Harmless(s.Histories[v].Name) + "]"
		if len(names) == members || utf8.RuneCountInString(strings.Join(names, " ")+name) > room+16*max(1-len(names), 0) {
			break
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	return prefix + some(names, members, " ")
}

func (d describer) policy(title string, s *Solution) {
	title, name := "\n"+title+" ("+label(s.Settings.Policy)+")", label(d.Actions.Name())
	taken := largest(s.ActionProbabilities, rare)
	if s.ActionProbabilities[taken[0]] > 1-rare {
		d.say("%s: holds %s at %s.", title, name, label(d.Actions.Symbols[taken[0]]))
		return
	}
	slices.Sort(taken)
	blind, by := s.Figures.PolicyComplexity < max(0.005, d.chance(s)), "the history"
	if d.isMachine(s) {
		by = "the state"
	}
	if blind && s.Settings.Policy == Recorded {
		d.say("%s: %s shows no clear dependence on %s.", title, name, by)
	} else if blind {
		d.say("%s: draws %s at random, whatever %s.", title, name, by)
	} else {
		d.say("%s: sets %s by %s.", title, name, by)
	}
	for _, a := range taken {
		after := ""
		if !blind {
			after = examples(s, func(h *History) float64 { return h.Policy[a] })
		}
		if after != "" {
			after = "after " + after
		}
		d.say("  %s\t%s of steps\t%s", label(d.Actions.Symbols[a]), Percent(s.ActionProbabilities[a]), strings.Replace(after, "after at times", "at times after", 1))
	}
	var unused []string
	for a, p := range s.ActionProbabilities {
		if p < rare {
			unused = append(unused, label(d.Actions.Symbols[a]))
		}
	}
	if others := d.Actions.Size() - len(taken) - len(unused); others > 0 {
		d.say("  and %s", Count(others, "rarer action"))
	}
	if len(unused) > 0 {
		d.say("  hardly ever %s", some(unused[:min(len(unused), shownValues)], len(unused), ", "))
	}
}

// chance returns the policy complexity that recorded actions may show although
// they were drawn blindly: three deviations above the mean of its χ² law.
func (d describer) chance(s *Solution) float64 {
	if s != &d.Solution || d.Source != Fitted || d.Data == nil {
		return 0
	}
	seen := 0
	for v := range s.Histories {
		if s.Histories[v].Counts != nil {
			seen++
		}
	}
	freedom := float64(max(seen-1, 0) * (d.Actions.Size() - 1))
	return (freedom + 3*math.Sqrt(2*freedom)) / (2 * math.Ln2 * float64(max(d.Data.Steps, 1)))
}

func (d describer) figures() {
	f, future := d.Figures, "the next observation"
	if d.Future > 1 {
		future = fmt.Sprintf("the next %d observations", d.Future)
	}
	title := "Exact figures"
	if d.Data != nil {
		title = "The model's own figures, from the data it was made of"
	}
	d.say("\n%s\n  predictive information\t%s\tabout %s", title, bits(f.PredictiveInformation), future)
	d.say("  model complexity\t%s\tthat the state keeps of the history, priced at lambda = %g", bits(f.ModelComplexity), d.Settings.Lambda)
	if d.acts() {
		d.say("  policy complexity\t%s\tthat the action takes from the history, priced at mu = %g", bits(f.PolicyComplexity), d.Settings.Mu)
	}
	d.say("  objective\t%s\tthe information less the prices", bits(f.Objective))
	d.say("  statistical complexity\t%s\tthe entropy of the state", bits(f.StatisticalComplexity))
	d.say("  entropy rate\t%s\tof each observation, left unpredicted", bits(f.EntropyRate))
}

func (d describer) cautions() {
	if !d.Converged {
		d.say("\nThe search did not converge. The figures are those of the model above, but a better one may exist.")
	}
	const fewestOffered = 8
	if n := len(d.States); n >= fewestOffered && n == d.Settings.MaxStates && n < len(d.Histories) && d.Source == Solved {
		d.say("\nThe model uses all the %d states it was allowed. With a higher agent.states it may predict more.", n)
	}
	if d.Source != Fitted {
		d.loopCautions(&d.Solution)
	}
	if d.Source == Learned {
		d.unknown(d.Unknown(), 0.02)
	}
}

// loopCautions says why the figures of a closed loop may not be met with.
func (d describer) loopCautions(s *Solution) {
	const slowMixing = 100
	steers := d.acts() && s.Settings.Policy != "random" && s.Settings.Policy != "constant"
	switch {
	case s.EpisodeLength > 0 && 2*s.MixingTime > s.EpisodeLength:
		d.say("\nThe system is slow to forget its start, so these figures are for episodes of about %s.", Count(s.EpisodeLength, "step"))
	case s.MixingTime > slowMixing && d.Data == nil:
		d.say("\nThe system takes about %s to forget its start; shorter episodes may not show these figures.", Count(s.MixingTime, "step"))
	}
	if mu := s.Settings.PlanningMu; mu > 0 {
		d.say("\nThe best policy in the long run would dwell on a few readings for most of these episodes, so this one was chosen at mu = %g.", mu)
	}
	if d.Data != nil && d.Data.ShortenedDelays && steers {
		d.say("\nThe delays in the memory were too long to plan through exactly, so the policy and its figures are approximate.")
	}
}

// unknown mentions the pairs with too little data, if the policy spends at
// least the given share of its steps on them.
func (d describer) unknown(pairs []Pair, least float64) {
	share := 0.0
	var names []string
	for _, p := range pairs {
		share += d.Use(p)
		if len(names) < 2 && utf8.RuneCountInString(d.Histories[p.History].Name) <= shownLetters {
			name := "[" + label(d.Histories[p.History].Name) + "]"
			if d.acts() {
				name = label(d.Actions.Symbols[p.Action]) + " after " + name
			}
			names = append(names, name)
		}
	}
	if len(pairs) == 0 || share < least {
		return
	}
	d.say("\nThe data cannot speak for %s of history and action, which the policy meets in %s of its steps.", Count(len(pairs), "pair"), Percent(share))
	if len(names) > 0 {
		d.say("  %s", some(names, len(pairs), ", "))
	}
}

func (d describer) proposal() {
	p := d.Proposal
	d.policy("Proposal for the next experiment", &p.Solution)
	d.say("It should give %s of predictive information with %s. That is a forecast: no data were taken under it.",
		bits(p.Figures.PredictiveInformation), Count(len(p.States), "state"))
	if p.Figures.PredictiveInformation < d.Figures.PredictiveInformation-0.001 {
		d.say("It is less than the recorded policy gave, so the data show no reason to change that.")
	}
	if !p.Converged {
		d.say("The search for it did not converge.")
	}
	d.loopCautions(&p.Solution)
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
