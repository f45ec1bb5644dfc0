package agenttest

import (
	"context"
	"slices"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

func (s *suite) lanes() int {
	width := max(s.setup.Observations.Width(), s.setup.Actions.Width())
	return max(1, min(conformance.Lanes, space.MaxRowBytes/(2*width)))
}

// subject returns the agent as it plays from a snapshot, against observations
// that are drawn at random.
func (s *suite) subject(play agent.Play) *conformance.Subject {
	open := func(ctx context.Context, lanes int, use func(conformance.Session) error) error {
		return s.with(ctx, func(remote agent.Agent) error {
			play.Lanes = lanes
			actor, err := remote.Act(ctx, play)
			if err != nil {
				return err
			}
			defer actor.Close()
			return use(func(turn *conformance.Turn, replies []conformance.Reply) error {
				return s.takeTurn(ctx, actor, turn, replies)
			})
		})
	}
	return &conformance.Subject{Open: open, Lanes: s.lanes, Gives: "action or state", Takes: "observation"}
}

func (s *suite) takeTurn(ctx context.Context, actor agent.Actor, turn *conformance.Turn, replies []conformance.Reply) error {
	asked := agent.Turn{Lanes: turn.Lanes, Started: turn.Started, Seeds: turn.Seeds, Observations: s.setup.Observations.NewBatch(len(turn.Lanes))}
	s.setup.Observations.Uniform(asked.Observations, turn.Lanes, turn.Inputs)
	if s.setup.Rewards {
		asked.Rewards = make([]float64, len(turn.Lanes))
		for i, lane := range turn.Lanes {
			if !slices.Contains(turn.Started, lane) {
				asked.Rewards[i] = float64(turn.Inputs[lane].Uint64() % 2)
			}
		}
	}
	decision, err := actor.Decide(ctx, asked)
	if err != nil {
		return err
	}
	for i, lane := range turn.Lanes {
		replies[lane] = conformance.Reply{Values: conformance.Digest(s.setup.Actions, decision.Actions, i), Extra: agent.NoState}
		if len(decision.States) > 0 {
			replies[lane].Extra = uint64(decision.States[i])
		}
	}
	return nil
}

// survey plays enough episodes for every lane to start several times.
func (s *suite) survey(ctx context.Context, subject *conformance.Subject) error {
	return subject.Open(ctx, s.lanes(), func(session conformance.Session) error {
		_, err := conformance.Play(session, s.lanes(), conformance.Scripts(4*s.lanes(), 50))
		return err
	})
}
