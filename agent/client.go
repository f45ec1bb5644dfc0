package agent

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Remote returns an opener for the agents that a daemon serves. Such an agent is
// a [Learner] if the daemon's is.
func Remote(conn *transport.Conn) Opener {
	return func(ctx context.Context, setup Setup) (Agent, error) {
		c := &client{conn: conn, setup: &setup, encoded: &perturbv1.Setup{
			Kind: setup.Kind, ConfigJson: string(setup.Config), Rewards: setup.Rewards,
			Observations: transport.EncodeSpace(setup.Observations), Actions: transport.EncodeSpace(setup.Actions),
		}}
		// A unary call has no heartbeats, so the lease is its deadline.
		ctx, cancel := context.WithTimeoutCause(ctx, conn.Lease(), transport.Overdue(conn.Lease()))
		defer cancel()
		reply, err := perturbv1.NewAgentServiceClient(conn).Describe(ctx, &perturbv1.DescribeRequest{Setup: c.encoded})
		if err != nil {
			return nil, transport.FromStatus(ctx, err)
		}
		c.actTimeout = transport.Timeout(reply.ActTimeout, DefaultActTimeout)
		c.learnTimeout = transport.Timeout(reply.LearnTimeout, DefaultLearnTimeout)
		switch reply.Replay {
		case perturbv1.Replay_REPLAY_UNSPECIFIED:
			return c, nil
		case perturbv1.Replay_REPLAY_NEW, perturbv1.Replay_REPLAY_ALL:
			return &learnerClient{c, Replay(reply.Replay)}, nil
		}
		return nil, transport.Errorf(transport.ErrProtocol, "the agent asks for the unknown replay %d", reply.Replay)
	}
}

type client struct {
	conn                     *transport.Conn
	setup                    *Setup
	encoded                  *perturbv1.Setup
	actTimeout, learnTimeout time.Duration
}

func (c *client) Act(ctx context.Context, play Play) (Actor, error) {
	if err := c.setup.checkLanes(play.Lanes); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.learnTimeout, transport.Overdue(c.learnTimeout))
	defer cancel()
	link, err := transport.Call[*perturbv1.ActRequest, *perturbv1.ActResponse](ctx, c.conn, perturbv1.AgentService_Act_FullMethodName)
	if err != nil {
		return nil, err
	}
	last := &perturbv1.ActRequest{Body: &perturbv1.ActRequest_Open{Open: &perturbv1.OpenAct{
		Setup: c.encoded, SnapshotSize: uint64(len(play.Snapshot)), Lanes: uint32(play.Lanes), Explore: play.Explore,
	}}}
	for chunk := range slices.Chunk(play.Snapshot, chunkBytes) {
		if err := link.Send(ctx, last); err != nil {
			return nil, err
		}
		last = &perturbv1.ActRequest{Body: &perturbv1.ActRequest_Snapshot{Snapshot: chunk}}
	}
	reply, err := link.Exchange(ctx, last, c.learnTimeout)
	if err != nil {
		return nil, err
	}
	if reply.GetReady() == nil {
		return nil, link.Fail(transport.Errorf(transport.ErrProtocol, "the reply to an open is not a ready"))
	}
	return &checkedActor{&actorClient{link, play.Lanes, c.actTimeout}, c.setup, space.NewLanes(play.Lanes)}, nil
}

type actorClient struct {
	link    *transport.Link[*perturbv1.ActRequest, *perturbv1.ActResponse]
	lanes   int
	timeout time.Duration
}

func (a *actorClient) Decide(ctx context.Context, turn Turn) (Decision, error) {
	reply, err := a.link.Exchange(ctx, &perturbv1.ActRequest{Body: &perturbv1.ActRequest_Observe{Observe: &perturbv1.Observe{
		Lanes: space.Abbreviate(turn.Lanes, a.lanes), Observations: turn.Observations, Rewards: turn.Rewards,
		Started: turn.Started, Seeds: turn.Seeds,
	}}}, a.timeout)
	if err != nil {
		return Decision{}, err
	}
	decision := reply.GetDecision()
	if decision == nil || len(decision.States)%2 != 0 {
		return Decision{}, a.link.Fail(transport.Errorf(transport.ErrProtocol, "reply %d is not a decision with two bytes to a state", reply.Number))
	}
	return Decision{Actions: decision.Actions, States: space.View[uint16](decision.States)}, nil
}

func (a *actorClient) Close() error {
	a.link.Close()
	return nil
}

type learnerClient struct {
	*client
	replay Replay
}

func (c *learnerClient) Replay() Replay { return c.replay }

// giveLesson sends a lesson, then passes on replies until take says it is done.
// Learn and Score have the same requests on the wire, so one Go type serves both.
func giveLesson[In transport.Message](ctx context.Context, c *client, method string, lesson Lesson, take func(In) (done bool, _ error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.learnTimeout, transport.Overdue(c.learnTimeout))
	defer cancel()
	link, err := transport.Call[*perturbv1.LearnRequest, In](ctx, c.conn, method)
	if err != nil {
		return err
	}
	defer link.Close()
	err = link.Send(ctx, &perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Open{Open: &perturbv1.OpenLesson{
		Setup: c.encoded, SnapshotSize: uint64(len(lesson.Snapshot)),
		Round: uint32(lesson.Round), Rounds: uint32(lesson.Rounds), Seed: lesson.Seed, Recorded: lesson.Recorded,
	}}})
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(lesson.Snapshot, chunkBytes) {
		if err := link.Send(ctx, &perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Snapshot{Snapshot: chunk}}); err != nil {
			return err
		}
	}
	for episodes, err := range lesson.Episodes {
		if err == nil {
			err = c.setup.encodeEpisodes(episodes, func(message *perturbv1.Episodes) error {
				return link.Send(ctx, &perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Episodes{Episodes: message}})
			})
		}
		if err != nil {
			return err
		}
	}
	err = link.Send(ctx, &perturbv1.LearnRequest{Body: &perturbv1.LearnRequest_Done{Done: &perturbv1.Done{}}})
	for done := false; err == nil && !done; {
		var reply In
		if reply, err = link.Receive(ctx); err == nil {
			done, err = take(reply)
		}
	}
	return err
}

func (c *learnerClient) Learn(ctx context.Context, lesson Lesson) (Learned, error) {
	var learned Learned
	err := giveLesson(ctx, c.client, perturbv1.AgentService_Learn_FullMethodName, lesson, func(reply *perturbv1.LearnResponse) (bool, error) {
		learned.Snapshot = append(learned.Snapshot, reply.GetSnapshot()...)
		learned.Model = append(learned.Model, reply.GetModel()...)
		if max(len(learned.Snapshot), len(learned.Model)) > MaxSnapshotBytes {
			return false, transport.Errorf(transport.ErrExhausted, "the snapshot or model is larger than the limit of %d MiB", MaxSnapshotBytes>>20)
		}
		return reply.GetDone() != nil, nil
	})
	if err == nil && len(learned.Model) > 0 && !json.Valid(learned.Model) {
		err = transport.Errorf(transport.ErrProtocol, "the agent's model is not JSON")
	}
	return learned, err
}

func (c *learnerClient) Score(ctx context.Context, lesson Lesson) (*Evaluation, error) {
	var evaluation *Evaluation
	err := giveLesson(ctx, c.client, perturbv1.AgentService_Score_FullMethodName, lesson, func(reply *perturbv1.ScoreResponse) (bool, error) {
		e := reply.Evaluation
		if e == nil {
			return true, nil
		}
		evaluation = &Evaluation{
			PredictiveInformation: e.PredictiveInformation, Interval: [2]float64{e.IntervalLow, e.IntervalHigh},
			LogLoss: e.LogLoss, Steps: int(e.Steps), Baselines: e.Baselines,
		}
		return true, evaluation.check()
	})
	if err != nil {
		return nil, err
	}
	return evaluation, nil
}
