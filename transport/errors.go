// Package transport is what agents and environments share on the wire: serving
// and dialling safely, numbered streams with heartbeats, and kinds of error.
// Most programs need only the Serve function of package agent or environment.
package transport

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/perturb/perturb/settings"
)

// The kinds of error that keep their meaning across the wire. Test for them
// with [errors.Is]. An error of no kind was raised by the agent or environment
// itself, and arrives in its own words.
var (
	// ErrInvalid marks settings or values that are refused. A [*settings.Error]
	// is of this kind too.
	ErrInvalid = errors.New("invalid request")
	// ErrExhausted marks a limit that is reached, or a device that is in use.
	ErrExhausted = errors.New("limit reached")
	// ErrProtocol marks a peer that broke a rule of the protocol.
	ErrProtocol = errors.New("protocol broken")
	// ErrDenied marks a missing or wrong token.
	ErrDenied = errors.New("not authenticated")
	// ErrLost marks a peer that died, froze or is stopping. It is the only kind
	// that is worth a retry.
	ErrLost = errors.New("peer lost")
)

// ErrStopping is the [ErrLost] with which a daemon that was told to stop ends its calls.
var ErrStopping = Errorf(ErrLost, "the daemon is stopping")

var kinds = []struct {
	kind error
	code codes.Code
}{
	{ErrInvalid, codes.InvalidArgument},
	{ErrExhausted, codes.ResourceExhausted},
	{ErrProtocol, codes.FailedPrecondition},
	{ErrDenied, codes.Unauthenticated},
	{ErrLost, codes.Unavailable},
	{ErrLost, codes.DeadlineExceeded},
	{ErrLost, codes.Canceled},
}

type kindedError struct{ kind, cause error }

func (e kindedError) Error() string   { return e.cause.Error() }
func (e kindedError) Unwrap() []error { return []error{e.kind, e.cause} }

// Errorf formats an error of the given kind. The kind adds nothing to its text.
func Errorf(kind error, format string, args ...any) error {
	return kindedError{kind, fmt.Errorf(format, args...)}
}

// toStatus gives an error its gRPC code, at the server's boundary.
func toStatus(err error) error {
	if _, has := err.(interface{ GRPCStatus() *status.Status }); has || err == nil {
		return err
	}
	if _, refused := errors.AsType[*settings.Error](err); refused {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	for _, k := range kinds {
		if errors.Is(err, k.kind) {
			return status.Error(k.code, err.Error())
		}
	}
	return status.Error(codes.Unknown, err.Error())
}

// FromStatus turns the error of a gRPC call made under ctx into one of this
// package's kinds, with the peer's words as its text.
func FromStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s := status.Convert(err)
	if s.Code() == codes.Unavailable && s.Message() == ErrStopping.Error() {
		return ErrStopping
	}
	for _, k := range kinds {
		if s.Code() == k.code {
			return Errorf(k.kind, "%s", s.Message())
		}
	}
	if s.Code() == codes.Unimplemented {
		return Errorf(ErrProtocol, "it is another kind of server: %s", s.Message())
	}
	return errors.New(s.Message())
}
