package agent_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// copycat answers each observation with the action of the same number.
type copycat struct{}

func openCopycat(_ context.Context, setup agent.Setup) (agent.Agent, error) {
	if len(setup.Actions) != 1 || !setup.Actions[0].Discrete() || setup.Actions[0].Choices() != setup.Observations[0].Choices() {
		return nil, transport.Errorf(transport.ErrInvalid, "want one discrete action with as many choices as the first observation")
	}
	return copycat{}, nil
}

func (copycat) Act(context.Context, agent.Play) (agent.Actor, error) {
	return agent.ActorFunc(func(_ context.Context, turn agent.Turn) (agent.Decision, error) {
		return agent.Decision{Actions: space.Batch{slices.Clone(turn.Observations[0])}}, nil
	}), nil
}

// A program of its own needs only agent.Serve(ctx, openCopycat). This example
// serves and calls in one process.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server := must(transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, agent.Service(openCopycat)))
	go func() { _ = server.Serve(ctx) }()

	conn := must(transport.Dial(server.Address(), transport.DialOptions{}))
	defer conn.Close()
	remote := must(agent.Remote(conn)(ctx, agent.Setup{
		Observations: space.Space{{Name: "spin", Levels: []float64{-1, 1}}},
		Actions:      space.Space{{Name: "field", Levels: []float64{-0.5, 0.5}}},
	}))
	actor := must(remote.Act(ctx, agent.Play{Lanes: 3}))
	defer actor.Close()
	lanes := space.AllLanes(3)
	decision := must(actor.Decide(ctx, agent.Turn{Lanes: lanes, Observations: space.Batch{{1, 0, 1}}, Started: lanes, Seeds: []uint64{1, 2, 3}}))
	fmt.Printf("%d\n", decision.Actions[0])
	// Output: [1 0 1]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
