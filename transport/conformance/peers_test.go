package conformance_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/random"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
	"github.com/perturb/perturb/transport/conformance"
)

// dice is a world that throws a die, and cuts each episode off after ten steps.
type dice struct {
	spec    environment.Spec
	sources []rand.PCG
	steps   []int
	// seed and last, if set, break it.
	seed func(lane uint32, seeds []uint64, i int) (seed uint64, taken bool)
	last func(previous, thrown byte) byte
	seen []byte
}

func openDice(change func(*dice)) environment.Opener {
	return func(_ context.Context, request environment.Request) (environment.Environment, error) {
		d := &dice{
			spec: environment.Spec{
				Observations: space.Space{{Name: "pips", Levels: []float64{1, 2, 3, 4, 5, 6}}},
				Actions:      space.Space{{Name: "force", Low: space.Bounds{0}, High: space.Bounds{1}}},
				Reproducible: true,
			},
			sources: make([]rand.PCG, request.Lanes), steps: make([]int, request.Lanes), seen: make([]byte, request.Lanes),
			seed: func(_ uint32, seeds []uint64, i int) (uint64, bool) { return seeds[i], true },
			last: func(_, thrown byte) byte { return thrown },
		}
		change(d)
		return d, nil
	}
}

func (d *dice) Spec() environment.Spec { return d.spec }
func (d *dice) Close() error           { return nil }

func (d *dice) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	for i, lane := range lanes {
		if seed, taken := d.seed(lane, seeds, i); taken {
			d.sources[lane].Seed(seed, seed)
		}
		d.steps[lane] = -1
	}
	return d.Step(ctx, lanes, nil)
}

func (d *dice) Step(_ context.Context, lanes []uint32, _ space.Batch) (environment.Outcome, error) {
	outcome := environment.Outcome{Observations: d.spec.Observations.NewBatch(len(lanes))}
	d.spec.Observations.Uniform(outcome.Observations, lanes, d.sources)
	for i, lane := range lanes {
		thrown := &outcome.Observations[0][i]
		if d.steps[lane]++; d.steps[lane] == 10 {
			outcome.Ends = append(outcome.Ends, environment.End{Lane: lane, Ending: space.Truncated})
			*thrown = d.last(d.seen[lane], *thrown)
		}
		d.seen[lane] = *thrown
	}
	return outcome, nil
}

// counter is a learner whose snapshot is the rows that it has seen, plus extra.
type counter struct {
	agent.Agent
	extra    func(chunks int) int
	interval [2]float64
}

func openCounter(change func(*counter)) agent.Opener {
	return func(ctx context.Context, setup agent.Setup) (agent.Agent, error) {
		uniform, err := random.Open(ctx, setup)
		c := &counter{Agent: uniform, extra: func(int) int { return 0 }}
		change(c)
		return c, err
	}
}

func (*counter) Replay() agent.Replay { return agent.NewEpisodes }

func (c *counter) Learn(_ context.Context, lesson agent.Lesson) (agent.Learned, error) {
	rows, chunks := 0, 0
	for episodes, err := range lesson.Episodes {
		if err != nil {
			return agent.Learned{}, err
		}
		rows, chunks = rows+episodes.Rows(), chunks+1
	}
	return agent.Learned{Snapshot: binary.AppendVarint(nil, int64(rows+c.extra(chunks)))}, nil
}

func (c *counter) Score(context.Context, agent.Lesson) (*agent.Evaluation, error) {
	return &agent.Evaluation{Interval: c.interval}, nil
}

// tampering changes a service's messages and statuses behind its own checks, as
// a faulty peer in another language would have them. Each function may be nil.
type tampering struct {
	received func(message proto.Message)
	sent     func(message proto.Message) (keep bool)
	ended    func(error) error

	grpc.ServiceRegistrar
}

func (t tampering) of(service transport.Service) transport.Service {
	return func(registrar grpc.ServiceRegistrar) {
		t.ServiceRegistrar = registrar
		service(t)
	}
}

func (t tampering) RegisterService(original *grpc.ServiceDesc, implementation any) {
	description := *original
	description.Streams = slices.Clone(original.Streams)
	for i, method := range original.Streams {
		description.Streams[i].Handler = func(server any, stream grpc.ServerStream) error {
			err := method.Handler(server, tamperedStream{stream, &t})
			if t.ended != nil && err != nil {
				return t.ended(err)
			}
			return err
		}
	}
	t.ServiceRegistrar.RegisterService(&description, implementation)
}

type tamperedStream struct {
	grpc.ServerStream
	*tampering
}

func (s tamperedStream) SendMsg(message any) error {
	changed := proto.Clone(message.(proto.Message))
	if s.sent != nil && !s.sent(changed) {
		return nil
	}
	return s.ServerStream.SendMsg(changed)
}

func (s tamperedStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if s.received != nil && err == nil {
		s.received(message.(proto.Message))
	}
	return err
}

// findings stands in for a test, and stops at the first thing reported to it.
type findings struct {
	*testing.T
	ctx     context.Context
	stop    context.CancelFunc
	reports []string
}

func (f *findings) Context() context.Context { return f.ctx }

func (f *findings) Errorf(format string, args ...any) {
	f.reports = append(f.reports, fmt.Sprintf(format, args...))
	f.stop()
}

func (f *findings) Logf(format string, args ...any) { f.Errorf(format, args...) }

// wantFirst checks the first thing that the rules report of a service.
func wantFirst(t *testing.T, service transport.Service, rules func(conformance.Daemon) []conformance.Rule, parts ...string) {
	t.Helper()
	f := &findings{T: t}
	f.ctx, f.stop = context.WithCancel(t.Context())
	defer f.stop()
	conformance.Test(f, service, rules)
	for _, part := range parts {
		if len(f.reports) == 0 || !strings.Contains(f.reports[0], part) {
			t.Errorf("the rules report %q, want first something with %q", f.reports, part)
		}
	}
}
