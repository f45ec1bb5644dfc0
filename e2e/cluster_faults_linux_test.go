package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/rundir"
)

// quickSweep makes the example's 100 trials small.
var quickSweep = []string{"rounds=1", "episodes=8", "steps=60", "agent.past_observations=1", "agent.states=2", "lease=1s", "retries=100"}

func TestClusterSurvivesTheLossOfEveryPart(t *testing.T) {
	f, file := newFarm(t), example("cluster/sweep.yaml")
	want := perform(t, "run", file, quickSweep...)
	workers := []*process{f.worker("--slots", "2"), f.worker()}
	var run *process
	var dir string
	replace := func(k int) func() {
		return func() {
			workers[k].killNow()
			workers[k] = f.worker()
		}
	}
	killSubmitter := func() {
		run.killNow()
		run = f.resume(dir)
	}
	killBoth := func() {
		f.Stop()
		run.killNow()
		f.restart()
		run = f.resume(dir)
	}
	// Workers are suspended during a fault, so one run nearly always meets them all.
	signalWorkers := func(signal syscall.Signal) {
		for _, w := range workers {
			w.signal(signal)
		}
	}
	for faults := []func(){replace(0), f.restart, killSubmitter, replace(1), killBoth, replace(0)}; len(faults) > 0; {
		run, dir = f.submit(file, quickSweep...)
		for ; len(faults) > 0; faults = faults[1:] {
			due := f.played() + 6
			if eventually(t, "more trials are played", func() bool { return run.ended() || f.played() >= due }); run.ended() {
				break
			}
			signalWorkers(syscall.SIGSTOP)
			faults[0]()
			signalWorkers(syscall.SIGCONT)
		}
		run.expect(0)
		wantSameRun(t, dir, want)
	}
	f.wantClean()
}

func TestClusterOfThreeServersLosesOne(t *testing.T) {
	t.Parallel()
	brokers, err := clustertest.StartCluster(t.TempDir(), t.TempDir(), t.TempDir())
	for _, b := range brokers {
		t.Cleanup(b.Stop)
	}
	if err != nil {
		t.Fatal(err)
	}
	f, world := farmOn(t, brokers[0]), newGatedWorld(t, clustertest.Noise{}, 7)
	f.flags = []string{"--cluster", brokers[0].URL + "," + brokers[1].URL + "," + brokers[2].URL}
	f.worker("--allow", world.file)
	sweep := "sweep.seed=[1, 2, 3, 4, 5]"
	run, dir := f.submit(world.file, sweep)
	world.awaitHeld(1)
	leader := -1
	eventually(t, "the run's stream has a leader", func() bool {
		leader = slices.IndexFunc(brokers, func(b *clustertest.Broker) bool {
			return slices.ContainsFunc(b.Streams(), func(s server.StreamDetail) bool {
				return strings.HasPrefix(s.Name, "PERTURB") && s.Config.Replicas == 3 && s.Cluster.Leader != "" && s.Cluster.LeaderSince != nil
			})
		})
		return leader >= 0
	})
	brokers[leader].Stop()
	f.Broker = brokers[(leader+1)%3]
	world.open()
	run.expect(0)
	wantSameRun(t, dir, perform(t, "run", world.file, sweep))
	f.wantClean()
}

func TestClusterWorkersGoOnWithoutTheSubmitter(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Unrepeatable: true}, 1)
	worker := f.worker("--allow", world.file)
	run, dir := f.submit(world.file, "sweep.seed=[1, 2, 3]", "lease=1m")
	world.awaitHeld(1)
	f.awaitMessages(1 + 3 + 1)
	run.killNow()
	world.open()
	worker.await(worker.stderr, "trial 2: complete")
	worker.signal(syscall.SIGTERM)
	worker.expect(0)
	f.resume(dir).expect(0) // It needs no worker now.
	world.wantStarts(9)
	f.wantClean()
}

func TestClusterHeartbeatsKeepATrialThroughARestart(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{}, 1)
	f.worker("--allow", world.file)
	f.worker("--allow", world.file)
	run, _ := f.submit(world.file)
	world.awaitHeld(1)
	// The passing of the lease is what is tested: first with the broker, then without.
	const pastTheLease = 2500 * time.Millisecond
	<-time.After(pastTheLease)
	f.Stop()
	<-time.After(pastTheLease)
	f.restart()
	run.await(run.stderr, "the broker is back")
	<-time.After(pastTheLease)
	world.open()
	run.expect(0)
	if said := f.workers[0].stderr.String() + f.workers[1].stderr.String(); strings.Contains(said, "taking over") {
		t.Errorf("a trial that was being played was taken over:\n%s", said)
	}
	f.wantClean()
}

func TestClusterCountsAFrozenWorkersTrialOnce(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{}, 1)
	frozen := f.worker("--allow", world.file)
	sweep := "sweep.seed=[1, 2]"
	run, dir := f.submit(world.file, sweep)
	world.awaitHeld(1)
	frozen.signal(syscall.SIGSTOP)
	run.killNow() // So that both results of the first trial wait in the broker.
	world.open()
	other := f.worker("--allow", world.file)
	other.await(other.stderr, "(?s)taking over.*trial 0: complete")
	frozen.signal(syscall.SIGCONT)
	frozen.await(frozen.stderr, "trial 0: complete")
	f.resume(dir).expect(0)
	wantSameRun(t, dir, perform(t, "run", world.file, sweep))
	f.wantClean()
}

func TestClusterGivesUpATrialThatKillsEveryWorker(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{}, 0)
	first := f.worker("--allow", world.file)
	run, dir := f.submit(world.file, "retries=1")
	world.awaitHeld(1)
	first.killNow()
	held := world.heldSoFar()
	second := f.worker("--allow", world.file)
	second.await(second.stderr, "taking over")
	world.awaitHeld(held + 1)
	second.killNow()
	f.worker("--allow", world.file)
	wantWords(t, run.expect(1).stderr, "every worker that took it was lost", fmt.Sprint("/", first.Process.Pid), fmt.Sprint("/", second.Process.Pid))
	world.open()
	f.resume(dir).expect(0)
	wantSameRun(t, dir, perform(t, "run", world.file))
	f.wantClean()
}

func TestClusterNeverReplaysWhatSeedsDoNotReproduce(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Unrepeatable: true}, 1)
	lost := f.worker("--allow", world.file)
	run, dir := f.submit(world.file)
	world.awaitHeld(1)
	lost.killNow()
	held := world.heldSoFar()
	f.worker("--allow", world.file)
	kept := run.await(run.stderr, "was not played again. `orchestrator export (\\S+)`")[1]
	run.expect(1)
	if rows := strings.Count(orchestrate(t, "export", kept), "\n"); rows < 2 || filepath.Dir(kept) != filepath.Dir(world.file) {
		t.Errorf("%s holds %d lines, want a header and the first episode, beside the worker's file", kept, rows)
	}
	if trial := viewOf(dir); trial.Status != rundir.Failed || len(trial.Events) != 1 {
		t.Errorf("the trial is %+v, want it failed with the loss on record", trial)
	}
	if more := world.heldSoFar() - held; more > 0 {
		t.Errorf("%d episodes were begun after the loss", more)
	}
	f.wantClean()
}

func TestClusterHandsOverAStoppedWorkersTrial(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Unrepeatable: true}, 1)
	leaving := f.worker("--allow", world.file)
	run, dir := f.submit(world.file, "lease=1m")
	world.awaitHeld(1)
	leaving.signal(syscall.SIGTERM)
	leaving.expect(0)
	run.await(run.stderr, "no worker is connected")
	world.open()
	f.worker("--allow", world.file)
	run.expect(0)
	world.wantStarts(3)
	if kept, _ := filepath.Glob(filepath.Join(filepath.Dir(world.file), "perturb-trial-*")); len(kept) > 0 {
		t.Errorf("delivered trials left %v", kept)
	}
	wantSameRun(t, dir, perform(t, "run", world.file))
	f.wantClean()
}

func TestClusterKeepsEveryStepAtCtrlC(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{}, 4)
	f.worker("--allow", world.file)
	sweep := []string{"sweep.seed=[1, 2, 3]", "lease=1m"}
	run, dir := f.submit(world.file, sweep...)
	world.awaitHeld(1)
	run.signal(syscall.SIGINT)
	wantWords(t, run.expect(130).stderr, "2 of 3 trials are not complete", "orchestrator resume")
	for i, want := range []int{15, 5, 0} {
		if got := readResult(t, dir).Trials[i].Steps; got != want {
			t.Errorf("trial %d has %d steps, want %d", i, got, want)
		}
	}
	f.wantClean()
	world.open()
	f.Stop()
	wantWords(t, f.resume(dir).expect(1).stderr, "no broker answers", "resume --local")
	f.resume(dir, "--local").expect(0)
	world.wantStarts(9)
	wantSameRun(t, dir, perform(t, "run", world.file, sweep...))
}

func TestClusterStopsADeviceAtItsFirstFailureAndResumes(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Device: true}, 4)
	world.failInstead(errors.New("out of helium"))
	f.worker("--allow", world.file, "--slots", "3")
	run, dir := f.submit(world.file, "sweep.seed=[1, 2, 3]", "lease=1m")
	wantWords(t, run.expect(1).stderr, "trial 1 failed", "out of helium")
	if trials := readResult(t, dir).Trials; trials[0].Status != rundir.Complete || trials[1].Steps != 5 || trials[2].Status != rundir.Interrupted || world.heldSoFar() != 1 {
		t.Errorf("after %d failures the trials are %+v", world.heldSoFar(), trials)
	}
	world.open()
	f.resume(dir).expect(0)
	world.wantStarts(9)
	f.wantClean()
}

func TestClusterSubmitsAgainToABrokerThatLostItsStore(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	f, world := farmWith(t, clustertest.JetStream(store)), newGatedWorld(t, clustertest.Noise{}, 4)
	f.worker("--allow", world.file)
	sweep := "sweep.seed=[1, 2, 3]"
	run, dir := f.submit(world.file, sweep)
	world.awaitHeld(1)
	f.Stop()
	if err := os.RemoveAll(store); err != nil {
		t.Fatal(err)
	}
	f.restart()
	run.await(run.stderr, "submitting again")
	world.open()
	run.expect(0)
	wantSameRun(t, dir, perform(t, "run", world.file, sweep))
	f.wantClean()
}

func TestClusterOneBrokenWorkerFailsNoTrial(t *testing.T) {
	f := newFarm(t)
	text := "environment: {command: [sh, envd.sh], kind: spin, couplings: [0.5], fields: [0, 1]}\n" +
		"agent: {kind: random}\nrounds: 0\nepisodes: 2\nretries: 1\nsweep: {seed: [1, 2, 3, 4]}\n"
	machine := func(script string) string {
		file := filepath.Join(filepath.Dir(writeFile(t, "envd.sh", script)), "experiment.yaml")
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return file
	}
	// One machine passes the check and then breaks, but only once the other is there.
	envd := "exec " + filepath.Join(binaries, "envd")
	broken := machine("mkdir checked 2>/dev/null && " + envd + "; until [ -e go ]; do sleep 0.05; done; echo no licence >&2; exit 3")
	sound := machine(envd)
	f.worker("--allow", broken)
	run, dir := f.submit(sound)
	f.awaitMessages(1 + 4 + 1)
	f.worker("--allow", sound)
	if err := os.WriteFile(filepath.Join(filepath.Dir(broken), "go"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	wantWords(t, run.expect(0).stderr, "trial 0 failed on the worker", "no licence")
	wantSameRun(t, dir, perform(t, "run", sound))
	f.wantClean()
}

func TestClusterRecordsALossThatCtrlCMeets(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Unrepeatable: true}, 0)
	lost := f.worker("--allow", world.file)
	run, dir := f.submit(world.file, "lease=1s")
	world.awaitHeld(1)
	lost.killNow()
	run.signal(syscall.SIGINT)
	wantWords(t, run.expect(130).stderr, "was not played again")
	world.open()
	f.worker("--allow", world.file)
	f.resume(dir).expect(0)
	if events := viewOf(dir).Events; len(events) == 0 || !strings.Contains(events[0].Message, "was lost") {
		t.Errorf("after resuming, the events are %v", events)
	}
	f.wantClean()
}
