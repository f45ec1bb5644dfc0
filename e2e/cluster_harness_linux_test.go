package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/perturb/perturb/internal/cluster/clustertest"
)

// farm is a broker and its workers, which share a temporary directory as those
// of one machine do.
type farm struct {
	*clustertest.Broker
	t         *testing.T
	temporary string
	variables []string // For every process.
	flags     []string // For workers and new runs.
	workers   []*process
}

func farmOn(t *testing.T, broker *clustertest.Broker) *farm {
	f := &farm{Broker: broker, t: t, temporary: t.TempDir(), flags: []string{"--cluster", broker.URL}}
	f.variables = []string{"TMPDIR=" + f.temporary}
	return f
}

func farmWith(t *testing.T, options *server.Options) *farm {
	t.Helper()
	broker, err := clustertest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Stop)
	return farmOn(t, broker)
}

// newFarm also lets its test run beside others, since it mostly waits for leases.
func newFarm(t *testing.T) *farm {
	t.Helper()
	t.Parallel()
	return farmWith(t, clustertest.JetStream(t.TempDir()))
}

func (f *farm) restart() {
	f.t.Helper()
	if err := f.Restart(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *farm) orchestrator(args ...string) *process {
	f.t.Helper()
	return start(f.t, "/usr/bin/env", slices.Concat(f.variables, []string{filepath.Join(binaries, "orchestrator")}, args)...)
}

// worker starts a worker with one slot, unless flags say otherwise.
func (f *farm) worker(flags ...string) *process {
	f.t.Helper()
	w := f.orchestrator(slices.Concat([]string{"worker", "--slots", "1"}, f.flags, flags)...)
	w.await(w.stderr, "takes up to")
	f.workers = append(f.workers, w)
	return w
}

// submit starts a run, and returns its directory.
func (f *farm) submit(file string, pairs ...string) (*process, string) {
	f.t.Helper()
	dir := filepath.Join(f.t.TempDir(), "out")
	return f.orchestrator(slices.Concat([]string{"run", file, "--no-report", "--out", dir, "--wait", patience.String()}, f.flags, overrides(pairs...))...), dir
}

func (f *farm) resume(dir string, flags ...string) *process {
	f.t.Helper()
	return f.orchestrator(append([]string{"resume", dir, "--no-report", "--wait", patience.String()}, flags...)...)
}

// wantClean stops the workers, and checks that they and the runs left nothing.
func (f *farm) wantClean() {
	f.t.Helper()
	eventually(f.t, "the broker holds no stream", func() bool { return len(f.Streams()) == 0 })
	for _, w := range f.workers {
		if !w.ended() {
			w.signal(syscall.SIGTERM)
			w.expect(0)
		}
		w.leavesNothing()
	}
	if left, _ := os.ReadDir(f.temporary); len(left) > 0 {
		f.t.Errorf("the workers left %v", left)
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatalf("%v: %v; it said:\n%s", p.Args, err, p.stderr)
	}
}

func (p *process) killNow() {
	p.t.Helper()
	_ = p.Process.Kill() // It may just have ended by itself.
	p.wait()
}

// played counts the trials that the workers say they have completed.
func (f *farm) played() (n int) {
	for _, w := range f.workers {
		n += strings.Count(w.stderr.String(), ": complete")
	}
	return n
}

// awaitMessages waits until the runs' streams hold so many offers, tasks, claims
// and results.
func (f *farm) awaitMessages(want uint64) {
	f.t.Helper()
	eventually(f.t, "the trials are queued", func() bool {
		var got uint64
		for _, stream := range f.Streams() {
			if strings.HasPrefix(stream.Name, "PERTURB") {
				got += stream.State.Msgs
			}
		}
		return got >= want
	})
}

// wantSameRun compares a directory with that of a local run.
func wantSameRun(t *testing.T, got, want string) {
	t.Helper()
	names := func(dir string) (names []string) {
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return err
		})
		return names
	}
	if got, want := names(got), names(want); !slices.Equal(got, want) {
		t.Errorf("the directory holds\n%v\nwant\n%v", got, want)
	}
	if got, want := fingerprint(t, got), fingerprint(t, want); got != want {
		t.Errorf("the cluster gave\n%swant\n%s", got, want)
	}
}

// gatedWorld is a world at an address, in which a test decides how long episodes
// take to start. A trial in it has three rounds of one episode.
type gatedWorld struct {
	t    *testing.T
	file string // The experiment, which workers are also given to allow.

	mu     sync.Mutex
	passes int // Episodes that may start before one is held; negative for all.
	fault  error
	starts map[uint64]int // By seed.
	held   int            // How many have been held in all.
	opened chan struct{}
}

func newGatedWorld(t *testing.T, noise clustertest.Noise, passes int) *gatedWorld {
	t.Helper()
	w := &gatedWorld{t: t, passes: passes, starts: map[uint64]int{}, opened: make(chan struct{})}
	noise.Bytes, noise.BeforeReset = max(noise.Bytes, 4), w.beforeReset
	address, err := noise.Serve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	w.file = writeFile(t, "gated.yaml", fmt.Sprintf("environment: {address: %q}\nagent: {kind: random}\nrounds: 2\nepisodes: 1\nsteps: 5\nlease: 2s\n", address))
	return w
}

func (w *gatedWorld) beforeReset(ctx context.Context, seeds []uint64) error {
	w.mu.Lock()
	passes, opened, fault := w.passes != 0, w.opened, w.fault
	if passes {
		w.passes--
	} else {
		w.held++
	}
	w.mu.Unlock()
	if !passes && fault != nil {
		return fault
	}
	if !passes {
		select {
		case <-opened:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, seed := range seeds {
		w.starts[seed]++
	}
	return nil
}

// failInstead makes an episode fail where it would be held.
func (w *gatedWorld) failInstead(fault error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

func (w *gatedWorld) heldSoFar() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held
}

func (w *gatedWorld) awaitHeld(n int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%d episodes have been held", n), func() bool { return w.heldSoFar() >= n })
}

func (w *gatedWorld) open() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.passes = -1
	close(w.opened)
}

// wantStarts checks how many episodes have started, and that none did twice.
func (w *gatedWorld) wantStarts(want int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for seed, n := range w.starts {
		if n > 1 {
			w.t.Errorf("the episode with the seed %d was played %d times", seed, n)
		}
	}
	if len(w.starts) != want {
		w.t.Errorf("%d episodes were played, want %d", len(w.starts), want)
	}
}
