package clustertest

import (
	"context"
	"encoding/binary"
	"math/rand/v2"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Noise is a world that shows random bytes, which no file format can shrink.
type Noise struct {
	Bytes int // In each observation.
	// Unrepeatable has it declare that seeds do not reproduce it, and Device that
	// it also keeps real time.
	Unrepeatable, Device bool
	// BeforeReset, if set, may hold up or fail the start of episodes.
	BeforeReset func(ctx context.Context, seeds []uint64) error
}

// Serve serves the world on loopback until ctx ends, and returns its address.
func (n Noise) Serve(ctx context.Context) (string, error) {
	server, err := transport.Listen(transport.ListenOptions{Address: loopback + ":0"},
		environment.Service(func(_ context.Context, request environment.Request) (environment.Environment, error) {
			return &noiseStream{n, make([]rand.ChaCha8, request.Lanes)}, nil
		}))
	if err != nil {
		return "", err
	}
	go func() { _ = server.Serve(ctx) }() // Its clients would tell of a failure.
	return server.Address(), nil
}

type noiseStream struct {
	Noise
	sources []rand.ChaCha8
}

func (n *noiseStream) Spec() environment.Spec {
	spec := environment.Spec{
		Observations: space.Space{{Name: "noise", Type: space.Uint8, Shape: []int{n.Bytes}}},
		Actions:      space.Space{{Name: "push", Levels: []float64{0, 1}}},
		Reproducible: !n.Unrepeatable && !n.Device,
	}
	if n.Device {
		spec.Period = 1
	}
	return spec
}

func (n *noiseStream) Reset(ctx context.Context, lanes []uint32, seeds []uint64) (environment.Outcome, error) {
	if n.BeforeReset != nil {
		if err := n.BeforeReset(ctx, seeds); err != nil {
			return environment.Outcome{}, err
		}
	}
	for k, lane := range lanes {
		var seed [32]byte
		binary.LittleEndian.PutUint64(seed[:], seeds[k])
		n.sources[lane].Seed(seed)
	}
	return n.Step(ctx, lanes, nil)
}

func (n *noiseStream) Step(_ context.Context, lanes []uint32, _ space.Batch) (environment.Outcome, error) {
	column := make([]byte, len(lanes)*n.Bytes)
	for k, lane := range lanes {
		_, _ = n.sources[lane].Read(column[k*n.Bytes:][:n.Bytes]) // It never fails.
	}
	return environment.Outcome{Observations: space.Batch{column}}, nil
}

func (n *noiseStream) Close() error { return nil }
