package envtest

import (
	"context"
	"errors"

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
