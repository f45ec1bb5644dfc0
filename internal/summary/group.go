package summary

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
)

// Setting is a swept key and its value in one trial, as the user would write it.
type Setting struct{ Key, Value string }

// Settings returns a trial's swept values, in the sweep's order.
func Settings(object json.RawMessage) []Setting {
	var list []Setting
	section, _ := settings.Parse("", object) // What does not parse has no entries.
	for key, value := range section.Entries() {
		var text string
		if value.Decode(&text) != nil {
			encoded, _ := value.MarshalJSON() // It came from JSON.
			text = string(encoded)
		}
		list = append(list, Setting{key, text})
	}
	return list
}

// Group is the trials of a sweep that differ only in their seed.
type Group struct {
	Settings []Setting // Without the seed.
	Trials   []int
	Complete []*rundir.Outcome
}

// Groups returns a sweep's groups, in order of their first trials.
func Groups(trials []rundir.Outcome) []*Group {
	var groups []*Group
	byKey := map[string]*Group{}
	for i := range trials {
		shared := slices.DeleteFunc(Settings(trials[i].Settings), func(s Setting) bool { return strings.EqualFold(s.Key, "seed") })
		key := fmt.Sprintf("%q", shared)
		if byKey[key] == nil {
			byKey[key] = &Group{Settings: shared}
			groups = append(groups, byKey[key])
		}
		group := byKey[key]
		if group.Trials = append(group.Trials, i); trials[i].Status == rundir.Complete {
			group.Complete = append(group.Complete, &trials[i])
		}
	}
	return groups
}

// Estimate is a mean over seeds.
type Estimate struct {
	Mean float64
	// Margin is half the width of Student's 95% interval. It is NaN for one seed.
	Margin float64
	Seeds  int
}

// Estimate averages a figure over the group's complete trials that have it.
func (g *Group) Estimate(figure Figure) Estimate {
	var values []float64
	for _, outcome := range g.Complete {
		if v, has := figure.Of(outcome); has {
			values = append(values, v)
		}
	}
	e := Estimate{Mean: stat.Mean(values, nil), Margin: math.NaN(), Seeds: len(values)}
	if n := float64(len(values)); n > 1 {
		e.Margin = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdDev(values, nil) / math.Sqrt(n)
	}
	return e
}

// Figure is a number that a trial may have.
type Figure struct {
	Name     string
	Decimals int
	Of       func(*rundir.Outcome) (float64, bool)
}

func claimed(name string, decimals int, of func(*model.Figures) float64) Figure {
	return Figure{name, decimals, func(o *rundir.Outcome) (float64, bool) {
		if o.Model == nil {
			return 0, false
		}
		return of(o.Model), true
	}}
}

// The figures that a sweep is summed up by.
var (
	States           = claimed("states", 1, func(f *model.Figures) float64 { return float64(f.States) })
	Predictive       = claimed("predictive", 4, func(f *model.Figures) float64 { return f.PredictiveInformation })
	ModelComplexity  = claimed("model", 3, func(f *model.Figures) float64 { return f.ModelComplexity })
	PolicyComplexity = claimed("policy", 3, func(f *model.Figures) float64 { return f.PolicyComplexity })
	Objective        = claimed("objective", 4, func(f *model.Figures) float64 { return f.Objective })
	HeldOut          = Figure{"held out", 4, func(o *rundir.Outcome) (float64, bool) {
		if o.Evaluation == nil {
			return 0, false
		}
		return o.Evaluation.PredictiveInformation, true
	}}
)

// Format returns an estimate of the figure as "mean ± margin", or "-" for none.
func (f Figure) Format(e Estimate) string {
	if e.Seeds == 0 {
		return "-"
	}
	text := strconv.FormatFloat(e.Mean, 'f', f.Decimals, 64)
	if margin := strconv.FormatFloat(e.Margin, 'f', f.Decimals, 64); e.Seeds > 1 && strings.Trim(margin, "0.") != "" {
		return text + " ± " + margin
	}
	return strings.TrimSuffix(text, ".0")
}
