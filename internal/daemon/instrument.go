package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument"
	"github.com/perturb/perturb/transport"
)

// withInstrument runs use on the instrument that a file describes.
func withInstrument(ctx context.Context, file string, use func(*instrument.Instrument) error) error {
	config, err := instrument.Load(file)
	if err != nil {
		return err
	}
	device, err := instrument.New(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(use(device), device.Close())
}

// serveInstrument serves until it is told to stop, or until going safe fails.
func serveInstrument(ctx context.Context, listen transport.ListenOptions, file string) error {
	return withInstrument(ctx, file, func(device *instrument.Instrument) error {
		// A child claims the device when it is opened, so that its parent hears
		// of a device in use from the protocol, and can wait for one going safe.
		if isChild := listen.Address == "" && os.Getenv(transport.ListenVariable) != ""; !isChild {
			if err := device.Claim(ctx); err != nil {
				return err
			}
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			select {
			case <-device.Failed():
				stop()
			case <-ctx.Done():
			}
		}()
		return transport.RunDaemon(ctx, listen, environment.Service(device.Open))
	})
}

func instrumentCommands() []*cobra.Command {
	const either = "\n\nFILE is an instrument's own file, or an experiment that holds one."
	return []*cobra.Command{{
		Use:   "probe FILE",
		Short: "Ask an instrument for its identity and present values, changing nothing",
		Long: `Send an instrument only the queries in its file, and show each reply and what it
is read as. The exit status is 1 if anything would stop a run.` + either,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withInstrument(command.Context(), args[0], func(device *instrument.Instrument) error {
				return device.Probe(command.Context(), command.OutOrStdout())
			})
		},
	}, {
		Use:   "dry-run FILE",
		Short: "Print the bytes that a run would send to an instrument, opening nothing",
		Long: `Print the exact bytes of a short episode: connecting, starting, a step to each
level, and going safe. Nothing is opened.` + either,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, err := instrument.Load(args[0])
			if err != nil {
				return err
			}
			return config.DryRun(command.OutOrStdout())
		},
	}, {
		Use:   "safe FILE",
		Short: "Ramp an instrument to its safe values and stop it",
		Long: `Ramp every output from where it stands to its safe value, and send on_stop. It
needs no other process, and Ctrl-C does not cut it short.` + either,
		Args: cobra.ExactArgs(1),
		RunE: runSafe,
	}}
}

func runSafe(command *cobra.Command, args []string) error {
	return withInstrument(command.Context(), args[0], func(device *instrument.Instrument) error {
		if err := device.Claim(command.Context()); err != nil {
			return fmt.Errorf("%w; stop that one with Ctrl-C or SIGTERM, and it goes safe itself", err)
		}
		signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		if err := device.Safe(command.Context()); err != nil {
			return err
		}
		fmt.Fprintln(command.OutOrStdout(), "The device is safe.")
		if halt := device.Halt(); halt != nil {
			command.PrintErrln(halt)
		}
		return nil
	})
}
