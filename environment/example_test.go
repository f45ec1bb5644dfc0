package environment_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// relay is a lamp that follows its switch nine times in ten.
type relay struct{ sources []rand.PCG }

func openRelay(_ context.Context, request environment.Request) (environment.Environment, error) {
	return relay{make([]rand.PCG, request.Lanes)}, nil
}

func (relay) Spec() environment.Spec {
	return environment.Spec{
		Observations: space.Space{{Name: "lamp", Labels: []string{"dark", "lit"}}},
		Actions:      space.Space{{Name: "switch", Labels: []string{"off", "on"}}},
		Reproducible: true,
	}
}

func (r relay) Reset(_ context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	space.Seed(r.sources, lanes, seeds)
	return environment.Outcome{Observations: space.Batch{make([]byte, len(lanes))}}, nil
}

func (r relay) Step(_ context.Context, lanes []uint32, actions space.Batch) (environment.Outcome, error) {
	lamps := make([]byte, len(lanes))
	for i, lane := range lanes {
		if r.sources[lane].Uint64()%10 != 0 {
			lamps[i] = actions[0][i]
		}
	}
	return environment.Outcome{Observations: space.Batch{lamps}}, nil
}

func (relay) Close() error { return nil }

// A program of its own needs only environment.Serve(ctx, openRelay). This example
// serves and calls in one process.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server := must(transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, environment.Service(openRelay)))
	go func() { _ = server.Serve(ctx) }()

	conn := must(transport.Dial(server.Address(), transport.DialOptions{}))
	defer conn.Close()
	env := must(environment.Remote(conn)(ctx, environment.Request{Lanes: 2}))
	defer env.Close()
	lanes := space.AllLanes(2)
	must(env.Reset(ctx, lanes, []uint64{1, 2}))
	outcome := must(env.Step(ctx, lanes, space.Batch{{0, 1}}))
	for _, lamp := range outcome.Observations[0] {
		fmt.Println(env.Spec().Observations[0].Choice(int(lamp)))
	}
	// Output:
	// dark
	// lit
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
