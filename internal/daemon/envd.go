package daemon

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/machine"
	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/transport"
)

// Envd returns the envd command.
func Envd() *cobra.Command {
	command := &cobra.Command{
		Use:   "envd [INSTRUMENT.yaml]",
		Short: "Serve simulated worlds, or one instrument",
		Long: `Serve the spin and machine worlds or, given a file, the instrument it describes.
Once listening, envd prints "perturb 1 ADDRESS". An experiment reaches it with
"address: ADDRESS" in its environment section.`,
		Example: `  envd --listen 127.0.0.1:7001
  envd --listen 0.0.0.0:7001 --tls certs bath.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	listen := listenFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			return serveInstrument(command.Context(), *listen, args[0])
		}
		return transport.RunDaemon(command.Context(), *listen, environment.Service(openWorld))
	}
	command.AddCommand(instrumentCommands()...)
	return command
}

func openWorld(ctx context.Context, request environment.Request) (environment.Environment, error) {
	if request.Kind == "instrument" {
		return nil, settings.Errorf("kind", "is instrument, but this envd was started without an instrument's file")
	}
	if err := settings.OneOf("kind", &request.Kind, "spin", "machine"); err != nil {
		return nil, err
	}
	if request.Kind == "spin" {
		return spin.Open(ctx, request)
	}
	return machine.Open(ctx, request)
}
