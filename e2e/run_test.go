package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/perturb/perturb/internal/rundir"
)

// fingerprint sums up a run directory's rows, models and figures.
func fingerprint(t *testing.T, path string) string {
	t.Helper()
	dir, err := rundir.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	rows := sha256.New()
	if err := dir.Export(rows); err != nil {
		t.Fatal(err)
	}
	lines := fmt.Sprintf("rows %x\n", rows.Sum(nil))
	parts := 0
	for i, outcome := range readResult(t, path).Trials {
		trial, err := dir.Trial(i)
		if err != nil {
			t.Fatal(err)
		}
		parts += trial.Parts
		model, _ := os.ReadFile(dir.Join(rundir.TrialPath(i, rundir.ModelFile))) // Not every agent has one.
		lines += fmt.Sprintf("%d %s %d %v %v model %.8x\n", i, outcome.Status, outcome.Steps, outcome.Model, outcome.Evaluation, sha256.Sum256(model))
	}
	// Other readers take every file in steps/, so a stray one would double rows.
	if files, _ := os.ReadDir(dir.Join(rundir.StepsDir)); len(files) != parts {
		t.Errorf("steps/ holds %d files, and the trials name %d", len(files), parts)
	}
	return lines
}

const checkSpinLog = `
import math, sys
import duckdb, pyarrow.parquet

table = pyarrow.parquet.read_table(sys.argv[1])
assert table.column_names == "trial round episode step act_field obs_spin state ended".split(), table.column_names
assert table.num_rows == 7 * 256 * 501
assert table["act_field"].null_count == 7 * 256
cells = duckdb.execute("""
    select round(h, 6), count(*), count(*) filter (obs_spin = 1) from (
        select obs_spin, act_field + 0.7 * lag(obs_spin, 1) over w - 0.5 * lag(obs_spin, 2) over w
            + 0.3 * lag(obs_spin, 3) over w + 0.2 * lag(obs_spin, 4) over w as h
        from read_parquet(?) window w as (partition by trial, round, episode order by step))
    where h is not null group by all""", [sys.argv[1] + "/*.parquet"]).fetchall()
assert sum(n for _, n, _ in cells) == 7 * 256 * 497
for h, n, ups in cells:
    p = math.exp(h) / (2 * math.cosh(h))
    assert abs(ups - n * p) < 4.5 * math.sqrt(n * p * (1 - p)) + 1, (h, n, ups)
`

func TestTheMainJob(t *testing.T) {
	// Two default runs at once, in one working directory.
	here := t.TempDir()
	script := `cd "$1" && exec "$2" run "$3"`
	arguments := []string{"-c", script, "sh", here, filepath.Join(binaries, "orchestrator"), example("spin.yaml")}
	runs := []*process{start(t, "/bin/sh", arguments...), start(t, "/bin/sh", arguments...)}
	var dirs []string
	for _, run := range runs {
		match := regexp.MustCompile(`(runs/\S+)/result.json`).FindStringSubmatch(run.expect(0).stdout.String())
		if match == nil || !strings.Contains(run.stdout.String(), "95% interval") {
			t.Fatalf("the summary lacks the interval or the files:\n%s", run.stdout)
		}
		dirs = append(dirs, filepath.Join(here, match[1]))
	}
	if dirs[0] == dirs[1] || fingerprint(t, dirs[0]) != fingerprint(t, dirs[1]) {
		t.Errorf("%s and %s should be two directories with one result", dirs[0], dirs[1])
	}
	trial := readResult(t, dirs[0]).Trials[0]
	if e := trial.Evaluation; e.PredictiveInformation < 0.56 || e.Interval[0] > 0.58 || trial.Steps != 896_000 {
		t.Errorf("held out %+v after %d steps, want at least 0.56 bits and at most the optimum of 0.575", e, trial.Steps)
	}
	t.Run("pyarrow and DuckDB read the world's equation from the log", func(t *testing.T) {
		start(t, testPython(t), "-c", checkSpinLog, filepath.Join(dirs[0], rundir.StepsDir)).expect(0)
	})
}

func TestTheStarterLearnsWithoutBeingToldTheMemory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "starter.yaml")
	orchestrate(t, "init", file)
	if e := readResult(t, perform(t, "run", file)).Trials[0].Evaluation; e.PredictiveInformation < 0.55 {
		t.Errorf("held out %+v, want at least 0.55 bits", e)
	}
}

var smallSpin = []string{"rounds=2", "episodes=13", "steps=150"}

func TestLanesAndDaemonsNeverChangeTheModel(t *testing.T) {
	want := fingerprint(t, perform(t, "run", example("spin.yaml"), smallSpin...))
	envd, agentd := start(t, "envd"), start(t, "agentd", "--listen", "127.0.0.1:0")
	for _, change := range [][]string{
		{"lanes=1"},
		{"lanes=4"},
		{"environment.address=" + envd.address(), "agent.address=" + agentd.address()},
		{"environment.address=" + envd.address(), "agent.command=[" + filepath.Join(binaries, "agentd") + "]"},
	} {
		if got := fingerprint(t, perform(t, "run", example("spin.yaml"), append(change, smallSpin...)...)); got != want {
			t.Errorf("with %v:\n%swant\n%s", change, got, want)
		}
	}
}

func TestARunStartsFromASavedModel(t *testing.T) {
	model := filepath.Join(perform(t, "solve", example("spin.yaml")), rundir.TrialPath(0, rundir.ModelFile))
	trial := readResult(t, perform(t, "run", example("spin.yaml"), "agent.from="+model, "rounds=0")).Trials[0]
	if e := trial.Evaluation; e.PredictiveInformation < 0.565 || e.PredictiveInformation > 0.585 {
		t.Errorf("the optimal agent scores %+v, want about 0.575", e)
	}
}

func TestASweepEndsWithMeansOverSeeds(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	sweep := append([]string{"sweep.agent.kind=[random, interactive]", "sweep.seed=[1, 2, 3]"}, smallSpin...)
	table := orchestrate(t, append([]string{"run", example("spin.yaml"), "--no-report", "--out", dir}, overrides(sweep...)...)...)
	if !regexp.MustCompile(`(?m)^interactive +3 .*0\.\d+ ± 0\.\d+`).MatchString(table) || !regexp.MustCompile(`(?m)^random +3 +- `).MatchString(table) {
		t.Errorf("the table is\n%s", table)
	}
	// A trial of a sweep is the run of its own settings, and the stored file is the sweep.
	alone := perform(t, "run", example("spin.yaml"), append([]string{"seed=2"}, smallSpin...)...)
	if !bytes.Equal(readFile(t, dir, rundir.TrialPath(4, rundir.ModelFile)), readFile(t, alone, rundir.TrialPath(0, rundir.ModelFile))) {
		t.Error("trial 4 differs from the run with seed 2")
	}
	if got, want := fingerprint(t, perform(t, "run", filepath.Join(dir, rundir.ExperimentFile))), fingerprint(t, dir); got != want {
		t.Errorf("the stored experiment gives\n%swant\n%s", got, want)
	}
}

func TestTheLearnerFindsEachExampleMachine(t *testing.T) {
	for file, states := range map[string]int{"golden-mean.yaml": 2, "even.yaml": 2, "random-xor.yaml": 5, "period-4.yaml": 4, "controlled-even.yaml": 2} {
		exact, live := solved(t, file), readResult(t, perform(t, "run", example(file), "rounds=2")).Trials[0]
		if gap := live.Evaluation.PredictiveInformation - exact.PredictiveInformation; live.Model.States != states || gap < -0.02 || gap > 0.02 {
			t.Errorf("%s: learned %+v and held out %+v, want %d states and %.3f bits", file, live.Model, live.Evaluation, states, exact.PredictiveInformation)
		}
	}
}
