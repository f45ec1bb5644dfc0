package environment_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// scripted has the spec of a relay, and the step that a test gives it.
type scripted struct {
	spec   environment.Spec
	step   func(context.Context) (environment.Outcome, error)
	closed chan struct{}
}

func script(step func(context.Context) (environment.Outcome, error)) *scripted {
	return &scripted{spec: relay{}.Spec(), step: step, closed: make(chan struct{}, 8)}
}

func (s *scripted) open(context.Context, environment.Request) (environment.Environment, error) {
	return s, nil
}

func (s *scripted) Spec() environment.Spec { return s.spec }

func (s *scripted) Reset(_ context.Context, lanes []uint32, _ []uint64) (environment.Outcome, error) {
	return environment.Outcome{Observations: s.spec.Observations.NewBatch(len(lanes))}, nil
}

func (s *scripted) Step(ctx context.Context, _ []uint32, _ space.Batch) (environment.Outcome, error) {
	return s.step(ctx)
}

func (s *scripted) Close() error {
	s.closed <- struct{}{}
	return nil
}

func hang(ctx context.Context) (environment.Outcome, error) {
	<-ctx.Done()
	return environment.Outcome{}, ctx.Err()
}

// serve returns the daemon's address, and a function that stops it and waits.
func serve(t *testing.T, token string, open environment.Opener) (string, func()) {
	server := must(transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0", Token: token}, environment.Service(open)))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop := func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return server.Address(), stop
}

func dial(t *testing.T, address string, options transport.DialOptions) environment.Opener {
	conn := must(transport.Dial(address, options))
	t.Cleanup(func() { conn.Close() })
	return environment.Remote(conn)
}

var lane = []uint32{0}

// started returns one lane that is in an episode.
func started(t *testing.T, open environment.Opener) environment.Environment {
	env := must(open(t.Context(), environment.Request{Lanes: 1}))
	t.Cleanup(func() { env.Close() })
	must(env.Reset(t.Context(), lane, []uint64{1}))
	return env
}

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || kind != nil && !errors.Is(err, kind) {
		t.Errorf("got %v, want the kind %v and the words %q", err, kind, words)
	}
}

func TestATokenIsNeededIfTheDaemonHasOne(t *testing.T) {
	address, _ := serve(t, "secret", openRelay)
	for _, token := range []string{"", "secreT"} {
		_, err := dial(t, address, transport.DialOptions{Token: token})(t.Context(), environment.Request{Lanes: 1})
		wantError(t, err, transport.ErrDenied, "PERTURB_TOKEN")
	}
	started(t, dial(t, address, transport.DialOptions{Token: "secret"}))
}

func TestAnErrorOrPanicEndsOneStreamInItsOwnWords(t *testing.T) {
	var calls atomic.Int32
	env := script(func(context.Context) (environment.Outcome, error) {
		if calls.Add(1) == 1 {
			panic("the spring broke")
		}
		return environment.Outcome{}, io.EOF
	})
	address, _ := serve(t, "", env.open)
	open := dial(t, address, transport.DialOptions{Lease: time.Minute})
	for _, words := range []string{"the spring broke", "EOF"} {
		_, err := started(t, open).Step(t.Context(), lane, space.Batch{{0}})
		if wantError(t, err, nil, words); errors.Is(err, transport.ErrLost) {
			t.Errorf("%v would be retried", err)
		}
		<-env.closed
	}
}

func TestAStepPastItsDeadlineEndsTheStreamForGood(t *testing.T) {
	env := script(hang)
	env.spec.StepTimeout = 50 * time.Millisecond
	address, _ := serve(t, "", env.open)
	remote := must(dial(t, address, transport.DialOptions{})(t.Context(), environment.Request{Lanes: 1}))
	// On a slow machine the reset may be what is late.
	_, _ = remote.Reset(t.Context(), lane, []uint64{1})
	for range 2 {
		_, err := remote.Step(t.Context(), lane, space.Batch{{0}})
		wantError(t, err, transport.ErrLost, "no reply came within 50ms")
	}
	<-env.closed
}

func TestHeartbeatsCarryAStepLongerThanTheLease(t *testing.T) {
	const lease = time.Second
	env := script(func(context.Context) (environment.Outcome, error) {
		<-time.After(2 * lease) // The slow step is what is tested.
		return environment.Outcome{Observations: space.Batch{{1}}}, nil
	})
	address, _ := serve(t, "", env.open)
	if _, err := started(t, dial(t, address, transport.DialOptions{Lease: lease})).Step(t.Context(), lane, space.Batch{{0}}); err != nil {
		t.Error(err)
	}
}

// gate passes bytes on until it is shut, and then drops them.
type gate struct {
	io.Writer
	shut *atomic.Bool
}

func (g gate) Write(data []byte) (int, error) {
	if g.shut.Load() {
		return len(data), nil
	}
	return g.Writer.Write(data)
}

func TestBothEndsNoticeASilentLink(t *testing.T) {
	var shut atomic.Bool
	env := script(func(ctx context.Context) (environment.Outcome, error) {
		shut.Store(true)
		return hang(ctx)
	})
	address, _ := serve(t, "", env.open)
	relay := must(net.Listen("tcp", "127.0.0.1:0"))
	defer relay.Close()
	go func() {
		near, far := must(relay.Accept()), must(net.Dial("tcp", address))
		defer near.Close()
		defer far.Close()
		go func() { _, _ = io.Copy(gate{near, &shut}, far) }()
		_, _ = io.Copy(gate{far, &shut}, near)
	}()
	_, err := started(t, dial(t, relay.Addr().String(), transport.DialOptions{Lease: time.Second})).Step(t.Context(), lane, space.Batch{{0}})
	wantError(t, err, transport.ErrLost, "no heartbeat")
	<-env.closed
}

func TestAStoppingDaemonClosesItsEnvironmentsFirst(t *testing.T) {
	env := script(hang)
	address, stop := serve(t, "", env.open)
	remote := started(t, dial(t, address, transport.DialOptions{}))
	if stop(); len(env.closed) != 1 {
		t.Error("Serve returned with an environment open")
	}
	_, err := remote.Step(t.Context(), lane, space.Batch{{0}})
	wantError(t, err, transport.ErrLost, "")
}

func TestAStoppingDaemonLeavesAHungSimulationBehind(t *testing.T) {
	t.Parallel()
	entered, released := make(chan struct{}), make(chan struct{})
	env := script(func(context.Context) (environment.Outcome, error) {
		close(entered)
		<-released
		return environment.Outcome{}, io.EOF
	})
	env.spec.Reproducible = true
	server := must(transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, environment.Service(env.open)))
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	go func() {
		<-entered
		stop()
	}()
	_, err := started(t, dial(t, server.Address(), transport.DialOptions{})).Step(t.Context(), lane, space.Batch{{0}})
	wantError(t, err, transport.ErrLost, "")
	wantError(t, <-served, nil, "did not end within 5s")
	close(released)
	<-env.closed
}

func TestLargeObservationsPassUpToTheLimit(t *testing.T) {
	image := bytes.Repeat([]byte{1, 2, 3, 4, 5}, 1<<20)
	env := script(func(context.Context) (environment.Outcome, error) {
		return environment.Outcome{Observations: space.Batch{image}}, nil
	})
	env.spec.Observations = space.Space{{Name: "image", Type: space.Uint8, Shape: []int{len(image)}}}
	address, _ := serve(t, "", env.open)
	open := dial(t, address, transport.DialOptions{Lease: time.Minute})
	if outcome := must(started(t, open).Step(t.Context(), lane, space.Batch{{0}})); !bytes.Equal(outcome.Observations[0], image) {
		t.Error("the image changed on its way")
	}
	_, err := open(t.Context(), environment.Request{Lanes: 7})
	wantError(t, err, transport.ErrExhausted, "limit of 32 MiB for one batch; at most 6 fit")

	larger := script(nil)
	larger.spec.Observations = space.Space{{Name: "image", Type: space.Uint8, Shape: []int{space.MaxRowBytes + 1}}}
	address, _ = serve(t, "", larger.open)
	_, err = dial(t, address, transport.DialOptions{})(t.Context(), environment.Request{Lanes: 1})
	wantError(t, err, transport.ErrProtocol, "limit of 32 MiB")
}
