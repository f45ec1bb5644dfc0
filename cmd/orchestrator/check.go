package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/check"
	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/rundir"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Test anyone's environment or agent against the protocol",
		Long: `Test a running daemon, or both peers of an experiment file, against the rules of
the protocol. Each failure says which rule broke and how. An environment that is
not reproducible may be real, so it is only opened and closed unless --move is given.`,
		Example: `  orchestrator check --environment 127.0.0.1:7001
  orchestrator check --agent lab-pc:7002 --tls certs --kind random
  orchestrator check examples/python/simulator.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	var target check.Target
	var move, asJSON bool
	flags := command.Flags()
	flags.StringVar(&target.Environment, "environment", "", "check the environment at `HOST:PORT`")
	flags.StringVar(&target.Agent, "agent", "", "check the agent at `HOST:PORT`")
	flags.StringVar(&target.Kind, "kind", "", "ask a daemon that serves several for this `KIND`")
	flags.StringVar(&target.Config, "config", "", "give the daemon these `SETTINGS`, in JSON or YAML")
	flags.StringVar(&target.TLS, "tls", "", "use mutual TLS with the certificates in `DIR`")
	flags.StringArrayVar(&target.Overrides, "set", nil, "override a setting of FILE as `KEY=VALUE`; repeatable")
	flags.BoolVar(&move, "move", false, "take a few random actions even in an instrument, or anything else that is not reproducible")
	flags.BoolVar(&asJSON, "json", false, "print the verdicts as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			target.File = args[0]
		}
		job, err := target.Job()
		if err != nil {
			return cli.Invalid(err)
		}
		job.Move = move
		out := io.Writer(os.Stdout)
		if asJSON {
			out = io.Discard
		}
		report, err := check.Run(interruptible(command.Context()), job, out)
		if asJSON {
			err = errors.Join(err, rundir.EncodeJSON(os.Stdout, report))
		}
		return err
	}
	return command
}
