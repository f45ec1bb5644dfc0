package rundir

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/steps"
)

// Export writes the steps as CSV, by (trial, round, episode, step). Those of a
// trial that is not complete come from its journal.
func (d *Dir) Export(out io.Writer) error {
	if d.Manifest.Command != Run {
		return cli.Invalid(fmt.Errorf("%s was made by %s, which takes no steps", d.Path, d.Manifest.Command))
	}
	headed := false
	exportTrial := func(index int) error {
		view, err := d.View(index)
		if err != nil {
			return err
		}
		defer view.Close()
		if view.Dropped > 0 {
			slog.Warn(fmt.Sprintf("trial %d: the last %d bytes of the journal are damaged or still being written, and are left out", index, view.Dropped))
		}
		if view.Environment == nil {
			return nil
		}
		schema := steps.SchemaOf(*view.Environment)
		if !headed {
			headed = true
			if err := steps.WriteCSVHeader(out, schema); err != nil {
				return err
			}
		}
		return steps.WriteCSV(out, schema, index, view.Rows(1))
	}
	for index := range d.Manifest.Trials {
		if err := exportTrial(index); err != nil {
			return err
		}
	}
	return nil
}
