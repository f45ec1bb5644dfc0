package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/report"
	"github.com/perturb/perturb/internal/rundir"
)

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report DIR",
		Short: "Write a run's report.html and figures again, whether or not it has finished",
		Example: `  orchestrator report runs/overnight
  orchestrator report runs/sweep --trial 12`,
		Args: cobra.ExactArgs(1),
	}
	var options report.Options
	trial := command.Flags().Int("trial", 0, "show trial `N` of a sweep in detail, counting from 0 (default: one of the best settings)")
	command.Flags().BoolVar(&options.Exact, "exact", false, "solve a known world for comparison, however long that takes")
	command.RunE = func(command *cobra.Command, args []string) error {
		dir, err := rundir.Open(args[0])
		if err != nil {
			return err
		}
		if command.Flags().Changed("trial") {
			options.Trial = trial
		}
		if err := report.Write(command.Context(), dir, options); err != nil {
			return err
		}
		fmt.Println(dir.Join(rundir.ReportFile))
		return nil
	}
	return command
}

// writeReport writes the report that ends a command, even an interrupted one.
func (o *output) writeReport(ctx context.Context, dir *rundir.Dir) error {
	if o.noReport {
		return nil
	}
	// The cause is not wrapped: whatever it is, the input was not at fault.
	if err := report.Write(context.WithoutCancel(ctx), dir, report.Options{}); err != nil {
		return fmt.Errorf("the results are kept, but the report is not whole: %s\nTo try again: orchestrator report %s", err.Error(), dir.Path)
	}
	return nil
}
