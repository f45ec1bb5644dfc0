package envtest

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

var firstLane = []uint32{0}

func (s *Suite) refusalRules() []conformance.Rule {
	return []conformance.Rule{
		{Name: "refuses bad lanes", Demands: "A request whose lanes or seeds are wrong ends the stream with INVALID_ARGUMENT.", Check: s.refusesLanes},
		{Name: "refuses bad actions", Demands: "A short batch, or an action outside its space, ends the stream with INVALID_ARGUMENT.", Check: s.refusesActions},
		{Name: "no reset by itself", Demands: "A step in a lane whose episode has ended ends the stream with INVALID_ARGUMENT.", Check: s.staysEnded},
	}
}

func (s *Suite) refusesLanes(ctx context.Context) error {
	return s.wire.Refuses(ctx, 1, codes.InvalidArgument,
		conformance.Sending[reply]("a `step` before any `reset`", stepRequest(firstLane, conformance.Sample(s.Spec.Actions))),
		conformance.Sending[reply]("a `reset` of no lanes", resetRequest(nil)),
		conformance.Sending[reply]("a `reset` of lane 1 on a stream of one lane", resetRequest([]uint32{1}, 1)),
		conformance.Sending[reply]("a `reset` that names a lane twice", resetRequest([]uint32{0, 0}, 1, 2)),
		conformance.Sending[reply]("a `reset` without its seed", resetRequest(firstLane)),
	)
}

func (s *Suite) refusesActions(ctx context.Context) error {
	actions := s.Spec.Actions
	stepping := func(what string, batch space.Batch) misstep {
		return misstep{What: what, Make: func(stream *stream) error {
			stream.Timeout = s.Spec.StepTimeout + s.Spec.StopTimeout
			_, err := stream.Ask(resetRequest(firstLane, 1), "outcome")
			stream.Send(stepRequest(firstLane, batch))
			return err
		}}
	}
	missteps := []misstep{stepping("a `step` with a channel too many", append(conformance.Sample(actions), []byte{0}))}
	if len(actions) > 0 {
		missteps = append(missteps, stepping("a `step` whose batch is empty", actions.NewBatch(0)))
	}
	// A real device whose daemon failed to refuse would be driven past its limits.
	if outside := conformance.Outside(actions); outside != nil && s.Spec.Reproducible {
		missteps = append(missteps, stepping("a `step` with an action outside its space", outside))
	}
	return s.wire.Refuses(ctx, 1, codes.InvalidArgument, missteps...)
}

func (s *Suite) staysEnded(ctx context.Context) error {
	hasEnded := func(e episode) bool { return endingOf(e) != space.Ongoing }
	noEnd := conformance.Skip("no episode ended by itself")
	i := slices.IndexFunc(s.survey.episodes, hasEnded)
	if i < 0 {
		return noEnd
	}
	return s.wire.Refuses(ctx, 1, codes.InvalidArgument, misstep{What: "a `step` after the end", Make: func(stream *stream) error {
		session, err := s.sessionOn(ctx, stream, 1)
		if err != nil {
			return err
		}
		episodes, err := conformance.Play(session, 1, s.survey.scripts[i:i+1])
		if err != nil {
			return err
		}
		if !hasEnded(episodes[0]) {
			return noEnd
		}
		stream.Send(stepRequest(firstLane, conformance.Sample(s.Spec.Actions)))
		return nil
	}})
}
