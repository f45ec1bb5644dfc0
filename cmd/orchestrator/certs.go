package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/certs"
)

func certsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "certs DIR",
		Short: "Make the certificates for daemons on other machines",
		Long: `Make a new authority, and certificates for the daemons and for their clients.
Whoever has the client's key can drive the daemons. Nothing is overwritten.`,
		Example: "  orchestrator certs certs --host lab-pc --host 192.168.1.20",
		Args:    cobra.ExactArgs(1),
	}
	hosts := command.Flags().StringSlice("host", nil, "a `NAME` or IP address under which clients reach a daemon; repeatable (default: this machine's name)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		names, err := certs.Write(args[0], *hosts)
		if err != nil {
			return err
		}
		_, err = fmt.Printf(`Wrote certificates to %s, valid until %s for %s.
  A daemon needs ca.pem, server.pem and server-key.pem: start it with --tls DIR.
  A client needs ca.pem, client.pem and client-key.pem: put tls: DIR beside its address.
`, args[0], time.Now().Add(certs.Lifetime).Format(time.DateOnly), strings.Join(names, ", "))
		return err
	}
	return command
}
