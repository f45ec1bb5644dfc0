// Package agenttest checks an agent against the protocol. Call [Run] from a
// test; `orchestrator check` applies the same [Rules] to any daemon.
package agenttest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/perturb/perturb/agent"
	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

// Run serves an agent on loopback, and fails the test for each rule that it
// breaks. The setup is [Completed] first.
func Run(t conformance.T, open agent.Opener, setup agent.Setup) {
	t.Helper()
	conformance.Test(t, agent.Service(open), func(daemon conformance.Daemon) []conformance.Rule { return Rules(daemon, setup) })
}

// Completed returns a setup with the channels of a small discrete task, if it has
// none of its own.
func Completed(setup agent.Setup) agent.Setup {
	if len(setup.Observations) == 0 {
		setup.Observations = space.Space{{Name: "spin", Levels: []float64{-1, 1}}}
		setup.Actions = space.Space{{Name: "field", Levels: []float64{-1, 0, 1}}}
		setup.Rewards = true
	}
	return setup
}

type (
	request = *perturbv1.ActRequest
	reply   = *perturbv1.ActResponse
	stream  = conformance.Stream[request, reply]
)

type suite struct {
	setup   agent.Setup
	encoded *perturbv1.Setup
	wire    *conformance.Wire[request, reply]

	learns    bool
	playFault error          // What cut the first play short.
	learned   *agent.Learned // From the first lesson, once that is known to work.
}

// Rules returns the rules for the agent at a daemon, which are to be judged once,
// in order. The setup is as for [Run].
func Rules(daemon conformance.Daemon, setup agent.Setup) []conformance.Rule {
	setup = Completed(setup)
	s := &suite{setup: setup, encoded: &perturbv1.Setup{
		Kind: setup.Kind, ConfigJson: string(setup.Config), Rewards: setup.Rewards,
		Observations: transport.EncodeSpace(setup.Observations), Actions: transport.EncodeSpace(setup.Actions),
	}}
	s.wire = &conformance.Wire[request, reply]{
		Daemon: daemon, Method: perturbv1.AgentService_Act_FullMethodName,
		Open: func(lanes int) request {
			return &perturbv1.ActRequest{Body: &perturbv1.ActRequest_Open{Open: &perturbv1.OpenAct{Setup: s.encoded, Lanes: uint32(lanes)}}}
		},
		Opened: "ready", Later: s.observe(func(*perturbv1.Observe) {}), OpenTimeout: agent.DefaultActTimeout,
	}
	untaught := s.subject(agent.Play{Explore: true})
	return slices.Concat(
		[]conformance.Rule{{Name: "describe", Demands: "Describe accepts the setup, and says whether the agent learns.", Check: s.describe}},
		s.wire.Rules(),
		[]conformance.Rule{
			{Name: "numbers", Demands: "Replies are numbered 1, 2, 3, ...", Check: s.numbers},
			{Name: "decisions", Demands: "A decision holds one action within its space for each lane asked, and a state for each or for none.", Check: func(ctx context.Context) error {
				s.playFault = s.survey(ctx, untaught)
				return s.playFault
			}},
			{Name: "refuses bad input", Demands: "A wrong setup, lane, seed or observation is refused with INVALID_ARGUMENT.", Check: s.refusesInput},
		},
		conformance.Provided(s.unlessPlayable, append([]conformance.Rule{untaught.SeedRule(nil)}, untaught.RepeatRules()...)...),
		conformance.Provided(s.unlessLearner, s.learningRules()...),
	)
}

func (s *suite) unlessPlayable() string {
	if s.playFault != nil {
		return "no episode could be played"
	}
	return ""
}

func (s *suite) unlessLearner() string {
	if !s.learns {
		return "it does not learn"
	}
	return s.unlessPlayable()
}

// with runs a function on the orchestrator's own client, so what passes is what
// a run accepts.
func (s *suite) with(ctx context.Context, use func(agent.Agent) error) error {
	return s.wire.With(func(conn *transport.Conn) error {
		remote, err := agent.Remote(conn)(ctx, s.setup)
		if err != nil {
			return err
		}
		return use(remote)
	})
}

func (s *suite) describe(ctx context.Context) error {
	return s.with(ctx, func(remote agent.Agent) error {
		_, s.learns = remote.(agent.Learner)
		return nil
	})
}

// observe returns a right first request for one lane, after a change.
func (s *suite) observe(change func(*perturbv1.Observe)) request {
	observe := &perturbv1.Observe{Observations: conformance.Sample(s.setup.Observations), Started: []uint32{0}, Seeds: []uint64{1}}
	if s.setup.Rewards {
		observe.Rewards = []float64{0}
	}
	change(observe)
	return &perturbv1.ActRequest{Body: &perturbv1.ActRequest_Observe{Observe: observe}}
}

func (s *suite) numbers(ctx context.Context) error {
	return s.wire.Stream(ctx, 1, func(stream *stream) (err error) {
		stream.Timeout = agent.DefaultActTimeout
		for turn := 0; turn < 10 && err == nil; turn++ {
			_, err = stream.Ask(s.wire.Later, "decision")
		}
		if errors.Is(err, conformance.ErrNumber) {
			return err
		} else if err != nil {
			return conformance.Skip("%v", err)
		}
		return nil
	})
}

func (s *suite) refusesInput(ctx context.Context) error {
	sending := func(what string, change func(*perturbv1.Observe)) conformance.Misstep[request, reply] {
		return conformance.Sending[reply]("an `observe` "+what, s.observe(change))
	}
	missteps := []conformance.Misstep[request, reply]{
		sending("in a lane that has not started", func(o *perturbv1.Observe) { o.Started, o.Seeds = nil, nil }),
		sending("that starts a lane without a seed", func(o *perturbv1.Observe) { o.Seeds = nil }),
		sending("in lane 1 of a stream of one lane", func(o *perturbv1.Observe) { o.Lanes, o.Started = []uint32{1}, []uint32{1} }),
		sending("whose batch is empty", func(o *perturbv1.Observe) { o.Observations = s.setup.Observations.NewBatch(0) }),
	}
	if outside := conformance.Outside(s.setup.Observations); outside != nil {
		missteps = append(missteps, sending("outside its space", func(o *perturbv1.Observe) { o.Observations = outside }))
	}
	return errors.Join(s.wire.Refuses(ctx, 1, codes.InvalidArgument, missteps...), s.wire.With(func(conn *transport.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, conformance.Patience)
		defer cancel()
		blind := &perturbv1.Setup{Kind: s.encoded.Kind, ConfigJson: s.encoded.ConfigJson, Actions: s.encoded.Actions}
		_, err := perturbv1.NewAgentServiceClient(conn).Describe(ctx, &perturbv1.DescribeRequest{Setup: blind})
		if err := conformance.WantStatus(err, codes.InvalidArgument); err != nil {
			return fmt.Errorf("a Describe of a setup without observations: %w", err)
		}
		return nil
	}))
}
