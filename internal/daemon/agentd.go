package daemon

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/agent/random"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/transport"
)

// Agentd returns the agentd command.
func Agentd() *cobra.Command {
	command := &cobra.Command{
		Use:   "agentd",
		Short: "Serve the interactive learner and the random agent",
		Long: `Serve the interactive learner and the random agent. Once listening, agentd
prints "perturb 1 ADDRESS". An experiment reaches it with "address: ADDRESS" in
its agent section.`,
		Example: `  agentd --listen 127.0.0.1:7002
  agentd --listen 0.0.0.0:7002 --tls certs`,
		Args: cobra.NoArgs,
	}
	listen := listenFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return transport.RunDaemon(command.Context(), *listen, agent.Service(openAgent))
	}
	return command
}

func openAgent(ctx context.Context, setup agent.Setup) (agent.Agent, error) {
	if err := settings.OneOf("kind", &setup.Kind, "interactive", "random"); err != nil {
		return nil, err
	}
	if setup.Kind == "random" {
		return random.Open(ctx, setup)
	}
	return interactive.Open(ctx, setup)
}
