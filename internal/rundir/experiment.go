package rundir

import (
	"fmt"
	"path/filepath"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/settings"
)

// Experiment returns the experiment that `run` or `solve` stored. Its commands
// run where the original file was.
func (d *Dir) Experiment() (*experiment.Experiment, error) {
	root, err := settings.Read(d.Join(ExperimentFile))
	if err != nil {
		return nil, err
	}
	e, err := experiment.New(root, filepath.Dir(d.Manifest.Source), nil)
	if err == nil && e.Trials() != d.Manifest.Trials {
		err = cli.Invalid(fmt.Errorf("%s has %d trials, but the run began with %d", d.Join(ExperimentFile), e.Trials(), d.Manifest.Trials))
	}
	return e, err
}
