package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cluster"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Play an experiment's episodes across processes, learn, and evaluate",
		Example: `  orchestrator run examples/spin.yaml
  orchestrator run examples/spin.yaml --set agent.mu=0.1 --out runs/simple-policy
  orchestrator run examples/spin.yaml --set 'sweep.seed=[1, 2, 3]' --json
  orchestrator run sweep.yaml --cluster nats://broker:4222`,
		Args: cobra.ExactArgs(1),
	}
	out, elsewhere := outputFlags(command), submitFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		e, manifest, err := out.load(rundir.Run, args[0])
		if err != nil {
			return err
		}
		ctx := interruptible(command.Context()) // Until here, a signal may simply end us.
		if command.Flags().Changed("cluster") {
			return elsewhere.run(ctx, out, e, manifest)
		}
		if err := elsewhere.refuseStrayFlags(command); err != nil {
			return err
		}
		plan, err := run.Prepare(ctx, e, nil)
		if err != nil {
			return err
		}
		dir, err := out.create(plan, manifest)
		if err != nil {
			return errors.Join(err, plan.Close())
		}
		defer dir.Close()
		return out.complete(ctx, dir, e, func(result *rundir.Result, trials []int) error {
			plan.Run(ctx, dir, result, trials)
			return plan.Close()
		})
	}
	return command
}

// load reads an experiment file, and returns the manifest of its directory.
func (o *output) load(command, path string) (*experiment.Experiment, rundir.Manifest, error) {
	e, err := experiment.Load(path, o.overrides)
	if err != nil {
		return nil, rundir.Manifest{}, err
	}
	manifest := rundir.Manifest{Command: command, Trials: e.Trials(), Source: filepath.Join(e.Dir, filepath.Base(path))}
	return e, manifest, rundir.CheckFree(o.dir)
}

// create makes the directory of a new run.
func (o *output) create(plan *run.Plan, manifest rundir.Manifest) (*rundir.Dir, error) {
	files, err := plan.Files()
	if err != nil {
		return nil, err
	}
	manifest.Identity = plan.Spec.Identity
	return rundir.Create(o.dir, manifest, files)
}

// complete has work fill in the trials that are not complete yet, and finishes.
func (o *output) complete(ctx context.Context, dir *rundir.Dir, e *experiment.Experiment, work func(*rundir.Result, []int) error) error {
	result, pending, err := dir.Pending(func(i int) json.RawMessage { return e.Outline(i).Settings })
	if err != nil {
		return err
	}
	if len(pending) > 0 || cluster.Attached(dir) {
		err = work(result, pending)
	}
	if err != nil { // It outranks an interruption, in the exit status too.
		return errors.Join(err, o.finish(context.WithoutCancel(ctx), dir, result))
	}
	return o.finish(ctx, dir, result)
}
