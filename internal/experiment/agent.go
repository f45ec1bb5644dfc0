package experiment

import (
	"slices"
	"strings"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/agent/random"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
)

// Inputs is the keys of the agent section that the orchestrator acts on itself.
type Inputs struct {
	Observe []string `yaml:"observe,omitempty,flow"` // The channels to learn from; all if empty.
	From    string   `yaml:"from,omitempty"`         // A model file to start from.
}

// Agent is the agent section.
type Agent struct {
	Peer
	Inputs
	Interactive *interactive.Config // Nil for any other kind.
}

// decode lets the learner's keys stand beside `kind: random` if kindVaries, so
// that one file serves for both.
func (a *Agent) decode(section settings.Section, dir string, kindVaries bool) error {
	learner := interactive.DefaultConfig()
	var kind string
	if section.Get("kind").Decode(&kind) == nil && kindVaries && strings.EqualFold(kind, "random") {
		section = section.Without(append(settings.Keys(&learner), "from")...)
	}
	if !section.Get("address").Given() && !section.Get("command").Given() {
		a.Kind = "interactive"
	}
	if err := a.Peer.decode(section, dir, []builtIn{{"interactive", &learner}, {"random", &random.Config{}}}, settings.Keys(&a.Inputs)); err != nil {
		return err
	}
	a.Interactive, _ = a.own.(*interactive.Config)
	if err := section.Decode(&a.Inputs, slices.Concat(settings.Keys(&a.Peer), settings.Keys(&learner))...); err != nil {
		return err
	}
	if _, isRandom := a.own.(*random.Config); isRandom && a.From != "" {
		return section.Locate(settings.Errorf("from", "is given, but the random agent follows no model"))
	}
	a.From = resolve(dir, section.Get("from"), a.From)
	return nil
}

// Setup returns what the agent is told of an environment, and which of its
// observation channels those are.
func (a *Agent) Setup(spec environment.Spec) (setup agent.Setup, observed []int, _ error) {
	setup = agent.Setup{Kind: a.Kind, Config: a.Request, Actions: spec.Actions, Rewards: spec.Rewards}
	names := a.Observe
	if len(names) == 0 {
		names = spec.Observations.Names()
	}
	for _, name := range names {
		k := spec.Observations.Find(name)
		if k < 0 {
			return setup, nil, a.Section.Locate(settings.Errorf("observe", "names %q, which the environment lacks; %s", name, settings.Suggest(name, spec.Observations.Names())))
		}
		if slices.Contains(observed, k) {
			return setup, nil, a.Section.Locate(settings.Errorf("observe", "names %q twice", name))
		}
		observed, setup.Observations = append(observed, k), append(setup.Observations, spec.Observations[k])
	}
	return setup, observed, nil
}
