package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/perturb/perturb/environment"
)

// maxRehearsed is the most levels of an output that a rehearsal visits.
const maxRehearsed = 16

// Rehearse takes a stand-in driver through an episode that visits each output's
// levels, or both its limits. It takes no time and no lock, and leaves out the
// watch and the keep-alive. It names each part to announce before playing it.
func Rehearse(config Config, driver Driver, announce func(part string)) error {
	config.KeepAlive = 0
	g, err := newGuard(config, driver)
	if err != nil {
		return err
	}
	g.recall(false)
	s := newSession(g)
	s.rehearsing, s.watched, s.pace.warned = true, nil, true
	ctx := context.Background()

	announce("connect")
	if _, err := driver.Connect(ctx); err != nil {
		return err
	}
	announce("start, and take the first reading")
	err = interruption(s.Reset(ctx, nil, nil))
	actions := s.spec.Actions.NewBatch(1)
	for step, steps := 0, 1; step < steps && err == nil; step++ {
		var values []string
		for i := range s.outputs {
			o, channel := &s.outputs[i], &s.spec.Actions[i]
			visits := o.Levels
			if !channel.Discrete() {
				visits = []float64{channel.Low[0], channel.High[0]}
			}
			steps = max(steps, min(len(visits), maxRehearsed))
			at := min(step, len(visits)-1)
			if channel.Discrete() {
				channel.SetIndex(actions[i], 0, at)
			} else {
				channel.SetFloat(actions[i], 0, visits[at])
			}
			values = append(values, fmt.Sprintf(", %s = %s", o.Name, o.Format(visits[at])))
		}
		announce(fmt.Sprintf("step %d%s", step+1, strings.Join(values, "")))
		err = interruption(s.Step(ctx, nil, actions))
	}
	if err != nil {
		return err
	}
	announce("go safe")
	return s.goSafe(0)
}

func interruption(outcome environment.Outcome, err error) error {
	if len(outcome.Ends) > 0 {
		return errors.New(outcome.Ends[0].Cause)
	}
	return err
}
