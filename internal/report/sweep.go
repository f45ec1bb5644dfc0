package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/summary"
	"github.com/perturb/perturb/model"
)

// How much of a sweep is shown.
const (
	mostBars      = 20
	fewBars       = 10 // More come after the trade-off, which shows them at a glance.
	mostTableRows = 1000
	openTableRows = 12 // A longer table is folded.
)

const policyKey = "agent.policy"

// A sweep is the trials of a run, grouped over their seeds.
type sweep struct {
	all    []*summary.Group
	scored []*group // Those that have a score, in the sweep's order.
	ranked []*group // The same, the highest score first.
	// score is the predictive information: held out if any trial has that.
	score summary.Figure
	title string // Of the score's axis.
	exact map[int]exact
}

type group struct {
	*summary.Group
	score summary.Estimate
	trial int // The first complete one.
}

func (r *report) newSweep() *sweep {
	s := &sweep{all: summary.Groups(r.result.Trials), score: summary.Predictive, title: predictiveTitle}
	if slices.ContainsFunc(r.trials, func(t rundir.Trial) bool { return t.Evaluation != nil }) {
		s.score, s.title = summary.HeldOut, heldOutTitle
	}
	for _, g := range s.all {
		if score := g.Estimate(s.score); score.Seeds > 0 {
			first := slices.IndexFunc(g.Trials, func(i int) bool { return r.trials[i].Status == rundir.Complete })
			s.scored = append(s.scored, &group{g, score, g.Trials[first]})
		}
	}
	s.ranked = slices.Clone(s.scored)
	slices.SortStableFunc(s.ranked, func(a, b *group) int { return cmp.Compare(b.score.Mean, a.score.Mean) })
	return s
}

func (r *report) composeSweep(ctx context.Context) {
	s, index, why := r.newSweep(), 0, "This is the trial that has got furthest."
	switch {
	case r.options.Trial != nil:
		index, why = *r.options.Trial, ""
	case len(s.ranked) > 0:
		index, why = s.ranked[0].trial, "This is the first complete trial"+when(len(s.all) > 1, " of the settings that predict most")+"; “orchestrator report --trial” shows another."
	default:
		index = heaviest(len(r.trials), 1, func(i int) float64 { return float64(r.trials[i].Steps) })[0]
	}
	compared, wanted := s.compared(), []int{index}
	for _, g := range compared {
		if g.trial != index {
			wanted = append(wanted, g.trial)
		}
	}
	solved := r.solveSoon(ctx, wanted...)
	t := r.open(index)
	s.exact = solved()
	t.exact = s.exact[index]

	r.Answer = r.sweepAnswer(s)
	r.section("The sweep")
	if len(s.scored) <= fewBars {
		r.comparison(s, compared)
		r.tradeOffs(s)
	} else {
		r.tradeOffs(s)
		r.comparison(s, compared)
	}
	r.sweepLearning(s)
	r.add(block{Table: s.table()})

	r.section(fmt.Sprintf("Trial %d", index))
	r.say(fmt.Sprintf("The sections that follow show the trial with %s.", describe(summary.Settings(r.trials[index].Settings))), why)
	r.say(slices.Concat(r.answer(t), cautions(t))...)
	r.add(block{Facts: facts(t)})
	r.detail(t)
}

// describe names some settings briefly, as in "policy = optimal, λ = 0.01".
func describe(settings []summary.Setting) string {
	var parts []string
	for _, s := range settings {
		switch key, value := strings.ToLower(s.Key), cut(s.Value, 40); key {
		case "agent.lambda":
			parts = append(parts, "λ = "+value)
		case "agent.mu":
			parts = append(parts, "μ = "+value)
		default:
			parts = append(parts, name(strings.TrimPrefix(strings.TrimPrefix(s.Key, "agent."), "environment."))+" = "+value)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "all seeds")
}

// label is like describe, for a figure, where a policy's name speaks for itself.
func label(settings []summary.Setting) string {
	policy, others := split(settings, policyKey)
	if policy == "" {
		return describe(others)
	}
	return policy + when(len(others) > 0, ", %s", describe(others))
}

// split returns the value of one key, and the other settings.
func split(settings []summary.Setting, key string) (value string, others []summary.Setting) {
	for _, s := range settings {
		if strings.EqualFold(s.Key, key) {
			value = s.Value
		} else {
			others = append(others, s)
		}
	}
	return value, others
}

// families gathers the groups that differ only in one key, in order of appearance.
func families(groups []*group, key string) (list [][]*group) {
	positions := map[string]int{}
	for _, g := range groups {
		_, others := split(g.Settings, key)
		id := fmt.Sprintf("%q", others)
		if _, seen := positions[id]; !seen {
			positions[id], list = len(list), append(list, nil)
		}
		list[positions[id]] = append(list[positions[id]], g)
	}
	return list
}

// best returns the at most n families with the highest scores, in their order.
func best(list [][]*group, n int) [][]*group {
	return pick(list, heaviest(len(list), n, func(i int) float64 {
		return slices.MaxFunc(list[i], func(a, b *group) int { return cmp.Compare(a.score.Mean, b.score.Mean) }).score.Mean
	}))
}

func interval(e summary.Estimate) (low, high float64) {
	if math.IsNaN(e.Margin) {
		return e.Mean, e.Mean
	}
	return e.Mean - e.Margin, e.Mean + e.Margin
}

// scoreInterval is the interval over seeds, or a lone trial's own.
func (g *group) scoreInterval() (low, high float64) {
	if e := g.Complete[0].Evaluation; len(g.Complete) == 1 && e != nil {
		return e.Interval[0], e.Interval[1]
	}
	return interval(g.score)
}

func (s *sweep) hasSeeds() bool {
	return slices.ContainsFunc(s.scored, func(g *group) bool { return g.score.Seeds > 1 })
}

func (s *sweep) intervalNote() string {
	if s.hasSeeds() {
		return "Values are means over seeds, and whiskers their 95% intervals."
	}
	return when(s.title == heldOutTitle, "Whiskers are each trial's own 95%% interval.")
}

func (r *report) sweepAnswer(s *sweep) []string {
	if len(s.ranked) == 0 {
		return []string{fmt.Sprintf("None of the %s has a score to compare.", model.Count(len(r.trials), "trial"))}
	}
	top := s.ranked[0]
	low, high := top.scoreInterval()
	amount := bits(top.score.Mean) + when(s.title == heldOutTitle, " on held-out data") +
		when(high > low, " (95%% interval%s %s to %s)", when(top.score.Seeds > 1, " over %d seeds", top.score.Seeds), chart.Fixed(low, 3), chart.Fixed(high, 3))
	if states := top.Estimate(summary.States); states.Seeds > 0 {
		amount += ", with " + statesText(states.Mean) + " state" + when(states.Mean != 1, "s") + when(states.Margin > 0, " on average")
	}
	if len(s.ranked) == 1 {
		return []string{fmt.Sprintf("%s predicts %s.", "The model"+when(len(top.Settings) > 0, " for %s", describe(top.Settings)), amount)}
	}
	second, last := s.ranked[1], s.ranked[len(s.ranked)-1]
	_, reach := second.scoreInterval()
	return []string{
		fmt.Sprintf("Of %s, the one that predicts most is %s: %s.", model.Count(len(s.ranked), "setting"), describe(top.Settings), amount),
		paragraph(fmt.Sprintf("Next is %s, with %s%s.", describe(second.Settings), bits(second.score.Mean), when(high > low && reach >= low, "; the two intervals overlap")),
			when(last != second, "Last is %s, with %s.", describe(last.Settings), bits(last.score.Mean))),
	}
}

func statesText(mean float64) string { return strings.TrimSuffix(chart.Fixed(mean, 1), ".0") }

func (s *sweep) table() *table {
	t := &table{}
	for _, setting := range s.all[0].Settings {
		t.Head = append(t.Head, name(setting.Key))
	}
	t.Head = append(t.Head, "first trial", "complete")
	figures := slices.DeleteFunc([]summary.Figure{summary.States, summary.HeldOut, summary.Predictive, summary.ModelComplexity, summary.PolicyComplexity, summary.Objective},
		func(f summary.Figure) bool {
			return !slices.ContainsFunc(s.all, func(g *summary.Group) bool { return g.Estimate(f).Seeds > 0 })
		})
	for _, f := range figures {
		isComplexity := f.Name == summary.ModelComplexity.Name || f.Name == summary.PolicyComplexity.Name
		t.Head = append(t.Head, f.Name+when(isComplexity, " complexity")+when(f.Name != summary.States.Name, " (bits)"))
	}
	t.Numbers = 2 + len(figures)
	for _, g := range s.all[:min(len(s.all), mostTableRows)] {
		var row []string
		for _, setting := range g.Settings {
			row = append(row, name(setting.Value))
		}
		row = append(row, strconv.Itoa(g.Trials[0]), fmt.Sprintf("%d of %d", len(g.Complete), len(g.Trials)))
		for _, f := range figures {
			f.Decimals = min(f.Decimals, 3)
			row = append(row, strings.Replace(f.Format(g.Estimate(f)), "± ", "±\u00a0", 1))
		}
		t.Rows = append(t.Rows, row)
	}
	if len(s.all) > mostTableRows {
		t.Folded = fmt.Sprintf("The first %d of %s as a table; %s has all", mostTableRows, model.Count(len(s.all), "setting"), rundir.ResultFile)
	} else if len(s.all) > openTableRows {
		t.Folded = fmt.Sprintf("All %s as a table", model.Count(len(s.all), "setting"))
	}
	return t
}
