// Package cli is what the three commands share: the version, and how an error
// becomes a message and an exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/transport"
)

// The exit statuses.
const (
	Done        = 0
	Failed      = 1
	BadInput    = 2
	Interrupted = 130
)

// Version is the release that this source is, or leads up to.
const Version = "0.1.0"

// Build names this binary: its version, commit, compiler and platform.
func Build() string {
	build := Version
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				build += fmt.Sprintf("+%.12s", s.Value)
			}
		}
	}
	return fmt.Sprintf("%s %s %s/%s", build, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// Invalid marks an error as the user's input being refused.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return transport.Errorf(transport.ErrInvalid, "%w", err)
}

// Status returns the exit status for an error.
func Status(err error) int {
	_, refused := errors.AsType[*settings.Error](err)
	switch {
	case err == nil:
		return Done
	case errors.Is(err, context.Canceled):
		return Interrupted
	case refused || errors.Is(err, transport.ErrInvalid):
		return BadInput
	}
	return Failed
}

// Main runs a command and exits.
func Main(root *cobra.Command) {
	root.Version, root.SilenceErrors, root.SilenceUsage = Build(), true, true
	started := false
	noteStart(root, &started)
	command, err := root.ExecuteC()
	if err != nil && !started {
		err = Invalid(fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath()))
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	}
	os.Exit(Status(err))
}

// noteStart tells a command's own errors from cobra's, which are all about usage.
func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	}
	for _, sub := range command.Commands() {
		noteStart(sub, started)
	}
}
