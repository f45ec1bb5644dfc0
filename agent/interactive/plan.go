package interactive

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

// Limits on the joint alphabets.
const (
	maxObservations = 1024
	maxActions      = 256
)

// What auto means for continuous channels. Each gets the usual number of values,
// or fewer, down to 2, if the joint alphabet would outgrow its budget.
const (
	usualBins, observationBudget = 4, 32
	usualLevels, actionBudget    = 3, 27
	// Up to wholeElements numbers are binned one by one. Wider observations are
	// averaged in runs, so that about pooledElements are left.
	wholeElements, pooledElements = 8, 6
)

// A plan says how the values of some channels become symbols.
type plan []plannedVariable

type plannedVariable struct {
	model.Variable
	channel int
	// bins is the number of values still to be found, 0 if they are known, or
	// autoBins until the plan is complete.
	bins int
}

const autoBins = -1

// open reports whether the plan still needs data.
func (p plan) open() bool {
	return slices.ContainsFunc(p, func(v plannedVariable) bool { return v.bins > 0 })
}

// size returns the most symbols there will be.
func (p plan) size() float64 {
	size := 1.0
	for i := range p {
		size *= float64(max(cmp.Or(p[i].bins, p[i].Size()), 1))
	}
	return size
}

// alphabet returns the alphabet of a plan that is not open.
func (p plan) alphabet() model.Alphabet {
	var variables []model.Variable
	for _, v := range p {
		variables = append(variables, v.Variable)
	}
	return model.NewAlphabet(variables...)
}

// share gives the variables on auto equal parts of a budget of symbols.
func (p plan) share(usual int, budget float64) {
	var auto []int
	for i := range p {
		if p[i].bins == autoBins {
			auto = append(auto, i)
		}
	}
	for usual > 2 && p.size()*math.Pow(float64(usual), float64(len(auto))) > budget {
		usual--
	}
	for _, i := range auto {
		p[i].bins = usual
	}
}

// add appends a channel as so many variables, each a run of its elements.
func (p plan) add(channels space.Space, channel, runs int, like model.Variable, bins int) plan {
	c := &channels[channel]
	like.Channel, like.Unit = c.Name, c.Unit
	for run := range runs {
		if len(c.Shape) > 0 {
			like.Elements = []int{run * c.Elements() / runs, (run+1)*c.Elements()/runs - 1}
		}
		p = append(p, plannedVariable{like, channel, bins})
	}
	return p
}

func asDeclared(c *space.Channel) model.Variable {
	return model.Variable{Levels: c.Levels, Labels: c.Labels}
}

// named returns the value given under a channel's name, in any letter case.
func (p PerChannel[T]) named(channel string) (value T, key string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if strings.EqualFold(name, channel) {
			return p[name], name, true
		}
	}
	return value, "", false
}

// numeric returns the value for a channel of numbers. One written for every
// channel is meant for the continuous ones or, if there are none, for those with
// levels.
func (p PerChannel[T]) numeric(channels space.Space, c *space.Channel) (value T, named, found bool) {
	if value, _, found = p.named(c.Name); found {
		return value, true, true
	}
	if len(c.Labels) == 0 && (!c.Discrete() || !slices.ContainsFunc(channels, continuous)) {
		value, found = p[""]
	}
	return value, false, found
}

func continuous(c space.Channel) bool { return !c.Discrete() }

// checkNames refuses a name that is no channel's, or is that of a channel with
// labels if numbers are wanted.
func (p PerChannel[T]) checkNames(key string, channels space.Space, wantNumbers bool) error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		switch i := channels.Find(name); {
		case name == "":
		case len(channels) == 0:
			return settings.Errorf(channelKey(key, name), "names a channel, and there is none")
		case i < 0:
			return settings.Errorf(channelKey(key, name), "is not a channel; %s", settings.Suggest(name, channels.Names()))
		case wantNumbers && len(channels[i].Labels) > 0:
			return settings.Errorf(channelKey(key, name), "is a channel of labels, want one of numbers")
		}
	}
	return nil
}

func (c *Config) planObservations(channels space.Space) (plan, error) {
	if err := cmp.Or(c.Bins.checkNames("bins", channels, true), c.Edges.checkNames("edges", channels, true)); err != nil {
		return nil, err
	}
	var p plan
	longest := longestRuns(channels)
	for i := range channels {
		channel := &channels[i]
		runs := min(channel.Elements(), longest)
		bins, binsNamed, _ := c.Bins.numeric(channels, channel)
		edges, edgesNamed, hasEdges := c.Edges.numeric(channels, channel)
		switch {
		case hasEdges && (edgesNamed || !binsNamed):
			p = p.add(channels, i, runs, model.Variable{Edges: edges}, 0)
		case bins.Given && (!channel.Discrete() || channel.Choices() > bins.Value):
			p = p.add(channels, i, runs, model.Variable{}, bins.Value)
		case !channel.Discrete() || len(channel.Levels) > maxObservations:
			p = p.add(channels, i, runs, model.Variable{}, autoBins)
		default:
			p = p.add(channels, i, 1, asDeclared(channel), 0)
		}
	}
	p.share(usualBins, observationBudget)
	if size := p.size(); size > maxObservations {
		return nil, settings.Errorf("bins", "leaves %.4g joint values of the observations, and the limit is %d; use fewer bins, or observe fewer channels",
			size, maxObservations)
	}
	return p, nil
}

// longestRuns returns the most variables that one shaped channel may become.
func longestRuns(channels space.Space) int {
	elements, shaped := 0, 0
	for i := range channels {
		elements += channels[i].Elements()
		if channels[i].Elements() > 1 {
			shaped++
		}
	}
	if elements <= wholeElements || shaped == 0 {
		return wholeElements
	}
	return max(1, (pooledElements-(len(channels)-shaped))/shaped)
}

// planActions returns the plan for recorded actions, whose levels may be left to
// the data. [plan.spread] turns it into one for acting.
func (c *Config) planActions(channels space.Space) (plan, error) {
	if err := cmp.Or(c.Levels.checkNames("levels", channels, true), c.ConstantAction.checkNames("constant_action", channels, false)); err != nil {
		return nil, err
	}
	var p plan
	for i := range channels {
		channel := &channels[i]
		levels, _, _ := c.Levels.numeric(channels, channel)
		switch count := levels.Count; {
		case levels.Values != nil:
			p = p.add(channels, i, channel.Elements(), model.Variable{Levels: levels.Values}, 0)
		case count.Given && (!channel.Discrete() || channel.Choices() > count.Value):
			p = p.add(channels, i, channel.Elements(), model.Variable{}, count.Value)
		case !channel.Discrete() || len(channel.Levels) > maxActions:
			p = p.add(channels, i, channel.Elements(), model.Variable{}, autoBins)
		default:
			p = p.add(channels, i, 1, asDeclared(channel), 0)
		}
	}
	p.share(usualLevels, actionBudget)
	if size := p.size(); size > maxActions {
		return nil, settings.Errorf("levels", "leaves %.4g joint values of the actions, and the limit is %d; list one level for those that need not vary",
			size, maxActions)
	}
	return p, nil
}
