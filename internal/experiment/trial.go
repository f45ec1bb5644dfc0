package experiment

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Limits on a trial.
const (
	MaxRounds   = 10_000
	MaxEpisodes = 1_000_000_000
	MaxSteps    = 1_000_000_000
)

// Schedule is how much a trial plays, and how.
type Schedule struct {
	Seed     uint64 `yaml:"seed"`
	Rounds   int    `yaml:"rounds"`   // Of learning; one of evaluation follows.
	Episodes int    `yaml:"episodes"` // In each round.
	Steps    int    `yaml:"steps"`    // In each episode, at most.

	Lanes   settings.Auto[int] `yaml:"lanes"`   // On each stream, at most.
	Lease   time.Duration      `yaml:"lease"`   // How long a peer may be silent.
	Retries int                `yaml:"retries"` // In a row without a finished episode or round.
}

var (
	simulatorSchedule = Schedule{Seed: 1, Rounds: 6, Episodes: 256, Steps: 500, Lease: transport.DefaultLease, Retries: 5}
	deviceSchedule    = Schedule{Seed: 1, Rounds: 3, Episodes: 1, Steps: 100, Lease: transport.DefaultLease, Retries: 5}
)

// Validate implements [settings.Validator].
func (s *Schedule) Validate() error {
	lanes := 1
	if s.Lanes.Given {
		lanes = s.Lanes.Value
	}
	return cmp.Or(
		settings.Within("rounds", s.Rounds, 0, MaxRounds),
		settings.Within("episodes", s.Episodes, 1, MaxEpisodes),
		settings.Within("steps", s.Steps, 1, MaxSteps),
		settings.Within("lanes", lanes, 1, space.MaxLanes),
		settings.Within("lease", s.Lease, transport.MinLease, transport.MaxLease),
		settings.Within("retries", s.Retries, 0, 1_000_000),
	)
}

// MostSteps returns the actions that a trial takes if no episode ends early.
func (s *Schedule) MostSteps() float64 {
	return float64(s.Rounds+1) * float64(s.Episodes) * float64(s.Steps)
}

// Trial is one combination of a sweep's values, with every default filled in.
type Trial struct {
	Index int
	// Settings is the swept keys and their values, as a JSON object.
	Settings    json.RawMessage
	Environment Environment
	Agent       Agent
	Schedule
}

// outline returns a trial without its environment and agent, which take far
// longer to decode, and the section that has them.
func (e *Experiment) outline(index int) (*Trial, settings.Section, error) {
	root, chosen, err := e.sweep.apply(e.root, index)
	if err != nil {
		return nil, root, err
	}
	t := &Trial{Index: index, Schedule: e.defaults}
	if t.Settings, err = objectJSON(chosen); err != nil {
		return nil, root, err
	}
	return t, root, root.Decode(&t.Schedule, "environment", "agent", "sweep")
}

func (e *Experiment) decode(index int) (*Trial, error) {
	t, root, err := e.outline(index)
	if err != nil {
		return nil, err
	}
	if err := t.Environment.decode(root.Get("environment"), e.Dir); err != nil {
		return nil, err
	}
	return t, t.Agent.decode(root.Get("agent"), e.Dir, e.kindVaries)
}

func objectJSON(section settings.Section) ([]byte, error) {
	if !section.Given() {
		return []byte("{}"), nil
	}
	return section.MarshalJSON()
}

// section returns the trial as an experiment of its own.
func (t *Trial) section() (settings.Section, error) {
	environment, err := joined(t.Environment.Peer, t.Environment.own)
	if err != nil {
		return environment, err
	}
	agent, err := joined(t.Agent.Peer, t.Agent.own, t.Agent.Inputs)
	if err != nil {
		return agent, err
	}
	return joined(struct{ Environment, Agent settings.Section }{environment, agent}, t.Schedule)
}

// joined returns the keys of several structs as one mapping.
func joined(parts ...any) (all settings.Section, _ error) {
	for _, part := range parts {
		section, err := settings.From(part)
		if err != nil {
			return all, err
		}
		for key, value := range section.Entries() {
			if all, err = all.With([]string{key}, value); err != nil {
				return all, err
			}
		}
	}
	return all, nil
}
