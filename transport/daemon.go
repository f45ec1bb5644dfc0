package transport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// The environment variables that a daemon reads.
const (
	ListenVariable = "PERTURB_LISTEN" // Set by a parent; it makes the daemon a child.
	TokenVariable  = "PERTURB_TOKEN"
	TLSVariable    = "PERTURB_TLS"
)

// ReadyPrefix, then the address, is the line that a daemon prints once it
// listens. The number is the protocol's version.
const ReadyPrefix = "perturb 1 "

// StopSignals returns the signals that ask a process to stop. A hang-up is not
// among them under nohup.
func StopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// RunDaemon makes this process a daemon. It listens, prints the ready line, and
// serves until ctx ends or SIGINT, SIGTERM or SIGHUP comes. Options left empty
// come from the environment variables; the default address is a free port on
// loopback.
//
// A daemon that takes its address from PERTURB_LISTEN is somebody's child, and
// also stops at the end of its standard input, which is how it learns that its
// parent is gone.
func RunDaemon(ctx context.Context, options ListenOptions, services ...Service) error {
	// A log line to a dead parent must not kill the daemon before it has gone safe.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, StopSignals()...)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if options.Address == "" && os.Getenv(ListenVariable) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // An error is an end too.
			cancel()
		}()
	}
	server, err := Listen(ListenOptions{
		Address: cmp.Or(options.Address, os.Getenv(ListenVariable), "127.0.0.1:0"),
		Token:   cmp.Or(options.Token, os.Getenv(TokenVariable)),
		TLS:     cmp.Or(options.TLS, os.Getenv(TLSVariable)),
	}, services...)
	if err != nil {
		return err
	}
	fmt.Println(ReadyPrefix + server.Address())
	return server.Serve(ctx)
}
