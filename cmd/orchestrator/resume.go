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
an instrument move again after an abort. A run that was submitted to a cluster
goes on there, with whatever the workers finished meanwhile.`,
		Example: "  orchestrator resume runs/overnight",
		Args:    cobra.ExactArgs(1),
	}
	out, elsewhere := closingFlags(command), submitFlags(command)
	local := command.Flags().Bool("local", false, "finish on this machine a run that was submitted to a cluster")
	command.MarkFlagsMutuallyExclusive("local", "cluster")
	command.RunE = func(command *cobra.Command, args []string) error {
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
		ctx := interruptible(command.Context()) // Until here, a signal may simply end us.
		submitted := dir.Manifest.Cluster != nil || command.Flags().Changed("cluster")
		if dir.Manifest.Command == rundir.Solve && submitted {
			return cli.Invalid(fmt.Errorf("%s was made by solve, which uses no cluster", dir.Path))
		}
		if submitted {
			elsewhere.recall(command, dir)
		} else if err := elsewhere.refuseStrayFlags(command); err != nil {
			return err
		}
		if dir.Manifest.Command == rundir.Solve {
			return out.solve(ctx, dir, e)
		}
		return out.complete(ctx, dir, e, func(result *rundir.Result, trials []int) error {
			if submitted && !*local && len(trials) > 0 {
				return elsewhere.resume(ctx, e, dir, result, trials)
			}
			if submitted {
				if err := elsewhere.leave(ctx, e, dir, result, trials, *local); err != nil {
					return err
				}
			}
			if trials = result.Unfinished(trials); len(trials) == 0 {
				return nil
			}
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
