package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/fit"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/table"
)

func fitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fit DATA",
		Short: "Learn from a recorded table or an earlier run",
		Long: `Learn from delimited text, Parquet, a run directory or, with --symbols, files of
one character to a symbol. A row's action comes before that row's observation.
Whatever --set leaves open is chosen from the data. A model made without the last
rows is scored on them; the model that is kept is then made from all the rows.`,
		Example: `  orchestrator fit bath.csv --observation temperature --action heater
  orchestrator fit geyser.csv --observation 3 --set 'agent.edges=[3]'
  orchestrator fit --symbols outputs.dat inputs.dat
  orchestrator fit runs/overnight --trial 4`,
		Args: cobra.RangeArgs(1, 2),
	}
	var options table.Options
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&options.Observations, "observation", nil, "predict the column `COL`, given by name or by number from 1; repeatable")
	flags.StringArrayVar(&options.Actions, "action", nil, "the column `COL` is an action; repeatable")
	flags.StringArrayVar(&options.Episodes, "episode", nil, "rows that agree in `COL` are one recording; repeatable")
	symbols := flags.Bool("symbols", false, "read OBSERVATIONS [ACTIONS] in the format of CSSR and transCSSR")
	trial := flags.Int("trial", 0, "read trial `N` of a run directory, from 0")
	heldOut := flags.Float64("held-out", fit.DefaultHeldOut, "the `SHARE` of the rows, at the end, to score on; 0 for none")
	flags.StringArrayVar(&options.Labels, "labels", nil, "take the cells of `COL` as symbols just as they are written; repeatable")
	flags.StringArrayVar(&options.Missing, "missing", nil, "a `VALUE`, such as -999, that means no reading; repeatable")
	flags.StringVar(&options.Separator, "separator", "", "the `NAME` of the separator: "+strings.Join(table.Separators(), ", ")+" (default: found)")
	flags.StringVar(&options.Decimal, "decimal", "", "the decimal `MARK`: point or comma (default: found)")
	out := outputFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if flags.Changed("trial") {
			options.Trial = trial
		}
		if !(*heldOut >= 0 && *heldOut < 1) {
			return cli.Invalid(fmt.Errorf("--held-out is %v, want a share from 0 to below 1, such as 0.3", *heldOut))
		}
		read := func() (*table.Recording, error) { return table.Read(args[0], options) }
		if *symbols {
			for _, flag := range []string{"observation", "action", "episode", "trial", "labels", "missing", "separator", "decimal"} {
				if flags.Changed(flag) {
					return cli.Invalid(fmt.Errorf("--%s does not go with --symbols, whose files have no columns", flag))
				}
			}
			read = func() (*table.Recording, error) { return table.ReadSymbols(args[0], strings.Join(args[1:], "")) }
		} else if len(args) > 1 {
			return cli.Invalid(errors.New("fit takes one table; only --symbols takes a second file, of actions"))
		}
		return out.fit(command.Context(), args[0], read, *heldOut)
	}
	return command
}

// fit makes its directory only once there is a model, so bad input leaves none.
func (o *output) fit(ctx context.Context, path string, read func() (*table.Recording, error), heldOut float64) error {
	settings, err := fit.ParseSettings(o.overrides)
	if err != nil {
		return err
	}
	if err := rundir.CheckFree(o.dir); err != nil {
		return err
	}
	recording, err := read()
	if err != nil {
		return cli.Invalid(err)
	}
	ctx = interruptible(ctx)
	fitted, err := fit.Run(ctx, recording, settings, heldOut)
	if err != nil {
		return fit.Locate(path, err)
	}
	if fitted.Unseen > 0 {
		slog.Warn(fmt.Sprintf("%d held-out rows hold a level or label that no earlier row has, and are not scored", fitted.Unseen))
	}
	if fitted.Evaluation == nil && heldOut > 0 {
		slog.Warn("no held-out row can be scored, so there is no evaluation")
	}
	files, err := fitted.Files(settings, os.Args[1:])
	if err != nil {
		return err
	}
	source, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	dir, err := rundir.Create(o.dir, rundir.Manifest{Command: rundir.Fit, Trials: 1, Source: source}, files)
	if err != nil {
		return err
	}
	defer dir.Close()
	result, err := fitted.Save(dir)
	if err != nil {
		return err
	}
	return o.finish(ctx, dir, result)
}
