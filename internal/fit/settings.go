package fit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/settings"
)

// DefaultHeldOut is the share of the rows that a model is judged on.
const DefaultHeldOut = 0.3

// Settings is what --set can change.
type Settings struct {
	Agent interactive.Config `yaml:"agent"`
	Seed  uint64             `yaml:"seed"`
}

// ParseSettings lays KEY=VALUE overrides over the defaults.
func ParseSettings(overrides []string) (*Settings, error) {
	var root settings.Section
	for _, override := range overrides {
		path, value, err := experiment.ParseOverride(override)
		if err != nil {
			return nil, err
		}
		if strings.EqualFold(strings.Join(path, "."), "agent.kind") { // It can only be what it is.
			var kind string
			if err := value.Decode(&kind); err != nil || !strings.EqualFold(kind, "interactive") {
				return nil, settings.Errorf("agent.kind", "can only be interactive in a fit")
			}
		} else if root, err = root.With(path, value); err != nil {
			return nil, err
		}
	}
	s := &Settings{Agent: interactive.FitConfig(), Seed: 1}
	return s, root.Decode(s)
}

// regroups reports whether a setting says how to group a channel's numbers. The
// empty name asks about one that is written for every channel.
func regroups[T any](setting interactive.PerChannel[T], channel string, given func(T) bool) bool {
	for name, value := range setting {
		if strings.EqualFold(name, channel) && given(value) {
			return true
		}
	}
	return false
}

func (s *Settings) bins(observation string) bool {
	return regroups(s.Agent.Bins, observation, func(bins settings.Auto[int]) bool { return bins.Given }) ||
		regroups(s.Agent.Edges, observation, func([]float64) bool { return true })
}

func (s *Settings) levels(action string) bool {
	return regroups(s.Agent.Levels, action, func(l interactive.Levels) bool { return l.Count.Given || l.Values != nil })
}

// Locate says where an error of [Run] lies: in a setting, or in the data at path.
func Locate(path string, err error) error {
	if fault, ok := errors.AsType[*settings.Error](err); ok {
		return &settings.Error{Key: "agent." + fault.Key, Problem: fault.Problem}
	}
	return fmt.Errorf("%s: %w", path, err)
}
