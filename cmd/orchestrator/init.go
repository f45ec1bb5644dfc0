package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
)

//go:embed starter.yaml
var starter []byte

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented starter experiment (experiment.yaml by default)",
		Example: `  orchestrator init
  orchestrator init chain.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := append(args, "experiment.yaml")[0]
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if err != nil {
				return cli.Invalid(err)
			}
			_, err = file.Write(starter)
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			fmt.Printf("Wrote %s. Next: orchestrator run %s\n", path, cli.CommandLine(path))
			return nil
		},
	}
}
