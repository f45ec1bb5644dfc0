package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/cluster"
	"github.com/perturb/perturb/internal/rundir"
)

func workerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker --cluster nats://HOST:PORT",
		Short: "Take trials from a cluster's queue",
		Long: `Play the trials that "orchestrator run --cluster" submits, until stopped. On
Ctrl-C or SIGTERM it hands back what it has played, and others go on from there.

It runs the built-in worlds and agents only. A command, an address or an
instrument is refused unless a file given by --allow has that very one, with
the same config.`,
		Example: `  orchestrator worker --cluster nats://broker:4222
  orchestrator worker --cluster tls://broker:4222 --tls certs --allow cartpole.yaml`,
		Args: cobra.NoArgs,
	}
	var place rundir.Cluster
	brokerFlags(command, &place)
	_ = command.MarkFlagRequired("cluster") // It fails only for a flag that does not exist.
	slots := command.Flags().Int("slots", runtime.GOMAXPROCS(0), "play up to `N` trials at once")
	allowed := command.Flags().StringArray("allow", nil, "allow the commands, addresses and instrument of the experiment `FILE` on this machine; repeatable")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if *slots < 1 {
			return cli.Invalid(fmt.Errorf("--slots is %d, want at least 1", *slots))
		}
		worker := &cluster.Worker{Slots: *slots}
		for _, path := range *allowed {
			allowance, err := cluster.Allow(path)
			if err != nil {
				return err
			}
			worker.Allowances = append(worker.Allowances, allowance)
		}
		ctx := interruptible(command.Context())
		if worker.Broker, err = cluster.Connect(ctx, place); err != nil {
			return err
		}
		defer worker.Broker.Close()
		if err := os.Unsetenv(cluster.PasswordVariable); err != nil { // The programs it starts have no use for it.
			return err
		}
		return worker.Run(ctx)
	}
	return command
}
