package e2e

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestARunIsReportedWhileItGoesOnAndWhenItIsStopped(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	run := start(t, "orchestrator", append([]string{"run", example("spin.yaml"), "--out", dir},
		overrides("rounds=10000", "episodes=8", "steps=200", "agent.policy=random")...)...)
	eventually(t, "two rounds are logged", func() bool { return run.ended() || len(viewOf(dir).Rounds) > 1 })
	orchestrate(t, "report", dir)
	wantInReport(t, dir, "still going", "has not been tested", "No fault")
	wantFigures(t, dir, "states", "learning", "time-series")

	run.signalChild("envd", syscall.SIGKILL)
	run.await(run.stderr, "retry 1 of")
	if err := run.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	wantWords(t, run.expect(130).stdout, "report.html")
	wantInReport(t, dir, "was interrupted", "retry (1)", "signal: killed")
}

func TestAFailedRunIsReported(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	run := start(t, "orchestrator", append([]string{"run", example("spin.yaml"), "--out", dir}, overrides(append([]string{"retries=0"}, endless...)...)...)...)
	eventually(t, "a round is logged", func() bool { return run.ended() || len(viewOf(dir).Rounds) > 0 })
	run.signalChild("envd", syscall.SIGKILL)
	run.expect(1)
	wantInReport(t, dir, "The trial failed: envd", "failure (1)")
	wantFigures(t, dir, "time-series")
}
