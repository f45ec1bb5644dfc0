package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/rundir"
)

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export DIR",
		Short:   "Print a run's steps as CSV, whether or not it has finished",
		Example: "  orchestrator export runs/overnight > steps.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, err := rundir.Open(args[0])
			if err != nil {
				return err
			}
			return dir.Export(os.Stdout)
		},
	}
}
