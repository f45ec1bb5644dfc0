package check

import (
	"context"
	"errors"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/agenttest"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

// A daemon that serves one thing needs no kind or settings. Our own serve
// several and do, so where the user gave none and is refused, a sample stands in.

var sampleWorlds = []environment.Request{
	{Kind: "spin", Config: []byte(`{"couplings": [0.7, -0.5], "fields": [-0.4, 0, 0.8]}`)},
	{Kind: "machine", Config: []byte(`{"transitions": [
		{"from": "A", "observation": 0, "to": "A", "probability": 0.5},
		{"from": "A", "observation": 1, "to": "B", "probability": 0.5},
		{"from": "B", "observation": 1, "to": "A", "probability": 1}]}`)},
}

func worldFor(ctx context.Context, daemon conformance.Daemon, asked environment.Request) environment.Request {
	try := func(request environment.Request) error {
		return daemon.With(func(conn *transport.Conn) error {
			request.Lanes = 1
			env, err := environment.Remote(conn)(ctx, request)
			if err != nil {
				return err
			}
			return env.Close()
		})
	}
	if string(asked.Config) != "{}" || !errors.Is(try(asked), transport.ErrInvalid) {
		return asked
	}
	for _, sample := range sampleWorlds {
		if (asked.Kind == "" || asked.Kind == sample.Kind) && try(sample) == nil {
			return sample
		}
	}
	return asked
}

func kindFor(ctx context.Context, daemon conformance.Daemon, setup agent.Setup) string {
	const sample = "interactive"
	try := func(kind string) error {
		return daemon.With(func(conn *transport.Conn) error {
			setup := agenttest.Completed(setup)
			setup.Kind = kind
			_, err := agent.Remote(conn)(ctx, setup)
			return err
		})
	}
	if setup.Kind == "" && errors.Is(try(""), transport.ErrInvalid) && try(sample) == nil {
		return sample
	}
	return setup.Kind
}
