package e2e

import (
	"math"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/perturb/perturb/environment/instrument/devicetest"
)

// midRamp starts a run, and holds its device in the middle of a ramp until release
// is called. Up to there it checks, at each write, that every reading so far is
// in the journal.
func midRamp(t *testing.T, pairs ...string) (b *deviceRun, run *process, release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	struck := false
	b = newDeviceRun(t, func(b *deviceRun, call devicetest.Call, obey func() string) string {
		if call.Verb != "SET" || struck {
			return obey()
		}
		// The first reading follows a reset, and each of the others a step.
		readings := len(b.Calls("READ?"))
		if view := viewOf(b.out); view.Steps != readings-1 {
			t.Errorf("at write %d the journal holds %d steps, want %d", call.N, view.Steps, readings-1)
		}
		if readings > 3 && call.Value == 3.5 {
			struck = true
			close(held)
			<-released
		}
		return obey()
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	run = b.run(append(pairs, "steps=40")...)
	select {
	case <-held:
	case <-run.exited:
		t.Fatalf("the run ended early:\n%s", run.stderr)
	}
	return b, run, release
}

// wantNoGapWithinAnEpisode checks that the device was never stopped between two
// readings of one episode. A reading's thousandths say which one it is.
func (b *deviceRun) wantNoGapWithinAnEpisode() {
	b.t.Helper()
	stopsBefore, stops := map[int]int{}, 0
	for _, call := range b.Calls("READ?", "OUT") {
		if call.Text == "OUT 0" {
			stops++
		} else if call.Verb == "READ?" {
			stopsBefore[call.N] = stops
		}
	}
	byEpisode := map[string]int{}
	for _, row := range b.rows() {
		if reading, err := strconv.ParseFloat(row[5], 64); err == nil && !math.IsNaN(reading) {
			stops := stopsBefore[int(math.Round(1000*reading))%1000]
			if earlier, seen := byEpisode[row[2]]; seen && earlier != stops {
				b.t.Fatalf("the row %v follows a stop, but continues its episode", row)
			}
			byEpisode[row[2]] = stops
		}
	}
	if len(byEpisode) != 2 {
		b.t.Errorf("%d episodes have readings, want 2", len(byEpisode))
	}
}

func TestEveryWayOutEndsAtSafe(t *testing.T) {
	ownState(t)
	const killed = -1
	for name, c := range map[string]struct {
		target string
		signal syscall.Signal
		status int
	}{
		"Ctrl-C":                {"orchestrator", syscall.SIGINT, 130},
		"SIGTERM to envd":       {"envd", syscall.SIGTERM, 1},
		"a killed agentd":       {"agentd", syscall.SIGKILL, 0},
		"a killed orchestrator": {"orchestrator", syscall.SIGKILL, killed},
		"a frozen orchestrator": {"orchestrator", syscall.SIGSTOP, killed},
		"a cut link":            {"", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var pairs []string
			if c.signal == syscall.SIGSTOP {
				pairs = []string{"lease=10s"}
			}
			b, run, release := midRamp(t, pairs...)
			logged := viewOf(b.out).Steps
			if c.target == "" {
				b.Cut(true)
				release()
				run.await(run.stderr, "the device does not answer")
				b.Cut(false)
			} else {
				run.signalChild(c.target, c.signal)
				release()
			}
			b.awaitCall("OUT 0")
			if c.signal == syscall.SIGSTOP {
				run.signalChild("orchestrator", syscall.SIGKILL)
			}
			run.expect(c.status).leavesNothing()
			b.wantSafe()
			if kept := viewOf(b.out).Steps; kept < logged {
				t.Errorf("%d steps are kept of %d", kept, logged)
			}
			if c.status != 0 {
				orchestrate(t, "resume", b.out)
				b.wantSafe()
			}
			b.wantNoGapWithinAnEpisode()
		})
	}
}

func TestSafeWorksWithEverythingElseDead(t *testing.T) {
	ownState(t)
	b, run, release := midRamp(t)
	run.signalChild("orchestrator", syscall.SIGSTOP)
	run.signalChild("envd", syscall.SIGKILL)
	run.signalChild("orchestrator", syscall.SIGKILL)
	run.leavesNothing()
	release()
	b.said(start(t, "envd", "safe", b.file), 0, "The device is safe")
	b.wantSafe()
}

func TestASecondRunOrEnvdIsToldThatTheDeviceIsInUse(t *testing.T) {
	ownState(t)
	b, run, release := midRamp(t)
	for _, second := range []*process{
		start(t, "orchestrator", "run", b.file, "--out", filepath.Join(t.TempDir(), "second")),
		start(t, "envd", b.file),
		start(t, "envd", "probe", b.file),
		start(t, "envd", "safe", b.file),
	} {
		b.said(second, 1, "is in use")
	}
	release()
	run.expect(0)
	b.wantSafe()
}

func TestAnInstrumentAtAnAddress(t *testing.T) {
	ownState(t)
	b := newDeviceRun(t, obedient)
	envd := start(t, "envd", b.file)
	start(t, "orchestrator", "check", "--environment", envd.address()).expect(0)
	if writes := b.Writes(); len(writes) > 0 {
		t.Fatalf("a check sent %v", writes)
	}
	remote := "environment={kind: instrument, address: '" + envd.address() + "'}"
	b.run(remote, "steps=1000000")
	b.awaitCall("SET 5.0")
	b.said(start(t, "orchestrator", "run", b.file, "--set", remote), 1, "is in use")
	envd.signalChild("envd", syscall.SIGTERM)
	envd.expect(0)
	b.wantSafe()
}
