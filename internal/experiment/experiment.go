// Package experiment reads an experiment file, and lays out its trials.
package experiment

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
)

// Experiment is a valid experiment file. Its trials are made on demand, so a
// long sweep takes no memory.
type Experiment struct {
	// Dir is where the file's relative paths lead from, and its commands run.
	Dir string

	root  settings.Section // Without the sweep.
	sweep sweep
	// kindVaries is true if the agent's kind is not simply the file's.
	kindVaries bool
	defaults   Schedule
}

// Load reads a file, applies KEY=VALUE overrides and checks every trial.
func Load(path string, overrides []string) (*Experiment, error) {
	root, err := settings.Read(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return New(root, dir, overrides)
}

// New is like [Load] for a file that is already parsed.
func New(root settings.Section, dir string, overrides []string) (*Experiment, error) {
	if !root.IsMap() {
		return nil, root.Locate(settings.Errorf("", "this is not an experiment, which has the sections environment and agent; `orchestrator init` writes one"))
	}
	e := &Experiment{Dir: dir, root: root.Without("sweep"), defaults: simulatorSchedule}
	var err error
	if e.sweep, err = parseSweep(root.Get("sweep")); err != nil {
		return nil, err
	}
	for _, override := range overrides {
		if err := e.override(override); err != nil {
			return nil, err
		}
	}
	e.kindVaries = e.kindVaries || e.sweep.touches("agent", "kind")
	if err := e.sweep.checkSize(); err != nil {
		return nil, root.Get("sweep").Locate(err)
	}
	for i := range e.Trials() {
		trial, err := e.decode(i)
		if err != nil {
			return nil, err
		}
		if trial.Environment.Instrument != nil && e.sweep.touches("environment") {
			return nil, root.Locate(settings.Errorf("sweep", "changes the instrument's settings, which hold for a whole run"))
		}
	}
	return e, nil
}

// ParseOverride splits the KEY=VALUE of --set.
func ParseOverride(override string) (path []string, value settings.Section, err error) {
	key, text, found := strings.Cut(override, "=")
	if path = splitKey(key); !found || slices.Contains(path, "") {
		return nil, value, &settings.Error{Place: "--set", Problem: fmt.Sprintf("%q is not KEY=VALUE, as in agent.mu=0.1", override)}
	}
	value, err = settings.ParseFlag(text)
	return path, value, err
}

func (e *Experiment) override(override string) error {
	path, value, err := ParseOverride(override)
	if err == nil {
		value, err = anchored(path, value)
	}
	if err != nil {
		return err
	}
	if !strings.EqualFold(path[0], "sweep") {
		if e.sweep, err = e.sweep.fixing(path, value); err != nil {
			return err
		}
		e.kindVaries = e.kindVaries || samePath(path, []string{"agent", "kind"})
		e.root, err = put(e.root, path, 0, value)
		return err
	}
	// Standing under its key, the value is named by it in an error.
	flag, err := settings.Section{}.With(path, value)
	if err != nil {
		return err
	}
	if len(path) == 1 {
		e.sweep, err = parseSweep(flag.Get(path...))
		return err
	}
	e.sweep = e.sweep.without(path[1:])
	return e.sweep.add(path[1:], flag.Get(path...))
}

// Trials returns the number of trials.
func (e *Experiment) Trials() int { return e.sweep.size() }

// Trial returns one trial, counting from 0. The last key of a sweep varies fastest.
func (e *Experiment) Trial(index int) *Trial {
	return checked(e.decode(index))
}

// Outline is a quicker [Experiment.Trial] that leaves out the environment and the agent.
func (e *Experiment) Outline(index int) *Trial {
	trial, _, err := e.outline(index)
	return checked(trial, err)
}

func checked(trial *Trial, err error) *Trial {
	if err != nil {
		panic(fmt.Sprintf("experiment: a trial passed its check and now fails: %v", err))
	}
	return trial
}

// Suit chooses the default schedule for an environment.
func (e *Experiment) Suit(spec environment.Spec) {
	if IsDevice(spec) {
		e.defaults = deviceSchedule
	}
}

// IsDevice reports whether an environment is a real thing: slow, and not to be
// had a second time.
func IsDevice(spec environment.Spec) bool {
	return !spec.Reproducible && (spec.Times || spec.Period > 0)
}

// YAML returns the experiment with every default filled in. It gives the same
// trials, whatever the defaults of a later release.
func (e *Experiment) YAML() ([]byte, error) {
	first := e.Trial(0)
	filled, err := first.section()
	if err != nil {
		return nil, err
	}
	// A section whose kind or daemon is swept has no one set of defaults.
	for _, name := range []string{"environment", "agent"} {
		if !e.sweep.touches(name, "kind") && !e.sweep.touches(name, "command") && !e.sweep.touches(name, "address") {
			continue
		}
		if written := e.root.Get(name); !written.Given() {
			filled = filled.Without(name)
		} else if filled, err = filled.With([]string{name}, written); err != nil {
			return nil, err
		}
	}
	if len(e.sweep) > 0 {
		axes, err := e.sweep.section()
		if err != nil {
			return nil, err
		}
		if filled, err = filled.With([]string{"sweep"}, axes); err != nil {
			return nil, err
		}
	}
	return Marshal(filled)
}

// Marshal returns a value as YAML in the style of our examples.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(value)
	return out.Bytes(), err
}
