package conformance_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/agenttest"
	"github.com/perturb/perturb/agent/random"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/envtest"
	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

func environmentRules(daemon conformance.Daemon) []conformance.Rule {
	return envtest.NewSuite(daemon, envtest.Options{}).Rules()
}

func agentRules(daemon conformance.Daemon) []conformance.Rule {
	return agenttest.Rules(daemon, agent.Setup{})
}

func TestSoundPeersPass(t *testing.T) {
	t.Parallel()
	envtest.Run(t, openDice(func(*dice) {}), envtest.Options{})
	agenttest.Run(t, openCounter(func(*counter) {}), agent.Setup{})
}

func TestBrokenEnvironmentsAreCaught(t *testing.T) {
	t.Parallel()
	world := func(change func(*dice)) transport.Service { return environment.Service(openDice(change)) }
	sound := world(func(*dice) {})
	sending := func(change func(*perturbv1.RunResponse, *perturbv1.Outcome)) transport.Service {
		return tampering{sent: func(message proto.Message) bool {
			if reply := message.(*perturbv1.RunResponse); reply.GetOutcome() != nil && reply.Number > 3 {
				change(reply, reply.GetOutcome())
			}
			return true
		}}.of(sound)
	}
	seeding := func(seed func(lane uint32, seeds []uint64, i int) (uint64, bool)) transport.Service {
		return world(func(d *dice) { d.seed = seed })
	}
	var entropy atomic.Uint64
	for _, c := range []struct {
		name      string
		service   transport.Service
		rule, how string
	}{
		{"a short batch", sending(func(_ *perturbv1.RunResponse, o *perturbv1.Outcome) { o.Observations[0] = o.Observations[0][1:] }),
			`"outcomes" is broken`, `the batch of channel "pips" has`},
		{"a value outside its space", sending(func(_ *perturbv1.RunResponse, o *perturbv1.Outcome) { o.Observations[0][0] = 6 }),
			`"outcomes" is broken`, "the index 6, outside its 6 choices"},
		{"a repeated number", sending(func(reply *perturbv1.RunResponse, _ *perturbv1.Outcome) { reply.Number = min(reply.Number, 5) }),
			`"numbers" is broken`, "reply 6 has the number 5"},
		{"a last observation left out", sending(func(_ *perturbv1.RunResponse, o *perturbv1.Outcome) {
			o.Observations[0] = o.Observations[0][len(o.Ends):]
		}),
			`"last observation" is broken`, "holds no observations for them"},
		{"a stale last observation", world(func(d *dice) { d.last = func(previous, _ byte) byte { return previous } }),
			`"last observation" is broken`, "repeats the one before"},
		{"a zeroed last observation", world(func(d *dice) { d.last = func(_, _ byte) byte { return 0 } }),
			`"last observation" is broken`, "has one fixed value"},
		{"all lanes seeded alike", seeding(func(_ uint32, seeds []uint64, _ int) (uint64, bool) { return seeds[0], true }),
			`"own seed" is broken`, "seeded alike"},
		{"seeds ignored", seeding(func(uint32, []uint64, int) (uint64, bool) { return 8, true }),
			`"own seed" may be broken`, "every seed gave the same episode"},
		{"the lane in the seed", seeding(func(lane uint32, seeds []uint64, i int) (uint64, bool) { return seeds[i] + uint64(lane), true }),
			`"any lane" is broken`, "in another lane"},
		{"never reproducible", seeding(func(uint32, []uint64, int) (uint64, bool) { return entropy.Add(1), true }),
			`"same seed" is broken`, "on a second stream"},
		{"reproducible only at first", world(func(d *dice) {
			seeded := map[uint32]bool{}
			d.seed = func(lane uint32, seeds []uint64, i int) (uint64, bool) {
				defer func() { seeded[lane] = true }()
				return seeds[i], !seeded[lane]
			}
		}), `"later episodes" is broken`, "after other episodes"},
		{"one status for everything", tampering{ended: func(err error) error { return errors.New(err.Error()) }}.of(sound),
			`"refuses disorder" is broken`, "ended with UNKNOWN (a message has the number 1, want 2), want the status FAILED_PRECONDITION"},
		{"clipped actions", tampering{received: func(message proto.Message) {
			if actions := message.(*perturbv1.RunRequest).GetStep().GetActions(); len(actions) > 0 {
				clear(actions[0])
			}
		}}.of(sound), `"refuses bad actions" is broken`, "outside its space: it was answered with `outcome`"},
		{"no heartbeats", tampering{sent: func(message proto.Message) bool { return proto.Size(message) > 0 }}.of(sound),
			`"heartbeats" is broken`, "waiting for a heartbeat"},
		{"no observation", world(func(d *dice) { d.spec.Observations = nil }), `"open" is broken`, "declares no observation"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			wantFirst(t, c.service, environmentRules, c.rule, c.how)
		})
	}
}

func TestBrokenAgentsAreCaught(t *testing.T) {
	t.Parallel()
	sound := agent.Service(random.Open)
	sending := func(change func(*perturbv1.ActResponse, *perturbv1.Decision)) transport.Service {
		return tampering{sent: func(message proto.Message) bool {
			if reply := message.(*perturbv1.ActResponse); reply.GetDecision() != nil && reply.Number > 3 {
				change(reply, reply.GetDecision())
			}
			return true
		}}.of(sound)
	}
	learner := func(change func(*counter)) transport.Service { return agent.Service(openCounter(change)) }
	var lessons atomic.Int64
	for _, c := range []struct {
		name      string
		service   transport.Service
		rule, how string
	}{
		{"a short batch", sending(func(_ *perturbv1.ActResponse, d *perturbv1.Decision) { d.Actions[0] = d.Actions[0][1:] }),
			`"decisions" is broken`, `the batch of channel "field" has`},
		{"a value outside its space", sending(func(_ *perturbv1.ActResponse, d *perturbv1.Decision) { d.Actions[0][0] = 3 }),
			`"decisions" is broken`, "outside its 3 choices"},
		{"a repeated number", sending(func(reply *perturbv1.ActResponse, _ *perturbv1.Decision) { reply.Number = 3 }),
			`"numbers" is broken`, "reply 4 has the number 3"},
		{"all lanes seeded alike", tampering{received: func(message proto.Message) {
			seeds := message.(*perturbv1.ActRequest).GetObserve().GetSeeds()
			for i := range seeds {
				seeds[i] = seeds[0]
			}
		}}.of(sound), `"own seed" is broken`, "seeded alike"},
		{"a memory between calls", learner(func(c *counter) { c.extra = func(int) int { return int(lessons.Add(1)) } }),
			`"keeps nothing" is broken`, "after another lesson"},
		{"chunks that matter", learner(func(c *counter) { c.extra = func(chunks int) int { return chunks } }),
			`"any chunks" is broken`, "split over several messages"},
		{"a figure outside its interval", learner(func(c *counter) { c.interval = [2]float64{1, 2} }),
			`"score" is broken`, "outside its own interval"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			wantFirst(t, c.service, agentRules, c.rule, c.how)
		})
	}
}

// watched counts the resets of an environment.
type watched struct {
	environment.Environment
	resets *atomic.Int64
}

func (w watched) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	w.resets.Add(1)
	return w.Environment.Reset(ctx, lanes, seeds)
}

func TestWhatMayBeRealMovesOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	for _, move := range []bool{false, true} {
		var resets atomic.Int64
		envtest.Run(t, func(ctx context.Context, request environment.Request) (environment.Environment, error) {
			env, err := openDice(func(d *dice) { d.spec.Reproducible, d.spec.Capacity = false, 1 })(ctx, request)
			return watched{env, &resets}, err
		}, envtest.Options{Move: move})
		if moved := resets.Load() > 0; moved != move {
			t.Errorf("with Move %t there were %d resets", move, resets.Load())
		}
	}
}
