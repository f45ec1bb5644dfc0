package envtest

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/perturb/perturb/environment"
	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

func resetRequest(lanes []uint32, seeds ...uint64) request {
	return &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Reset_{Reset_: &perturbv1.Reset{Lanes: lanes, Seeds: seeds}}}
}

func stepRequest(lanes []uint32, actions space.Batch) request {
	return &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Step{Step: &perturbv1.Step{Lanes: lanes, Actions: actions}}}
}

// errLastObservation marks an outcome that leaves out the lanes that end in it.
var errLastObservation = errors.New("lost last observation")

// remote is an environment on a bare stream, which keeps its status codes.
type remote struct {
	stream *stream
	spec   environment.Spec
	lanes  int
}

func (r *remote) Spec() environment.Spec { return r.spec }
func (r *remote) Close() error           { return nil }

func (r *remote) Reset(_ context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	return r.ask(resetRequest(lanes, seeds...), len(lanes))
}

func (r *remote) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	return r.ask(stepRequest(space.Abbreviate(lanes, r.lanes), actions), len(lanes))
}

func (r *remote) ask(request request, lanes int) (environment.Outcome, error) {
	reply, err := r.stream.Ask(request, "outcome")
	if err != nil {
		return environment.Outcome{}, err
	}
	encoded := reply.GetOutcome()
	outcome := environment.Outcome{Observations: encoded.Observations, Rewards: encoded.Rewards, Times: encoded.Times}
	for _, end := range encoded.Ends {
		outcome.Ends = append(outcome.Ends, environment.End{Lane: end.Lane, Ending: transport.DecodeEnding(end.Ending)})
	}
	ended := len(outcome.Ends)
	if ended > 0 && (r.spec.Observations.CheckObservations(outcome.Observations, lanes-ended) == nil || len(outcome.Observations) == 0) {
		err = transport.Errorf(errLastObservation, "reply %d ends %d of its %d lanes, and holds no observations for them", reply.Number, ended, lanes)
	}
	return outcome, err
}

// session opens a stream to play on.
func (s *Suite) session(ctx context.Context, lanes int, use func(conformance.Session) error) error {
	return s.wire.Stream(ctx, lanes, func(stream *stream) error {
		session, err := s.sessionOn(ctx, stream, lanes)
		if err != nil {
			return err
		}
		return use(session)
	})
}

func (s *Suite) sessionOn(ctx context.Context, stream *stream, lanes int) (conformance.Session, error) {
	stream.Timeout = s.Spec.StepTimeout + s.Spec.StopTimeout
	env, err := environment.Checked(func(context.Context, environment.Request) (environment.Environment, error) {
		return &remote{stream, s.Spec, lanes}, nil
	})(ctx, environment.Request{Lanes: lanes})
	return func(turn *conformance.Turn, replies []conformance.Reply) error {
		if len(turn.Started) > 0 {
			outcome, err := env.Reset(ctx, turn.Started, turn.Seeds)
			if err != nil {
				return err
			}
			s.record(&outcome, turn.Started, replies)
		}
		going := slices.DeleteFunc(slices.Clone(turn.Lanes), func(lane uint32) bool { return slices.Contains(turn.Started, lane) })
		if len(going) == 0 {
			return nil
		}
		actions := s.Spec.Actions.NewBatch(len(going))
		s.Spec.Actions.Uniform(actions, going, turn.Inputs)
		outcome, err := env.Step(ctx, going, actions)
		if err == nil {
			s.record(&outcome, going, replies)
		}
		return err
	}, err
}

func (s *Suite) record(outcome *environment.Outcome, lanes []uint32, replies []conformance.Reply) {
	observations := s.Spec.Observations
	for i, lane := range lanes {
		reply := conformance.Reply{Values: conformance.Digest(observations, outcome.Observations, i)}
		if len(outcome.Rewards) > 0 {
			reply.Extra = math.Float64bits(outcome.Rewards[i])
		}
		var numbers []float64
		for k, column := range outcome.Observations {
			c := &observations[k]
			if c.Discrete() {
				numbers = append(numbers, float64(c.Index(column, i)))
				continue
			}
			for element := range min(c.Elements(), len(reply.Glimpse)) {
				number := c.Float(column, i*c.Elements()+element)
				if math.IsNaN(number) {
					number, reply.Blank = 0, reply.Blank || element == 0
				}
				numbers = append(numbers, number)
			}
		}
		copy(reply.Glimpse[:], numbers)
		replies[lane] = reply
	}
	for _, end := range outcome.Ends {
		replies[end.Lane].Ending = end.Ending
	}
}
