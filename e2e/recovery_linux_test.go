package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/rundir"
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
		limited := []string{"-c", `ulimit -f 40 && exec "$@"`, "sh", filepath.Join(binaries, "orchestrator"), "run", example("spin.yaml"), "--no-report", "--out", dir}
		wantWords(t, start(t, "/bin/sh", append(limited, overrides(lengthy...)...)...).expect(1).stderr, "file too large")
		resume(t, dir)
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
