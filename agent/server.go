package agent

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Serve makes this process a daemon for the agents that open returns. It suits
// both `command:` and `address:`; see [transport.RunDaemon].
func Serve(ctx context.Context, open Opener) error {
	return transport.RunDaemon(ctx, transport.ListenOptions{}, Service(open))
}

// Service returns the gRPC service for the agents that open returns.
func Service(open Opener) transport.Service {
	return func(registrar grpc.ServiceRegistrar) {
		perturbv1.RegisterAgentServiceServer(registrar, &server{open: open})
	}
}

type server struct {
	perturbv1.UnimplementedAgentServiceServer
	open Opener
}

func (s *server) agentFor(ctx context.Context, encoded *perturbv1.Setup) (Agent, *Setup, error) {
	if encoded == nil {
		return nil, nil, transport.Errorf(transport.ErrProtocol, "the call does not begin with a setup")
	}
	setup := Setup{
		Kind: encoded.Kind, Config: []byte(encoded.ConfigJson), Rewards: encoded.Rewards,
		Observations: transport.DecodeSpace(encoded.Observations), Actions: transport.DecodeSpace(encoded.Actions),
	}
	if err := setup.Validate(); err != nil {
		return nil, nil, transport.Errorf(transport.ErrInvalid, "%w", err)
	}
	if len(setup.Config) == 0 {
		setup.Config = []byte("{}")
	}
	agent, err := s.open(ctx, setup)
	return agent, &setup, err
}

func (s *server) Describe(ctx context.Context, request *perturbv1.DescribeRequest) (*perturbv1.DescribeResponse, error) {
	agent, _, err := s.agentFor(ctx, request.Setup)
	if err != nil {
		return nil, err
	}
	reply := &perturbv1.DescribeResponse{}
	if learner, ok := agent.(Learner); ok {
		reply.Replay = perturbv1.Replay(learner.Replay())
	}
	if slow, ok := agent.(Slow); ok {
		act, learn := slow.Timeouts()
		reply.ActTimeout, reply.LearnTimeout = durationpb.New(act), durationpb.New(learn)
	}
	return reply, nil
}

type snapshotRequest interface {
	transport.Message
	GetSnapshot() []byte
}

// receiveSnapshot grows with what really arrives, not with the size claimed.
func receiveSnapshot[Out transport.Message, In snapshotRequest](ctx context.Context, link *transport.Link[Out, In], size uint64) ([]byte, error) {
	if size > MaxSnapshotBytes {
		return nil, transport.Errorf(transport.ErrExhausted, "a snapshot of %d bytes is larger than the limit of %d MiB", size, MaxSnapshotBytes>>20)
	}
	var snapshot []byte
	for len(snapshot) < int(size) {
		message, err := link.Receive(ctx)
		if err != nil {
			return nil, err
		}
		chunk := message.GetSnapshot()
		if snapshot = append(snapshot, chunk...); len(chunk) == 0 || len(snapshot) > int(size) {
			return nil, transport.Errorf(transport.ErrProtocol, "the snapshot has %d bytes, want the %d announced", len(snapshot), size)
		}
	}
	return snapshot, nil
}

func (s *server) Act(stream perturbv1.AgentService_ActServer) error {
	return transport.Accept(stream, func(ctx context.Context, link *transport.Link[*perturbv1.ActResponse, *perturbv1.ActRequest]) error {
		first, err := link.Receive(ctx)
		if err != nil {
			return err
		}
		open := first.GetOpen()
		agent, setup, err := s.agentFor(ctx, open.GetSetup())
		if err != nil {
			return err
		}
		play := Play{Lanes: int(open.Lanes), Explore: open.Explore}
		if err := setup.checkLanes(play.Lanes); err != nil {
			return err
		}
		if play.Snapshot, err = receiveSnapshot(ctx, link, open.SnapshotSize); err != nil {
			return err
		}
		unchecked, err := agent.Act(ctx, play)
		if err != nil {
			return err
		}
		actor := &checkedActor{unchecked, setup, space.NewLanes(play.Lanes)}
		defer actor.Close()

		reply := &perturbv1.ActResponse{Body: &perturbv1.ActResponse_Ready{Ready: &perturbv1.Ready{}}}
		for {
			if err := link.Send(ctx, reply); err != nil {
				return err
			}
			request, err := link.Receive(ctx)
			if err != nil {
				return err
			}
			observe := request.GetObserve()
			if observe == nil {
				return transport.Errorf(transport.ErrProtocol, "message %d is not an observe", request.Number)
			}
			decision, err := actor.Decide(ctx, Turn{
				Lanes: actor.lanes.Expand(observe.Lanes), Observations: observe.Observations, Rewards: observe.Rewards,
				Started: observe.Started, Seeds: observe.Seeds,
			})
			if err != nil {
				return err
			}
			reply = &perturbv1.ActResponse{Body: &perturbv1.ActResponse_Decision{Decision: &perturbv1.Decision{
				Actions: decision.Actions, States: space.Column(decision.States),
			}}}
		}
	})
}
