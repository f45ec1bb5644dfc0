// Package envtest checks an environment against the protocol. Call [Run] from a
// test; `orchestrator check` applies the same [Suite] to any daemon.
package envtest

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/perturb/perturb/environment"
	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

// Options says which environment to ask for, and what may be done to it.
type Options struct {
	Kind   string
	Config string // A JSON object, or empty.
	// Move allows episodes, with random actions, in an environment that is not
	// reproducible and so may be real. Without it, such an environment is only
	// opened and closed.
	Move bool
}

// Run serves an environment on loopback, and fails the test for each rule that
// it breaks.
func Run(t conformance.T, open environment.Opener, options Options) {
	t.Helper()
	conformance.Test(t, environment.Service(open), func(daemon conformance.Daemon) []conformance.Rule {
		return NewSuite(daemon, options).Rules()
	})
}

type (
	request = *perturbv1.RunRequest
	reply   = *perturbv1.RunResponse
	stream  = conformance.Stream[request, reply]
	misstep = conformance.Misstep[request, reply]
)

// Suite checks one daemon, once.
type Suite struct {
	// Spec is what the environment declared, once the first rule has passed.
	Spec environment.Spec

	options Options
	wire    *conformance.Wire[request, reply]
	survey  survey
}

var closeRequest = &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Close{Close: &perturbv1.Close{}}}

// NewSuite prepares to check a daemon.
func NewSuite(daemon conformance.Daemon, options Options) *Suite {
	return &Suite{options: options, wire: &conformance.Wire[request, reply]{
		Daemon: daemon, Method: perturbv1.EnvironmentService_Run_FullMethodName,
		Open: func(lanes int) request {
			return &perturbv1.RunRequest{Body: &perturbv1.RunRequest_Open{Open: &perturbv1.Open{
				Kind: options.Kind, ConfigJson: options.Config, Lanes: uint32(lanes),
			}}}
		},
		Opened: "opened", Later: closeRequest, OpenTimeout: environment.OpenTimeout,
	}}
}

// Rules returns the rules, which are to be judged in order.
func (s *Suite) Rules() []conformance.Rule {
	subject := &conformance.Subject{Open: s.session, Lanes: s.lanes, Gives: "observation or reward", Takes: "action"}
	ignored := conformance.Doubt("every seed gave the same episode, which is right only for a world without chance")
	return slices.Concat(
		[]conformance.Rule{
			{Name: "open", Demands: "An open is answered with a valid declaration, and a close with closed.", Check: s.declare},
			{Name: "close", Demands: "A stream ends with OK after closed.", Check: s.close},
		},
		s.wire.Rules(),
		conformance.Provided(s.unlessMovable, s.surveyRules()...),
		conformance.Provided(s.unlessPlayable, s.refusalRules()...),
		conformance.Provided(s.unlessPlayable, subject.SeedRule(ignored)),
		conformance.Provided(s.unlessReproducible, subject.RepeatRules()...),
	)
}

func (s *Suite) lanes() int { return min(s.Spec.Lanes(conformance.Lanes), s.Spec.MaxLanes()) }

func (s *Suite) unlessMovable() string {
	if !s.Spec.Reproducible && !s.options.Move {
		return "it is not reproducible, so it may be real; --move allows episodes"
	}
	return ""
}

func (s *Suite) unlessPlayable() string {
	if reason := s.unlessMovable(); reason != "" || s.survey.fault == nil {
		return reason
	}
	return "no episode could be played"
}

func (s *Suite) unlessReproducible() string {
	if !s.Spec.Reproducible {
		return "it does not claim to be reproducible"
	}
	return s.unlessPlayable()
}

// declare uses the orchestrator's own client, so what passes here is what a run accepts.
func (s *Suite) declare(ctx context.Context) error {
	return s.wire.With(func(conn *transport.Conn) error {
		env, err := environment.Remote(conn)(ctx, environment.Request{Kind: s.options.Kind, Config: []byte(s.options.Config), Lanes: 1})
		if err != nil {
			return err
		}
		spec := env.Spec()
		if err := env.Close(); err != nil {
			return fmt.Errorf("closing: %w", err)
		}
		s.Spec, s.wire.StopTimeout = spec, spec.StopTimeout
		return nil
	})
}

func (s *Suite) close(ctx context.Context) error {
	return s.wire.Stream(ctx, 1, func(stream *stream) error {
		if _, err := stream.Ask(closeRequest, "closed"); err != nil {
			return err
		}
		return stream.WantEnd(codes.OK)
	})
}
