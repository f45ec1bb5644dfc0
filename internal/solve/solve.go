// Package solve gives the exact answer for each trial of an experiment whose
// world's equations are known.
package solve

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/progress"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
)

// Check refuses, at once and with its place in the file, a trial that cannot be solved.
func Check(trial *experiment.Trial) error {
	env, learner := &trial.Environment, &trial.Agent
	switch {
	case env.World == nil:
		return env.Section.Locate(settings.Errorf("kind", "is %q, but solve needs the equations of a spin or machine world; use run", env.Kind))
	case learner.Interactive == nil:
		return learner.Section.Locate(settings.Errorf("kind", "is %q, but solve needs interactive; for random actions set `policy: random`", learner.Kind))
	case learner.From != "":
		return learner.Section.Locate(settings.Errorf("from", "is for run; solve starts from the world's equations alone"))
	}
	setup, _, err := learner.Setup(env.World.Spec())
	if err != nil {
		return err
	}
	if chain, ok := env.World.(*spin.Config); ok {
		if err := chain.CheckSolvable(); err != nil {
			return env.Section.Locate(err)
		}
	}
	return learner.Section.Locate(interactive.Check(*learner.Interactive, env.World.World, setup.Observations, setup.Actions, env.World.Memory()))
}

// Trial solves a trial that has passed [Check].
func Trial(ctx context.Context, trial *experiment.Trial) (*model.File, error) {
	known := trial.Environment.World
	world, err := known.World()
	if err != nil {
		return nil, err
	}
	spec := known.Spec()
	return interactive.Solve(ctx, *trial.Agent.Interactive, world, spec.Observations, spec.Actions, known.Memory(), trial.Seed)
}

// Run solves the given trials into a locked directory, and puts their outcomes
// into result.
func Run(ctx context.Context, e *experiment.Experiment, dir *rundir.Dir, result *rundir.Result, trials []int) {
	var finished atomic.Int64
	display := progress.Start(float64(len(trials)), "solving")
	defer display.Close()
	result.Fill(ctx, trials, runtime.GOMAXPROCS(0), func(_, index int) rundir.Outcome {
		trial := e.Trial(index)
		spec := trial.Environment.World.Spec()
		solved := rundir.Trial{Outcome: rundir.Outcome{Settings: trial.Settings}, Environment: &spec}
		var learned agent.Learned
		file, err := Trial(ctx, trial)
		if err == nil {
			learned.Model, err = file.Marshal()
		}
		solved.End(ctx, err)
		if err := dir.Save(index, &solved, learned, nil); err != nil {
			solved.End(ctx, err)
		}
		display.Add(1)
		display.Status(fmt.Sprintf("%d of %d solved", finished.Add(1), len(trials)))
		return solved.Outcome
	})
}
