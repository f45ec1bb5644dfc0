package envtest

import (
	"context"
	"errors"
	"fmt"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

// survey is one long play, which several rules then look at.
type survey struct {
	scripts  []conformance.Script
	episodes [][]conformance.Reply
	fault    error // What cut it short.
}

func (s *Suite) takeSurvey(ctx context.Context) {
	// Long enough to meet the usual limits of 100 to 250 steps.
	s.survey.scripts = conformance.Scripts(6*conformance.Lanes, 260)
	if !s.Spec.Reproducible {
		s.survey.scripts = conformance.Scripts(2*s.lanes(), 30)
	}
	if s.Spec.Period > 0 || !s.Spec.Reproducible && s.Spec.Times {
		s.survey.scripts = conformance.Scripts(s.lanes(), 3)
	}
	s.survey.fault = s.session(ctx, s.lanes(), func(session conformance.Session) (err error) {
		s.survey.episodes, err = conformance.Play(session, s.lanes(), s.survey.scripts)
		return err
	})
}

func (s *Suite) surveyRules() []conformance.Rule {
	cutShort := conformance.Skip("another fault cut the episodes short")
	return []conformance.Rule{
		{Name: "numbers", Demands: "Replies are numbered 1, 2, 3, ... like their requests.", Check: func(ctx context.Context) error {
			if s.takeSurvey(ctx); errors.Is(s.survey.fault, conformance.ErrNumber) {
				return s.survey.fault
			}
			return nil
		}},
		{Name: "outcomes", Demands: "An outcome holds one value within its space for each lane asked, with the rewards, times and ends that belong to them.", Check: func(context.Context) error {
			if errors.Is(s.survey.fault, conformance.ErrNumber) || errors.Is(s.survey.fault, errLastObservation) {
				return cutShort
			}
			return s.survey.fault
		}},
		{Name: "last observation", Demands: "A lane that ends still gives the observation that followed its last action.", Check: func(context.Context) error {
			switch {
			case errors.Is(s.survey.fault, errLastObservation):
				return s.survey.fault
			case s.survey.fault != nil:
				return cutShort
			}
			return checkLastObservations(s.survey.episodes)
		}},
	}
}

// standIns are what a peer may send in place of an episode's last observation.
var standIns = []struct {
	what string
	at   func(episode []conformance.Reply, step int) bool
}{
	{"is NaN", func(e []conformance.Reply, step int) bool { return e[step].Blank }},
	{"repeats the one before", func(e []conformance.Reply, step int) bool { return e[step].Values == e[step-1].Values }},
	{"repeats the first, as if the lane had reset itself", func(e []conformance.Reply, step int) bool { return e[step].Values == e[0].Values }},
}

// checkLastObservations looks for a stand-in that ends every episode, but is
// unusual at other steps. A final state may really look so, and so may a cycle
// at its time limit. But where episodes vary and a time limit ends them, the
// chance is below 0.6³⁰, or 2 in 10⁷.
func checkLastObservations(episodes [][]conformance.Reply) error {
	const leastEnded, leastVaried, mostUsual = 8, 30, 0.6
	var ended [][]conformance.Reply
	varied := map[uint64]bool{}
	for _, e := range episodes {
		if len(e) < 2 || e[len(e)-1].Ending == space.Ongoing || e[len(e)-1].Ending == space.Interrupted {
			continue
		}
		if ended = append(ended, e); e[len(e)-1].Ending == space.Truncated {
			var history uint64
			for _, reply := range e {
				history = 31*history + reply.Values
			}
			varied[history] = true
		}
	}
	if len(ended) == 0 {
		return conformance.Skip("no episode ended by itself")
	}
	for _, standIn := range standIns {
		last, elsewhere, steps := 0, 0, 0
		for _, e := range ended {
			for step := 1; step < len(e); step++ {
				if step < len(e)-1 {
					steps++
				}
				switch {
				case !standIn.at(e, step):
				case step == len(e)-1:
					last++
				default:
					elsewhere++
				}
			}
		}
		if last < len(ended) || last < leastEnded || float64(elsewhere) >= mostUsual*float64(steps) {
			continue
		}
		finding := fmt.Sprintf("in all %d episodes that ended, the last observation %s, as only %d of %d others do", last, standIn.what, elsewhere, steps)
		if len(varied) >= leastVaried {
			return errors.New(finding)
		}
		return conformance.Doubt("%s", finding)
	}
	return nil
}
