package environment

import (
	"context"
	"time"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// OpenTimeout is the longest that opening may take, heartbeats or not.
const OpenTimeout = 10 * time.Minute

// Remote returns an opener for the environments that a daemon serves. Each holds
// one stream. Giving up on a call, by its context, ends the stream, and the
// daemon then goes safe by itself.
func Remote(conn *transport.Conn) Opener {
	return Checked(func(ctx context.Context, request Request) (Environment, error) {
		link, err := transport.Call[*perturbv1.RunRequest, *perturbv1.RunResponse](ctx, conn, perturbv1.EnvironmentService_Run_FullMethodName)
		if err != nil {
			return nil, err
		}
		reply, err := link.Exchange(ctx, &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Open{Open: &perturbv1.Open{
			Kind: request.Kind, ConfigJson: string(request.Config), Lanes: uint32(request.Lanes), Resume: request.Resume,
		}}}, OpenTimeout)
		if err != nil {
			return nil, err
		}
		if reply.GetOpened() == nil {
			return nil, link.Fail(transport.Errorf(transport.ErrProtocol, "the reply to an open is not an opened"))
		}
		spec := decodeSpec(reply.GetOpened())
		return &client{link: link, spec: spec, lanes: spec.Lanes(request.Lanes)}, nil
	})
}

type client struct {
	link  *transport.Link[*perturbv1.RunRequest, *perturbv1.RunResponse]
	spec  Spec
	lanes int
}

func (c *client) Spec() Spec { return c.spec }

func (c *client) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (Outcome, error) {
	return c.ask(ctx, &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Reset_{Reset_: &perturbv1.Reset{Lanes: lanes, Seeds: seeds}}})
}

func (c *client) Step(ctx context.Context, lanes []uint32, actions space.Batch) (Outcome, error) {
	step := &perturbv1.Step{Lanes: space.Abbreviate(lanes, c.lanes), Actions: actions}
	return c.ask(ctx, &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Step{Step: step}})
}

func (c *client) ask(ctx context.Context, request *perturbv1.RunRequest) (Outcome, error) {
	reply, err := c.link.Exchange(ctx, request, c.spec.StepTimeout)
	if err != nil {
		return Outcome{}, err
	}
	encoded := reply.GetOutcome()
	if encoded == nil {
		return Outcome{}, c.link.Fail(transport.Errorf(transport.ErrProtocol, "reply %d is not an outcome", reply.Number))
	}
	outcome := Outcome{Observations: encoded.Observations, Rewards: encoded.Rewards, Times: encoded.Times}
	for _, end := range encoded.Ends {
		outcome.Ends = append(outcome.Ends, End{Lane: end.Lane, Ending: transport.DecodeEnding(end.Ending), Cause: end.Cause})
	}
	return outcome, nil
}

// Close waits until the environment is safe. If the stream has failed, it
// returns why, since nobody is left to say whether it is.
func (c *client) Close() error {
	defer c.link.Close()
	if err := c.link.Err(); err != nil {
		return err
	}
	request := &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Close{Close: &perturbv1.Close{}}}
	reply, err := c.link.Exchange(context.Background(), request, c.spec.StopTimeout)
	if err == nil && reply.GetClosed() == nil {
		return transport.Errorf(transport.ErrProtocol, "the reply to a close is not a closed")
	}
	return err
}

func decodeSpec(opened *perturbv1.Opened) Spec {
	return Spec{
		Observations: transport.DecodeSpace(opened.Observations),
		Actions:      transport.DecodeSpace(opened.Actions),
		Rewards:      opened.Rewards,
		Times:        opened.Times,
		Capacity:     int(opened.Capacity),
		Reproducible: opened.Reproducible,
		Identity:     opened.Identity,
		StepTimeout:  transport.Timeout(opened.StepTimeout, DefaultStepTimeout),
		StopTimeout:  transport.Timeout(opened.StopTimeout, DefaultStopTimeout),
		Period:       transport.Timeout(opened.Period, 0),
	}
}
