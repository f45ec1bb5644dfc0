package daemon

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/transport"
)

func serveInstrument(_ context.Context, _ transport.ListenOptions, file string) error {
	return fmt.Errorf("%s: this build cannot drive an instrument yet", file)
}

func instrumentCommands() []*cobra.Command { return nil }
