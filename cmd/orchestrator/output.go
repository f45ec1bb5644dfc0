package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/summary"
	"github.com/perturb/perturb/transport"
)

// output is the flags that the commands which make a run directory share.
type output struct {
	dir       string
	overrides []string
	json      bool
	noReport  bool
}

// closingFlags adds the flags that say how to end.
func closingFlags(command *cobra.Command) *output {
	o := new(output)
	command.Flags().BoolVar(&o.json, "json", false, "print result.json in place of the summary")
	command.Flags().BoolVar(&o.noReport, "no-report", false, "do not write report.html")
	return o
}

func outputFlags(command *cobra.Command) *output {
	o := closingFlags(command)
	command.Flags().StringVar(&o.dir, "out", "", "write to `DIR`, which must be new or empty (default: a new one under runs/)")
	command.Flags().StringArrayVar(&o.overrides, "set", nil, "override a setting as `KEY=VALUE`, such as agent.mu=0.1; repeatable")
	return o
}

// interruptible returns a context that ends at the first signal to stop. Later
// signals change nothing, since a device may still be on its way to safety.
func interruptible(ctx context.Context) context.Context {
	signal.Ignore(syscall.SIGPIPE) // A closed terminal must not cut the stop short.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, transport.StopSignals()...)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for range signals {
			slog.Info("stopping safely; everything so far is kept")
			cancel(interruption{errors.New("interrupted")})
		}
	}()
	return ctx
}

// finish writes the result and the report, prints one of them, and returns an
// error unless every trial is complete.
func (o *output) finish(ctx context.Context, dir *rundir.Dir, result *rundir.Result) error {
	err := dir.WriteJSON(rundir.ResultFile, result)
	err = errors.Join(err, o.writeReport(ctx, dir))
	if o.json {
		err = errors.Join(err, rundir.EncodeJSON(os.Stdout, result))
	} else {
		err = errors.Join(err, summary.Write(os.Stdout, dir, result))
	}
	return errors.Join(incomplete(ctx, dir, result), err)
}

type interruption struct{ error }

func (interruption) Is(target error) bool { return target == context.Canceled }

func incomplete(ctx context.Context, dir *rundir.Dir, result *rundir.Result) error {
	left := len(result.Trials) - result.Count(rundir.Complete)
	if left == 0 {
		return nil
	}
	why := "interrupted"
	if at := slices.IndexFunc(result.Trials, func(t rundir.Outcome) bool { return t.Status == rundir.Failed }); at >= 0 {
		why = fmt.Sprintf("trial %d failed: %s", at, result.Trials[at].Error)
	}
	if len(result.Trials) > 1 {
		why += fmt.Sprintf("\n%d of %d trials are not complete", left, len(result.Trials))
	}
	err := fmt.Errorf("%s\nTo go on: orchestrator resume %s", why, cli.CommandLine(dir.Path))
	if ctx.Err() != nil {
		return interruption{err}
	}
	return err
}
