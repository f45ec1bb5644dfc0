// Command orchestrator runs, solves and fits experiments, and records them.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/cores"
	"github.com/perturb/perturb/internal/daemon"
)

func main() {
	log.SetFlags(0)
	// The orchestrator starts its daemons by running itself under their names.
	daemons := map[string]func() *cobra.Command{"envd": daemon.Envd, "agentd": daemon.Agentd}
	if command, isChild := daemons[os.Args[0]]; isChild {
		cores.Follow()
		cli.Main(command())
	}
	root := &cobra.Command{
		Use:   "orchestrator",
		Short: "Find how to perturb a system so as to learn its most compact predictive model",
		Example: `  orchestrator init
  orchestrator run experiment.yaml`,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		initCommand(),
		runCommand(),
		solveCommand(),
		fitCommand(),
		resumeCommand(),
		reportCommand(),
		exportCommand(),
		checkCommand(),
		certsCommand(),
		workerCommand(),
	)
	cli.Main(root)
}
