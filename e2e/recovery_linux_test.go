package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

var (
	// endless outlasts any test. It logs a batch every few milliseconds.
	endless = []string{"agent.kind=random", "rounds=10000", "episodes=8", "steps=200"}
	// lengthy takes about a second, and ends.
	lengthy = []string{"agent.kind=random", "rounds=20", "episodes=8", "steps=200"}
)

// underWay starts a run, and waits until it has logged a whole round.
func underWay(t *testing.T, pairs ...string) (*process, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	run := start(t, "orchestrator", append([]string{"run", example("spin.yaml"), "--no-report", "--out", path}, overrides(pairs...)...)...)
	eventually(t, "a round is logged", func() bool { return run.ended() || len(viewOf(path).Rounds) > 0 })
	return run, path
}

// outOfRoom runs a file until it fails on a limit to the size of its files.
func outOfRoom(t *testing.T, file, dir string, pairs ...string) *process {
	t.Helper()
	limited := []string{"-c", `ulimit -f 40 && exec "$@"`, "sh", filepath.Join(binaries, "orchestrator"), "run", file, "--no-report", "--out", dir}
	return start(t, "/bin/sh", append(limited, overrides(pairs...)...)...).expect(1)
}

func viewOf(path string) rundir.Trial {
	if dir, err := rundir.Open(path); err == nil {
		if view, err := dir.View(0); err == nil {
			defer view.Close()
			return view.Trial
		}
	}
	return rundir.Trial{}
}

func wantWords(t *testing.T, text fmt.Stringer, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text.String(), phrase) {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func TestALostDaemonIsNamedAndTheStepsStay(t *testing.T) {
	for _, c := range []struct {
		daemon string
		signal syscall.Signal
		words  string
	}{{"envd", syscall.SIGKILL, "signal: killed"}, {"agentd", syscall.SIGSTOP, "no heartbeat"}} {
		run, dir := underWay(t, append(endless, "retries=0", "lease=3s")...)
		run.signalChild(c.daemon, c.signal)
		wantWords(t, run.expect(1).stderr, "trial 0 failed: "+c.daemon+": ", c.words, "orchestrator resume")
		run.leavesNothing()
		trial := readResult(t, dir).Trials[0]
		if _, err := os.Stat(filepath.Join(dir, rundir.PartPath(0, 0))); err != nil || trial.Status != rundir.Failed || trial.Steps < 1600 {
			t.Errorf("%s: the trial is %+v, and its Parquet file %v", c.daemon, trial, err)
		}
	}
}

func TestChildrenAnswerNobodyElseAndEndWithTheirParent(t *testing.T) {
	// The wrapper shows where envd listens, as a port scan would.
	shown := filepath.Join(t.TempDir(), "ready")
	wrapper := writeFile(t, "envd.sh", fmt.Sprintf("%s/envd | tee %s", binaries, shown))
	run, dir := underWay(t, append(endless, "environment.command=[sh, "+wrapper+"]")...)
	eventually(t, "the ready line is shown", func() bool { return len(readFile(t, shown)) > 0 })
	conn, err := transport.Dial(strings.Fields(string(readFile(t, shown)))[2], transport.DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := environment.Remote(conn)(t.Context(), environment.Request{Kind: "spin", Lanes: 1}); !errors.Is(err, transport.ErrDenied) {
		t.Errorf("a stranger got %v", err)
	}
	wantWords(t, start(t, "orchestrator", "resume", dir).expect(2).stderr, "in use by another process")

	run.signalChild("agentd", syscall.SIGSTOP)
	_ = run.Process.Kill()
	run.leavesNothing()
	// Without its token the port would answer ErrDenied for as long as envd lived.
	eventually(t, "envd is gone", func() bool {
		_, err := environment.Remote(conn)(t.Context(), environment.Request{Kind: "spin", Lanes: 1})
		return errors.Is(err, transport.ErrLost)
	})
}

func TestResumeAfterEachKindOfStop(t *testing.T) {
	want := fingerprint(t, perform(t, "run", example("spin.yaml"), lengthy...))
	resume := func(t *testing.T, dir string) *process {
		resumed := start(t, "orchestrator", "resume", dir, "--no-report").expect(0)
		if got := fingerprint(t, dir); got != want {
			t.Errorf("after resume:\n%swant\n%s", got, want)
		}
		return resumed
	}
	// stopped runs until the signal comes in time, which on a loaded machine it may not.
	stopped := func(t *testing.T, signal syscall.Signal) (*process, string) {
		for {
			run, dir := underWay(t, lengthy...)
			_ = run.Process.Signal(signal)
			if run.leavesNothing(); viewOf(dir).Status != rundir.Complete {
				return run, dir
			}
		}
	}

	t.Run("Ctrl-C", func(t *testing.T) {
		run, dir := stopped(t, syscall.SIGINT)
		run.expect(130)
		trial := readResult(t, dir).Trials[0]
		exported := orchestrate(t, "export", dir)
		if actions := strings.Count(exported, "\n") - 1 - strings.Count(exported, ",0,,"); trial.Status != rundir.Interrupted || actions != trial.Steps {
			t.Errorf("the trial is %+v, and the export has %d actions", trial, actions)
		}
		resume(t, dir)
		resume(t, dir) // Again, with nothing left to do.
	})
	t.Run("a damaged journal", func(t *testing.T) {
		_, dir := stopped(t, syscall.SIGKILL)
		journal := filepath.Join(dir, "work", "00000.journal")
		data := readFile(t, journal)
		data[len(data)-200] ^= 4
		if err := os.WriteFile(journal, data, 0o666); err != nil {
			t.Fatal(err)
		}
		wantWords(t, start(t, "orchestrator", "export", dir).expect(0).stderr, "bytes of the journal are damaged")
		wantWords(t, resume(t, dir).stderr, "bytes of the journal are damaged")
	})
	t.Run("a full disk", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "out")
		wantWords(t, outOfRoom(t, example("spin.yaml"), dir, lengthy...).stderr, "file too large")
		resume(t, dir)
	})
	t.Run("a project that was moved", func(t *testing.T) {
		file := writeFile(t, "spin.yaml", string(readFile(t, example("spin.yaml"))))
		dir := filepath.Join(filepath.Dir(file), "first night")
		command := "environment.command=[" + filepath.Join(binaries, "envd") + "]"
		wantWords(t, outOfRoom(t, file, dir, append(lengthy, command)...).stderr, "orchestrator resume '"+dir+"'")
		moved := filepath.Join(t.TempDir(), "moved")
		if err := os.Rename(filepath.Dir(file), moved); err != nil {
			t.Fatal(err)
		}
		resume(t, filepath.Join(moved, "first night"))
	})
	t.Run("a daemon at an address that comes back", func(t *testing.T) {
		envd := start(t, "envd")
		run, dir := underWay(t, append(lengthy, "environment.address="+envd.address(), "retries=100")...)
		_ = envd.Process.Signal(syscall.SIGTERM)
		envd = start(t, "envd", "--listen", envd.expect(0).address())
		run.expect(0)
		if resume(t, dir); envd.ended() {
			t.Errorf("the daemon was not left running: %s", envd.stderr)
		}
	})
}

func TestAFailedTrialStopsNoOther(t *testing.T) {
	// This envd dies at each start after its first, the one that checks the sweep.
	once := writeFile(t, "once.sh", fmt.Sprintf(`mkdir "$0.ran" 2>/dev/null && exec %s/envd; echo out of helium >&2; exit 3`, binaries))
	dir := filepath.Join(t.TempDir(), "out")
	sweep := fmt.Sprintf("sweep.environment.command=[[sh, %s], [%s/envd]]", once, binaries)
	run := start(t, "orchestrator", append([]string{"run", example("spin.yaml"), "--no-report", "--out", dir}, overrides(append(smallSpin, sweep)...)...)...)
	wantWords(t, run.expect(1).stderr, "out of helium", "gave up after 5 retries", "1 of 2 trials are not complete")
	if trials := readResult(t, dir).Trials; trials[0].Status != rundir.Failed || trials[1].Status != rundir.Complete {
		t.Errorf("the trials are %+v", trials)
	}
}

// seats is a world of two lanes. Of its first two steps, one fails while the other
// is under way.
type seats struct {
	taken, steps *atomic.Int32
	underWay     chan struct{}
}

func (seats) Spec() environment.Spec {
	coin := space.Space{{Name: "coin", Levels: []float64{0, 1}}}
	return environment.Spec{Observations: coin, Actions: coin, Capacity: 2, Reproducible: true}
}

func (seats) Reset(context.Context, []uint32, []uint64) (environment.Outcome, error) {
	return environment.Outcome{Observations: space.Batch{{0}}}, nil
}

func (s seats) Step(ctx context.Context, lanes []uint32, _ space.Batch) (environment.Outcome, error) {
	switch s.steps.Add(1) {
	case 1:
		<-s.underWay
		return environment.Outcome{}, errors.New("out of helium")
	case 2:
		close(s.underWay)
		<-time.After(500 * time.Millisecond) // Only a client that does not wait for it can tell how long.
	}
	return s.Reset(ctx, lanes, nil)
}

func (s seats) Close() error {
	s.taken.Add(-1)
	return nil
}

func TestAFailedTrialFreesItsLanesBeforeTheNextAsks(t *testing.T) {
	world := seats{new(atomic.Int32), new(atomic.Int32), make(chan struct{})}
	server, err := transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, environment.Service(func(context.Context, environment.Request) (environment.Environment, error) {
		if world.taken.Add(1) > 2 {
			world.taken.Add(-1)
			return nil, transport.Errorf(transport.ErrExhausted, "no seat is free")
		}
		return world, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(t.Context()) }()
	file := writeFile(t, "seats.yaml", fmt.Sprintf(
		"{environment: {address: %q}, agent: {kind: random}, rounds: 0, episodes: 2, steps: 3, lanes: 1, lease: 1m, sweep: {seed: [1, 2]}}", server.Address()))
	dir := filepath.Join(t.TempDir(), "out")
	start(t, "/usr/bin/env", "GOMAXPROCS=1", filepath.Join(binaries, "orchestrator"), "run", file, "--no-report", "--out", dir).expect(1)
	if trials := readResult(t, dir).Trials; trials[0].Steps < 1 || trials[1].Status != rundir.Complete {
		t.Errorf("want the step that was under way kept, and the next trial complete; the trials are %+v", trials)
	}
}
