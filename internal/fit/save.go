package fit

import (
	"bytes"
	"slices"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
)

// The report draws a stretch of the recording, which a fit therefore keeps.
const (
	excerptFile = "excerpt.parquet"
	excerptRows = 200
)

// Files returns what a fit's directory starts with, by relative path: the
// settings under the command line that gave them, and the excerpt.
func (r *Result) Files(s *Settings, arguments []string) (map[string][]byte, error) {
	text, err := experiment.Marshal(s)
	if err != nil {
		return nil, err
	}
	heading := "# orchestrator " + cli.CommandLine(arguments...) + "\n"
	rows := &steps.Rows{Pieces: r.excerpt.Pieces, Columns: slices.Concat(r.excerpt.Actions, r.excerpt.Observations, [][]byte{nil, nil, nil})}
	var excerpt bytes.Buffer
	err = steps.WriteParquet(&excerpt, steps.SchemaOf(r.Spec), 0, func(yield func(*steps.Rows, error) bool) { yield(rows, nil) })
	return map[string][]byte{rundir.ExperimentFile: append([]byte(heading), text...), rundir.TrialPath(0, excerptFile): excerpt.Bytes()}, err
}

// Save stores the result as a directory's one trial.
func (r *Result) Save(dir *rundir.Dir) (*rundir.Result, error) {
	trial := rundir.Trial{Environment: &r.Spec, Outcome: rundir.Outcome{
		Settings: []byte("{}"), Status: rundir.Complete, Steps: r.Steps, Evaluation: r.Evaluation, MissingRows: r.Missing,
	}}
	err := dir.Save(0, &trial, r.Learned, nil)
	return &rundir.Result{Trials: []rundir.Outcome{trial.Outcome}}, err
}
