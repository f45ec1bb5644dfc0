// Package report writes a run directory's report.html, and its figures as SVG
// files. Start with [Write].
//
// The page is one file without scripts, and asks nothing of the network. Its
// cost does not grow with the steps of a finished run, since it reads only the
// trials' summaries, one model and one short stretch of the log. An unchanged
// directory gives the same bytes again.
package report

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

// Options says what a report holds. The zero value is the usual report.
type Options struct {
	// Trial is the trial of a sweep to show in detail. If nil, it is the first
	// complete one of the settings that predict most.
	Trial *int
	// Exact solves a known world for comparison, however long that takes.
	Exact bool
}

// Write describes a directory as it stands. It takes no lock, so a run may be
// going on. If a model or the steps cannot be read, the page says so and shows
// the rest, and the error is returned too.
func Write(ctx context.Context, dir *rundir.Dir, options Options) (err error) {
	defer rescue(&err)
	if t := options.Trial; t != nil && (*t < 0 || *t >= dir.Manifest.Trials) {
		return cli.Invalid(fmt.Errorf("--trial is %d, want 0 to %d", *t, dir.Manifest.Trials-1))
	}
	r := &report{dir: dir, options: options}
	if err := r.load(); err != nil {
		return err
	}
	r.compose(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(r.unread, r.save(dir))
}

// rescue turns a panic into an error. The drawing library panics at what it
// cannot draw, and a run's summary must outlive that.
func rescue(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v\n%s", cause, debug.Stack())
	}
}

// A report is what is known of a directory, and the page that is made of it.
type report struct {
	dir        *rundir.Dir
	options    Options
	experiment *experiment.Experiment // Nil for a fit.
	trials     []rundir.Trial
	result     rundir.Result // The trials' outcomes.
	unread     error         // What had to be left out.
	page
}

func (r *report) load() (err error) {
	if r.dir.Manifest.Command != rundir.Fit {
		if r.experiment, err = r.dir.Experiment(); err != nil {
			return err
		}
	}
	for index := range r.dir.Manifest.Trials {
		t, err := r.dir.Trial(index)
		if errors.Is(err, fs.ErrNotExist) {
			t, err = r.loadUnfinished(index)
		}
		if err != nil {
			return err
		}
		r.trials, r.result.Trials = append(r.trials, t), append(r.result.Trials, t.Outcome)
	}
	return nil
}

func (r *report) loadUnfinished(index int) (rundir.Trial, error) {
	view, err := r.dir.View(index)
	if err != nil {
		return rundir.Trial{}, err
	}
	defer view.Close()
	if r.experiment != nil {
		view.Settings = r.experiment.Outline(index).Settings
	}
	return view.Trial, nil
}

// A trial is the one that the report shows in detail.
type trial struct {
	rundir.Trial
	index   int
	file    *model.File // Nil if it has no model in our format.
	excerpt *excerpt    // Nil if it has no steps.
	exact   exact
}

func (r *report) open(index int) *trial {
	t := &trial{Trial: r.trials[index], index: index}
	view, err := r.dir.View(index)
	if err != nil {
		r.leaveOut("The model and the steps", err)
		return t
	}
	defer view.Close()
	t.Trial = view.Trial
	if t.file, err = view.ModelFile(); err != nil {
		r.leaveOut("The model", err)
	}
	if t.excerpt, err = readExcerpt(r.dir, view); err != nil {
		r.leaveOut("The steps", err)
	}
	return t
}

func (r *report) leaveOut(what string, err error) {
	err = fmt.Errorf("%s could not be read: %w", what, err)
	r.unread = errors.Join(r.unread, err)
	r.caution("%v", err)
}

func (r *report) compose(ctx context.Context) {
	r.head()
	if len(r.trials) > 1 {
		r.composeSweep(ctx)
	} else {
		solved := r.solveSoon(ctx, 0)
		t := r.open(0)
		t.exact = solved()[0]
		r.Answer, r.Facts = r.answer(t), facts(t)
		r.Cautions = append(r.Cautions, cautions(t)...)
		r.detail(t)
	}
	r.faults()
	r.settings()
}

func (r *report) detail(t *trial) {
	r.heldOut(t)
	if f := t.file; f != nil {
		r.states(f)
		r.policy(f)
		r.proposal(f)
	}
	r.learning(t)
	r.timeSeries(t)
	r.coverage(t.file)
}
