package agenttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/grpc/codes"

	"github.com/perturb/perturb/agent"
	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

// withLearner is for rules that apply only once the agent has said it learns.
func (s *suite) withLearner(ctx context.Context, use func(agent.Learner) error) error {
	return s.with(ctx, func(remote agent.Agent) error {
		learner, ok := remote.(agent.Learner)
		if !ok {
			return errors.New("a second Describe says that it does not learn")
		}
		return use(learner)
	})
}

func (s *suite) learn(ctx context.Context, episodes space.Stream) (learned agent.Learned, err error) {
	err = s.withLearner(ctx, func(learner agent.Learner) (err error) {
		learned, err = learner.Learn(ctx, agent.Lesson{Episodes: episodes, Round: 1, Rounds: 1, Seed: 1})
		return err
	})
	return learned, err
}

// relearn wants the first lesson's result again.
func (s *suite) relearn(ctx context.Context, episodes space.Stream, how string) error {
	again, err := s.learn(ctx, episodes)
	if err == nil && (!bytes.Equal(again.Snapshot, s.learned.Snapshot) || !bytes.Equal(again.Model, s.learned.Model)) {
		err = fmt.Errorf("the same lesson gave another snapshot or model %s", how)
	}
	return err
}

func (s *suite) learningRules() []conformance.Rule {
	first := conformance.Rule{Name: "learn", Demands: "Learn takes episodes with any ending, and gives a snapshot, a JSON model or none, and done.", Check: func(ctx context.Context) error {
		learned, err := s.learn(ctx, s.whole(1))
		if err == nil {
			s.learned = &learned
		}
		return err
	}}
	repeats := false
	rest := []conformance.Rule{
		{Name: "keeps nothing", Demands: "The same lesson gives the same snapshot and model, whatever the agent was asked in between.", Check: func(ctx context.Context) error {
			_, err := s.learn(ctx, s.whole(2))
			if err == nil {
				err = s.relearn(ctx, s.whole(1), "after another lesson")
			}
			repeats = err == nil
			return err
		}},
		{Name: "any chunks", Demands: "How episodes are split over messages changes nothing.", Check: func(ctx context.Context) error {
			if !repeats {
				return conformance.Skip("no lesson has repeated")
			}
			return s.relearn(ctx, s.episodes(1, 2*s.rows()/3), "when its episodes were split over several messages")
		}},
		{Name: "refuses bad episodes", Demands: "Episodes whose rows do not match their pieces are refused with INVALID_ARGUMENT.", Check: s.refusesEpisodes},
		{Name: "score", Demands: "Score gives nothing, or finite figures that agree with each other and are the same each time.", Check: s.score},
		{Name: "acts on a snapshot", Demands: "With its own snapshot, exploring or frozen, the agent keeps the rules on decisions and seeds.", Check: s.actsOnSnapshot},
	}
	return append([]conformance.Rule{first}, conformance.Provided(func() string {
		if s.learned == nil {
			return "nothing was learned"
		}
		return ""
	}, rest...)...)
}

func (s *suite) refusesEpisodes(ctx context.Context) error {
	type request = *perturbv1.LearnRequest
	type reply = *perturbv1.LearnResponse
	lesson := func(what string, rows int, piece *perturbv1.Piece) conformance.Misstep[request, reply] {
		episodes := &perturbv1.Episodes{Pieces: []*perturbv1.Piece{piece}, Observations: s.setup.Observations.NewBatch(rows), Actions: s.setup.Actions.NewBatch(rows)}
		if s.setup.Rewards {
			episodes.Rewards = make([]float64, rows)
		}
		return conformance.Misstep[request, reply]{What: what, Make: func(stream *conformance.Stream[request, reply]) error {
			stream.Send(
				&perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Open{Open: &perturbv1.OpenLesson{Setup: s.encoded, Round: 1, Rounds: 1}}},
				&perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Episodes{Episodes: episodes}},
				&perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Done{Done: &perturbv1.Done{}}})
			return nil
		}}
	}
	wire := &conformance.Wire[request, reply]{Daemon: s.wire.Daemon, Method: perturbv1.AgentService_Learn_FullMethodName}
	return wire.Refuses(ctx, 0, codes.InvalidArgument,
		lesson("a piece of 2 rows with batches of 1", 1, &perturbv1.Piece{Round: 1, Rows: 2, Ending: perturbv1.Ending_ENDING_TRUNCATED}),
		lesson("a last piece without an ending", 1, &perturbv1.Piece{Round: 1, Rows: 1}))
}

func (s *suite) score(ctx context.Context) error {
	return s.withLearner(ctx, func(learner agent.Learner) (err error) {
		var scores [2]*agent.Evaluation
		for i := range scores {
			if scores[i], err = learner.Score(ctx, agent.Lesson{Snapshot: s.learned.Snapshot, Episodes: s.whole(3), Round: 2, Rounds: 1, Seed: 1}); err != nil {
				return err
			}
		}
		switch e, steps := scores[0], lessonEpisodes*(s.rows()-1); {
		case !reflect.DeepEqual(e, scores[1]):
			return fmt.Errorf("the same episodes scored %+v, then %+v", e, scores[1])
		case e == nil:
		case e.Steps > steps:
			return fmt.Errorf("it scored %d steps, but was given %d", e.Steps, steps)
		case e.PredictiveInformation < e.Interval[0] || e.PredictiveInformation > e.Interval[1]:
			return fmt.Errorf("the predictive information %v is outside its own interval %v", e.PredictiveInformation, e.Interval)
		}
		return nil
	})
}

func (s *suite) actsOnSnapshot(ctx context.Context) error {
	for _, explore := range []bool{true, false} {
		taught := s.subject(agent.Play{Snapshot: s.learned.Snapshot, Explore: explore})
		for result := range conformance.Judge(ctx, taught.RepeatRules()) {
			if result.Verdict == conformance.Failed {
				return fmt.Errorf("with explore %t: %s", explore, result.Detail)
			}
		}
	}
	return nil
}
