package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perturb/perturb/internal/rundir"
)

// stored returns a copy of a run directory that an earlier release made, and the
// CSV that its export gave. Never make these samples again: add a new format's.
func stored(t *testing.T, format int, name string) (dir, exported string) {
	t.Helper()
	sample := filepath.Join("testdata", fmt.Sprint("format-", format), name)
	dir = filepath.Join(t.TempDir(), name)
	if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(sample + ".csv") // Only a run has steps.
	return dir, string(text)
}

func TestEveryReleasedFormatOpens(t *testing.T) {
	for format := 1; format <= rundir.Format; format++ {
		for _, name := range []string{"sweep", "solved", "fitted"} {
			t.Run(fmt.Sprint(format, "/", name), func(t *testing.T) {
				dir, exported := stored(t, format, name)
				if name == "sweep" {
					if got := orchestrate(t, "export", dir); got != exported {
						t.Errorf("the export is\n%s\nwant\n%s", got, exported)
					}
					orchestrate(t, "fit", dir, "--trial", "1", "--no-report")
				}
				orchestrate(t, "report", dir)
				readFile(t, dir, "figures", "states.svg")

				// All three are models of a golden mean process: 0.25 bits a step.
				from := "agent.from=" + filepath.Join(dir, rundir.TrialPath(0, rundir.ModelFile))
				played := readResult(t, perform(t, "run", example("golden-mean.yaml"), from, "rounds=0", "agent.future=1", "episodes=32"))
				if e := played.Trials[0].Evaluation; e.PredictiveInformation < 0.22 || e.PredictiveInformation > 0.28 {
					t.Errorf("the stored model scores %+v, want about 0.25 bits", e)
				}
			})
		}
		t.Run(fmt.Sprint(format, "/killed"), func(t *testing.T) {
			dir, exported := stored(t, format, "killed")
			if got := orchestrate(t, "export", dir); got != exported {
				t.Errorf("the export is\n%s\nwant\n%s", got, exported)
			}
			orchestrate(t, "resume", dir)
			if trial := readResult(t, dir).Trials[0]; trial.Steps != 4*2*100 || trial.Model.States != 2 {
				t.Errorf("the trial ended as %+v, want 800 steps and 2 states", trial)
			}
			if !strings.HasPrefix(orchestrate(t, "export", dir), exported) {
				t.Error("resume changed the stored rows")
			}
		})
	}
}

func TestALaterFormatIsRefusedByName(t *testing.T) {
	dir, _ := stored(t, 1, "sweep")
	if err := os.WriteFile(filepath.Join(dir, "manifest.json"), fmt.Appendf(nil, `{"format": %d}`, rundir.Format+1), 0o666); err != nil {
		t.Fatal(err)
	}
	export := start(t, "orchestrator", "export", dir).expect(2)
	export.await(export.stderr, fmt.Sprint("format ", rundir.Format+1))
}
