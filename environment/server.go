package environment

import (
	"context"
	"errors"
	"log/slog"
	"math"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/transport"
)

// Serve makes this process a daemon for the environments that open returns. It
// suits both `command:` and `address:`; see [transport.RunDaemon].
func Serve(ctx context.Context, open Opener) error {
	return transport.RunDaemon(ctx, transport.ListenOptions{}, Service(open))
}

// Service returns the gRPC service for the environments that open returns.
func Service(open Opener) transport.Service {
	return func(registrar grpc.ServiceRegistrar) {
		perturbv1.RegisterEnvironmentServiceServer(registrar, &server{open: open})
	}
}

type server struct {
	perturbv1.UnimplementedEnvironmentServiceServer
	open Opener
}

type serverLink = transport.Link[*perturbv1.RunResponse, *perturbv1.RunRequest]

func (s *server) Run(stream perturbv1.EnvironmentService_RunServer) error {
	return transport.Accept(stream, func(ctx context.Context, link *serverLink) error {
		if err := s.hold(ctx, link); err != nil {
			return err
		}
		return link.Send(ctx, &perturbv1.RunResponse{Body: &perturbv1.RunResponse_Closed{Closed: &perturbv1.Closed{}}})
	})
}

// hold keeps an environment from the client's open to its close.
func (s *server) hold(ctx context.Context, link *serverLink) (err error) {
	first, err := link.Receive(ctx)
	if err != nil {
		return err
	}
	open := first.GetOpen()
	if open == nil {
		return transport.Errorf(transport.ErrProtocol, "the first message is not an open")
	}
	env, err := openChecked(ctx, s.open, Request{
		Kind: open.Kind, Config: []byte(open.ConfigJson), Lanes: int(open.Lanes), Resume: open.Resume,
	})
	if err != nil {
		return err
	}
	// Only a simulation that hangs may be left behind. Anything else may be real,
	// and is better late at its safe state than never.
	if transport.AllowStop(ctx, env.spec.StopTimeout); !env.spec.Reproducible {
		transport.AllowStop(ctx, math.MaxInt64)
	}
	defer func() {
		if closeErr := env.Close(); closeErr != nil {
			// The client may be gone, so the daemon's own log gets it too.
			slog.Error("the environment failed to close", "error", closeErr)
			if errors.Is(err, transport.ErrHungUp) {
				err = nil
			}
			err = errors.Join(err, closeErr)
		}
	}()

	reply := &perturbv1.RunResponse{Body: &perturbv1.RunResponse_Opened{Opened: encodeSpec(env.spec)}}
	for {
		if err := link.Send(ctx, reply); err != nil {
			return err
		}
		request, err := link.Receive(ctx)
		if err != nil {
			return err
		}
		var outcome Outcome
		switch body := request.Body.(type) {
		case *perturbv1.RunRequest_Reset_:
			outcome, err = env.Reset(ctx, body.Reset_.GetLanes(), body.Reset_.GetSeeds())
		case *perturbv1.RunRequest_Step:
			outcome, err = env.Step(ctx, env.lanes.Expand(body.Step.GetLanes()), body.Step.GetActions())
		case *perturbv1.RunRequest_Close:
			return nil
		default:
			err = transport.Errorf(transport.ErrProtocol, "message %d is not a reset, a step or a close", request.Number)
		}
		if err != nil {
			return err
		}
		reply = &perturbv1.RunResponse{Body: &perturbv1.RunResponse_Outcome{Outcome: encodeOutcome(outcome)}}
	}
}

func encodeSpec(spec Spec) *perturbv1.Opened {
	return &perturbv1.Opened{
		Observations: transport.EncodeSpace(spec.Observations),
		Actions:      transport.EncodeSpace(spec.Actions),
		Rewards:      spec.Rewards,
		Times:        spec.Times,
		Capacity:     uint32(spec.Capacity),
		Reproducible: spec.Reproducible,
		Identity:     transport.Text(spec.Identity),
		StepTimeout:  durationpb.New(spec.StepTimeout),
		StopTimeout:  durationpb.New(spec.StopTimeout),
		Period:       durationpb.New(spec.Period),
	}
}

func encodeOutcome(outcome Outcome) *perturbv1.Outcome {
	encoded := &perturbv1.Outcome{Observations: outcome.Observations, Rewards: outcome.Rewards, Times: outcome.Times}
	for _, end := range outcome.Ends {
		encoded.Ends = append(encoded.Ends, &perturbv1.End{
			Lane: end.Lane, Ending: perturbv1.Ending(end.Ending), Cause: transport.Text(end.Cause),
		})
	}
	return encoded
}
