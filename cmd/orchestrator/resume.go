package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
)

func resumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "resume DIR",
		Short: "Finish a run that was interrupted, or whose trials failed",
		Long: `Finish a run after Ctrl-C, a crash, a full disk or a lost daemon. Finished work
is kept, and the result is that of a run that was never disturbed. It also lets
an instrument move again after an abort.`,
		Example: "  orchestrator resume runs/overnight",
		Args:    cobra.ExactArgs(1),
	}
	out := closingFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := interruptible(command.Context())
		dir, err := rundir.Open(args[0])
		if err != nil {
			return err
		}
		if dir.Manifest.Command == rundir.Fit {
			return cli.Invalid(fmt.Errorf("%s was made by fit, which has nothing to resume: run fit again", dir.Path))
		}
		defer dir.Close()
		if err := dir.Lock(); err != nil {
			return err
		}
		e, err := dir.Experiment()
		if err != nil {
			return err
		}
		if dir.Manifest.Command == rundir.Solve {
			return out.solve(ctx, dir, e)
		}
		return out.complete(ctx, dir, e, func(result *rundir.Result, trials []int) error {
			plan, err := run.Prepare(ctx, e, dir)
			if err != nil {
				return err
			}
			plan.Run(ctx, dir, result, trials)
			return plan.Close()
		})
	}
	return command
}
