package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/triallog"
)

const (
	faultEpisodes = 48
	faultLease    = 200 * time.Millisecond
)

var (
	faultSweep = []string{
		"rounds=3", fmt.Sprint("episodes=", faultEpisodes), "steps=200", "lanes=12", "sweep.seed=[1, 2, 3]",
		"agent.past_observations=auto", fmt.Sprint("lease=", faultLease), "retries=1000",
	}
	faultPhases  = []string{"any moment", "playing", "learning", "converting"}
	faultTargets = []string{"orchestrator", "agentd", "envd"}
)

// inPhase tells from a run directory whether some trial is in a phase.
func inPhase(dir, phase string) bool {
	if phase == "converting" {
		unfinished, _ := filepath.Glob(filepath.Join(dir, "work", "*.tmp"))
		return len(unfinished) > 0
	}
	journals, _ := filepath.Glob(filepath.Join(dir, "work", "*.journal"))
	return slices.ContainsFunc(journals, func(path string) bool {
		log, err := triallog.Open(path, false)
		if err != nil {
			return false
		}
		defer log.Close()
		played := log.Episodes() - faultEpisodes*len(log.Rounds)
		return phase == "playing" && 0 < played && played < faultEpisodes || phase == "learning" && played == faultEpisodes
	})
}

// strike signals one process of a run in the given phase. It reports false if
// the run ended first.
func strike(run *process, dir, phase, target string, signal syscall.Signal, random *rand.Rand) bool {
	// The pause is part of the seeded schedule of faults.
	due := time.Now().Add(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
	var pid int
	eventually(run.t, phase, func() bool {
		if pids := run.family()[target]; target == "orchestrator" {
			pid = run.Process.Pid
		} else if len(pids) > 0 {
			pid = pids[random.IntN(len(pids))]
		}
		for end := time.Now().Add(20 * time.Millisecond); pid != 0 && time.Now().Before(end) && time.Now().After(due); runtime.Gosched() {
			if phase == "any moment" || inPhase(dir, phase) {
				return true
			}
		}
		return run.ended()
	})
	if run.ended() || syscall.Kill(pid, signal) != nil {
		return false
	}
	switch {
	case target == "orchestrator" && signal == syscall.SIGSTOP:
		<-time.After(time.Duration(random.Int64N(int64(2 * faultLease)))) // Within the lease, or past it.
		_ = run.Process.Signal(syscall.SIGCONT)
	case target == "orchestrator":
		run.wait()
	}
	return true
}

// TestNoFaultChangesTheResult strikes every process with both signals in every
// phase: once each by default, and ten times with PERTURB_TEST_FULL.
func TestNoFaultChangesTheResult(t *testing.T) {
	type fault struct {
		phase, target string
		signal        syscall.Signal
	}
	var faults []fault
	for _, phase := range faultPhases {
		for _, target := range faultTargets {
			faults = append(faults, fault{phase, target, syscall.SIGKILL}, fault{phase, target, syscall.SIGSTOP})
		}
	}
	if os.Getenv("PERTURB_TEST_FULL") != "" {
		faults = slices.Repeat(faults, 10)
	}
	order, moments := rand.New(rand.NewPCG(5, 1)), rand.New(rand.NewPCG(5, 2))
	order.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	want := fingerprint(t, perform(t, "run", example("spin.yaml"), faultSweep...))

	runs, total := 0, len(faults)
	for ; len(faults) > 0; runs++ {
		if runs > 20*total {
			t.Fatalf("%d faults never met their phase: %v", len(faults), faults)
		}
		dir := filepath.Join(t.TempDir(), "out")
		run := start(t, "orchestrator", append([]string{"run", example("spin.yaml"), "--no-report", "--out", dir}, overrides(faultSweep...)...)...)
		eventually(t, "the run has a directory", func() bool { _, err := rundir.Open(dir); return err == nil })
		for {
			for len(faults) > 0 && !run.ended() {
				if f := faults[0]; strike(run, dir, f.phase, f.target, f.signal, moments) {
					faults = faults[1:]
				}
			}
			if run.leavesNothing(); run.ProcessState.Exited() {
				break
			}
			run = start(t, "orchestrator", "resume", dir, "--no-report")
		}
		run.expect(0)
		if got := fingerprint(t, dir); got != want {
			t.Fatalf("after faults:\n%swant\n%s", got, want)
		}
	}
	t.Logf("%d faults over %d runs", total, runs)
}
