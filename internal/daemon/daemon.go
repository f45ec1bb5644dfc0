// Package daemon is the envd and agentd commands. They live here because the
// orchestrator runs them too, from its own binary.
package daemon

import (
	"github.com/spf13/cobra"

	"github.com/perturb/perturb/transport"
)

func listenFlags(command *cobra.Command) *transport.ListenOptions {
	options := new(transport.ListenOptions)
	command.Flags().StringVar(&options.Address, "listen", "", "listen on `HOST:PORT` (default 127.0.0.1:0, a free port)")
	command.Flags().StringVar(&options.TLS, "tls", "", "use mutual TLS with the certificates in `DIR`; needed beyond loopback")
	return options
}
