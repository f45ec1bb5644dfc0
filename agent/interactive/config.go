package interactive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/theory"
)

// Limits on the settings.
const (
	maxPrice  = 1e12 // Of lambda and mu.
	maxStates = 1024
)

// Config is the learner's settings. Start from [DefaultConfig] or [FitConfig].
type Config struct {
	// Lambda is the price of a bit of model complexity. Auto keeps the states
	// that the data can tell apart, at no price.
	Lambda settings.Auto[float64] `yaml:"lambda"`
	// Mu is the price of a bit of policy complexity.
	Mu float64 `yaml:"mu"`
	// States is the most states that the model may use.
	States settings.Auto[int] `yaml:"states"`
	// PastObservations and PastActions are the lengths of the record's windows.
	PastObservations settings.Auto[int] `yaml:"past_observations"`
	PastActions      settings.Auto[int] `yaml:"past_actions"`
	// Future is the number of observations to predict.
	Future int `yaml:"future"`
	// Recursive makes the previous state part of the record.
	Recursive settings.Auto[bool] `yaml:"recursive"`

	// Policy is optimal, myopic, random, constant or boltzmann.
	Policy string `yaml:"policy"`
	// ConstantAction is the level or label that the constant policy holds.
	ConstantAction PerChannel[string] `yaml:"constant_action,omitempty"`
	// Temperature belongs to the boltzmann policy.
	Temperature float64 `yaml:"temperature,omitempty"`

	// Bins is the number of equally filled bins for a numeric observation.
	Bins PerChannel[settings.Auto[int]] `yaml:"bins,omitempty"`
	// Edges gives the bins by their edges instead. A value on an edge goes up.
	Edges PerChannel[[]float64] `yaml:"edges,omitempty"`
	// Levels says which values a continuous action takes.
	Levels PerChannel[Levels] `yaml:"levels,omitempty"`
}

// DefaultConfig returns the settings for whatever an experiment file leaves out.
func DefaultConfig() Config {
	return Config{Lambda: settings.Fixed(0.01), Mu: 0.01, Future: 1, Policy: string(theory.Optimal)}
}

// FitConfig returns the default settings for a recording.
func FitConfig() Config {
	c := DefaultConfig()
	c.Lambda = settings.Auto[float64]{}
	return c
}

// Validate reports the first fault that shows without knowing the channels.
// [Open] and [Check] find the rest.
func (c *Config) Validate() error {
	err := cmp.Or(
		within("lambda", c.Lambda, 0, maxPrice),
		settings.Within("mu", c.Mu, 0, maxPrice),
		within("states", c.States, 1, maxStates),
		within("past_observations", c.PastObservations, 0, estimate.MaxLag),
		within("past_actions", c.PastActions, 0, estimate.MaxLag),
		settings.Within("future", c.Future, 1, estimate.MaxLag),
		settings.OneOf("policy", &c.Policy, string(theory.Optimal), string(theory.Myopic),
			string(theory.Random), string(theory.Constant), string(theory.Boltzmann)),
		settings.Within("temperature", c.Temperature, 0, maxPrice),
		c.Bins.each("bins", func(key string, bins settings.Auto[int]) error { return within(key, bins, 2, maxObservations) }),
		c.Edges.each("edges", checkEdges),
		c.Levels.each("levels", func(key string, levels Levels) error { return levels.check(key) }),
	)
	switch {
	case err != nil:
		return err
	case c.policy() == theory.Constant && len(c.ConstantAction) == 0:
		return settings.Errorf("constant_action", "is missing, and the constant policy needs it")
	case c.policy() == theory.Boltzmann && c.Temperature == 0:
		return settings.Errorf("temperature", "is missing or 0, and the boltzmann policy needs it above 0")
	}
	return nil
}

func (c *Config) policy() theory.Policy { return theory.Policy(c.Policy) }

// steers reports whether the policy depends on what is learned.
func (c *Config) steers() bool { return c.policy() != theory.Random && c.policy() != theory.Constant }

// auto lists the keys that are left open.
func (c *Config) auto() []string {
	var keys []string
	for key, given := range map[string]bool{
		"lambda": c.Lambda.Given, "states": c.States.Given, "recursive": c.Recursive.Given,
		"past_observations": c.PastObservations.Given, "past_actions": c.PastActions.Given,
	} {
		if !given {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func within[T int | float64](key string, value settings.Auto[T], least, most T) error {
	if !value.Given {
		return nil
	}
	return settings.Within(key, value.Value, least, most)
}

func checkEdges(key string, edges []float64) error {
	if len(edges) == 0 || len(edges) >= maxObservations {
		return settings.Errorf(key, "has %d values, want 1 to %d", len(edges), maxObservations-1)
	}
	for i := 1; i < len(edges); i++ {
		if edges[i] <= edges[i-1] {
			return settings.Errorf(key, "has %v after %v, want ascending numbers", edges[i], edges[i-1])
		}
	}
	return nil
}

// PerChannel is a setting written once for every channel, or as a mapping from
// channel names. The empty name stands for every channel.
type PerChannel[T any] map[string]T

// DecodeSection implements [settings.Decoder].
func (p *PerChannel[T]) DecodeSection(s settings.Section) error {
	switch {
	case !s.Given():
		return nil
	case s.IsMap():
		return s.Decode((*map[string]T)(p))
	}
	var value T
	err := s.Decode(&value)
	*p = PerChannel[T]{"": value}
	return err
}

// MarshalYAML writes the setting in the form in which it was given.
func (p PerChannel[T]) MarshalYAML() (any, error) {
	if value, ok := p[""]; ok && len(p) == 1 {
		return value, nil
	}
	return map[string]T(p), nil
}

// each checks every value, under its full key.
func (p PerChannel[T]) each(key string, check func(key string, value T) error) error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if err := check(channelKey(key, name), p[name]); err != nil {
			return err
		}
	}
	return nil
}

func channelKey(key, name string) string {
	if name == "" {
		return key
	}
	return key + "." + name
}

// Levels is written as auto, as the number of levels, or as their list.
type Levels struct {
	Count  settings.Auto[int]
	Values []float64
}

// DecodeSection implements [settings.Decoder].
func (l *Levels) DecodeSection(s settings.Section) error {
	if s.IsList() {
		l.Values = []float64{}
		return s.Decode(&l.Values)
	}
	return s.Decode(&l.Count)
}

// MarshalYAML writes the levels in the form in which they were given.
func (l Levels) MarshalYAML() (any, error) {
	if l.Values != nil {
		return l.Values, nil
	}
	return l.Count.MarshalYAML()
}

func (l Levels) check(key string) error {
	if l.Values == nil {
		return within(key, l.Count, 2, maxActions)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(l.Values)))) < len(l.Values) {
		return settings.Errorf(key, "lists a value twice")
	}
	if len(l.Values) == 0 || len(l.Values) > maxActions {
		return settings.Errorf(key, "has %d values, want 1 to %d", len(l.Values), maxActions)
	}
	return nil
}
