package experiment

import (
	"strings"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument"
	"github.com/perturb/perturb/environment/machine"
	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/theory"
)

// World is a built-in environment whose equations are known.
type World interface {
	Spec() environment.Spec
	World() (*theory.World, error)
	// Memory is the observations that determine the world's state, or -1.
	Memory() int
}

// Environment is the environment section.
type Environment struct {
	Peer
	World      World              // Nil unless the kind is spin or machine.
	Instrument *instrument.Config // Nil unless the orchestrator's own envd drives one.
}

func (e *Environment) decode(section settings.Section, dir string) error {
	if !section.Given() {
		return section.Locate(settings.Errorf("", "is missing"))
	}
	device := builtIn{instrument.Kind, &instrument.Config{}}
	var kind string
	if section.Get("kind").Decode(&kind) == nil && strings.EqualFold(kind, instrument.Kind) &&
		(section.Get("address").Given() || section.Get("command").Given()) {
		for _, key := range settings.Keys(device.config) {
			if section.Get(key).Given() {
				return section.Locate(settings.Errorf(key, "cannot be sent to another envd: an instrument's settings come only from the file that its envd was started with"))
			}
		}
		device.config = &struct{}{}
	}
	if err := e.Peer.decode(section, dir, []builtIn{{"spin", &spin.Config{}}, {"machine", &machine.Config{}}, device}, nil); err != nil {
		return err
	}
	e.World, _ = e.own.(World)
	if e.Instrument, _ = e.own.(*instrument.Config); e.Instrument != nil {
		e.Request = []byte("{}")
	}
	return nil
}

// InstrumentFile returns the file that the instrument's envd is started with.
func (e *Environment) InstrumentFile() ([]byte, error) {
	section, err := joined(e.Peer, e.Instrument)
	if err != nil {
		return nil, err
	}
	return Marshal(section)
}
