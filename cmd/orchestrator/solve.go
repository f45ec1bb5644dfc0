package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/solve"
)

func solveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "solve FILE",
		Short: "Give the exact answer for a spin or machine world, without sampling",
		Example: `  orchestrator solve examples/spin.yaml
  orchestrator solve examples/spin.yaml --set 'sweep.agent.lambda=[0, 0.01, 0.1, 0.3]'`,
		Args: cobra.ExactArgs(1),
	}
	out := outputFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		e, manifest, err := out.load(rundir.Solve, args[0])
		if err != nil {
			return err
		}
		for i := range e.Trials() {
			if err := solve.Check(e.Trial(i)); err != nil {
				return err
			}
		}
		text, err := e.YAML()
		if err != nil {
			return err
		}
		dir, err := rundir.Create(out.dir, manifest, map[string][]byte{rundir.ExperimentFile: text})
		if err != nil {
			return err
		}
		defer dir.Close()
		return out.solve(interruptible(command.Context()), dir, e)
	}
	return command
}

func (o *output) solve(ctx context.Context, dir *rundir.Dir, e *experiment.Experiment) error {
	return o.complete(ctx, dir, e, func(result *rundir.Result, trials []int) error {
		solve.Run(ctx, e, dir, result, trials)
		return nil
	})
}
