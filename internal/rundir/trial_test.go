package rundir

import (
	"os"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

func TestARefusedModelCostsNoSteps(t *testing.T) {
	dir, err := Create(t.TempDir(), Manifest{Command: Run, Trials: 1}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	trial := &Trial{Outcome: Outcome{Status: Complete}, Environment: &environment.Spec{Observations: space.Space{{Name: "coin", Levels: []float64{0, 1}}}}}
	rows := &steps.Rows{Pieces: []space.Piece{{Round: 1, Rows: 1, Ending: space.Terminated}}, Columns: [][]byte{{1}, nil, nil, nil}}
	part := func(yield func(*steps.Rows, error) bool) { yield(rows, nil) }
	if err := dir.Save(0, trial, agent.Learned{Model: []byte(`{"format": "perturb-model", "version": 1}`)}, []steps.Stream{part}); err == nil {
		t.Error("a model without variables was accepted")
	}
	if stored, err := dir.Trial(0); err != nil || stored.Status != Failed {
		t.Errorf("trial.json holds %+v (%v), want a failed trial", stored, err)
	}
	if _, err := os.Stat(dir.Join(PartPath(0, 0))); err != nil {
		t.Error(err)
	}
}
