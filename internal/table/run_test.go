package table

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

func TestRunDirectory(t *testing.T) {
	spec := environment.Spec{
		Observations: space.Space{{Name: "position", Shape: []int{2}, Type: space.Float32}, {Name: "door", Labels: []string{"shut", "open"}}},
		Actions:      space.Space{{Name: "push", Levels: []float64{5, -5, 0}}},
	}
	nan := float32(math.NaN())
	rows := &steps.Rows{
		Pieces: []space.Piece{{Round: 1, Rows: 5, Ending: space.Terminated}, {Round: 2, Rows: 3, Ending: space.Interrupted}},
		Columns: [][]byte{
			{0, 1, 0, 1, 1, 0, 0, 1},
			space.Column([]float32{1, 1, 2, 2, 3, nan, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8}),
			{0, 1, 1, 0, 0, 1, 0, 1}, nil, nil, nil,
		},
	}
	path := filepath.Join(t.TempDir(), "run")
	dir, err := rundir.Create(path, rundir.Manifest{Command: rundir.Run, Trials: 1}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	trial := &rundir.Trial{Outcome: rundir.Outcome{Status: rundir.Complete}, Environment: &spec}
	if err := dir.Save(0, trial, agent.Learned{}, []steps.Stream{func(yield func(*steps.Rows, error) bool) { yield(rows, nil) }}); err != nil {
		t.Fatal(err)
	}

	r, err := Read(path, options("obs_door"))
	if want := "shut -5>open 5>open -5>shut -5>shut | open 5>shut"; err != nil || show(r) != want {
		t.Fatalf("got %v, %v, want %s", r, err, want)
	}
	if r, err = Read(path, Options{}); err != nil {
		t.Fatal(err)
	}
	observations, actions := r.Declare(1)
	if len(actions[0].Levels) != 3 || observations[0].Elements() != 2 {
		t.Errorf("the channels are %v and %v, want them as the run declared them", observations, actions)
	}
	e, gaps := r.Episodes(observations, actions, 0, r.Rows)
	if len(e.Pieces) != 3 || e.Pieces[0].Ending != space.Truncated || e.Pieces[1].Ending != space.Terminated || gaps.Missing != 1 {
		t.Errorf("got %+v and %+v, want the first episode broken once, and only its end terminated", e.Pieces, gaps)
	}
	if got := observations[0].Float(e.Observations[0], 2*2+1); got != 4 {
		t.Errorf("the reading after the gap is %v, want 4", got)
	}
	_, err = Read(path, options("push"))
	wantError(t, err, `among the observations, there is no column "push"; the columns are 1 "position", 2 "door"`)
}
