package experiment

import (
	"fmt"

	"github.com/perturb/perturb/settings"
)

// Unchecked is an experiment whose trials are checked one at a time, as they
// are asked for. A worker plays few of a long sweep's trials, and should not
// wait to check them all.
type Unchecked struct{ e Experiment }

// ParseUnchecked reads what [Experiment.YAML] or [Trial.YAML] wrote.
func ParseUnchecked(name string, text []byte) (*Unchecked, error) {
	root, err := settings.Parse(name, text)
	if err != nil {
		return nil, err
	}
	sweep, err := parseSweep(root.Get("sweep"))
	if err != nil {
		return nil, err
	}
	if err := sweep.checkSize(); err != nil {
		return nil, err
	}
	e := Experiment{root: root.Without("sweep"), sweep: sweep, kindVaries: sweep.touches("agent", "kind"), defaults: simulatorSchedule}
	return &Unchecked{e}, nil
}

// Trial checks and returns one trial.
func (u *Unchecked) Trial(index int) (*Trial, error) {
	if index < 0 || index >= u.e.Trials() {
		return nil, fmt.Errorf("there is no trial %d among %d", index, u.e.Trials())
	}
	return u.e.decode(index)
}

// YAML returns the trial as an experiment of its own.
func (t *Trial) YAML() ([]byte, error) {
	section, err := t.section()
	if err != nil {
		return nil, err
	}
	return Marshal(section)
}
