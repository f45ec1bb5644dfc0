package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/perturb/perturb/transport"
)

// Wire is a streaming method of the peer under test.
type Wire[Out, In transport.Message] struct {
	Daemon
	Method string
	// Open is the first request on a stream of the given lanes, and Opened the
	// name of its reply.
	Open   func(lanes int) Out
	Opened protoreflect.Name
	// Later is a request that is right after the opening, and moves nothing.
	Later Out
	// OpenTimeout bounds the opening, and StopTimeout the way to the stream's end.
	OpenTimeout, StopTimeout time.Duration
}

// unopened runs a function on a new stream that is kept alive.
func (w *Wire[Out, In]) unopened(ctx context.Context, use func(*Stream[Out, In]) error) error {
	return w.leased(ctx, Patience, func(s *Stream[Out, In]) error {
		s.keepAlive(Patience)
		return use(s)
	})
}

func (w *Wire[Out, In]) leased(ctx context.Context, lease time.Duration, use func(*Stream[Out, In]) error) error {
	return w.With(func(conn *transport.Conn) error {
		s, err := call[Out, In](ctx, conn, w.Method, lease)
		if err != nil {
			return Explain(err)
		}
		s.Timeout = Patience + w.StopTimeout
		defer s.finish()
		return use(s)
	})
}

// Stream runs a function on a stream that has been opened.
func (w *Wire[Out, In]) Stream(ctx context.Context, lanes int, use func(*Stream[Out, In]) error) error {
	return w.unopened(ctx, func(s *Stream[Out, In]) error {
		if err := w.open(s, lanes); err != nil {
			return err
		}
		return use(s)
	})
}

func (w *Wire[Out, In]) open(s *Stream[Out, In], lanes int) error {
	defer func(usual time.Duration) { s.Timeout = usual }(s.Timeout)
	s.Timeout = w.OpenTimeout
	_, err := s.Ask(w.Open(lanes), w.Opened)
	return err
}

// Misstep is a client's mistake, which the peer is to refuse.
type Misstep[Out, In transport.Message] struct {
	What string
	// Make makes the mistake, after whatever must come first.
	Make func(*Stream[Out, In]) error
}

// Sending returns the misstep of sending one request.
func Sending[In, Out transport.Message](what string, request Out) Misstep[Out, In] {
	return Misstep[Out, In]{what, func(s *Stream[Out, In]) error {
		s.Send(request)
		return nil
	}}
}

// Refuses makes each misstep on a new stream, and wants it to end with a status.
// The stream is opened first unless lanes is 0.
func (w *Wire[Out, In]) Refuses(ctx context.Context, lanes int, want codes.Code, missteps ...Misstep[Out, In]) error {
	var faults []error
	for _, misstep := range missteps {
		err := w.unopened(ctx, func(s *Stream[Out, In]) error {
			if lanes > 0 {
				if err := w.open(s, lanes); err != nil {
					return err
				}
			}
			if err := misstep.Make(s); err != nil {
				return err
			}
			return s.WantEnd(want)
		})
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", misstep.What, err))
		}
	}
	return errors.Join(faults...)
}

// Rules returns the rules of every stream. None of them starts an episode.
func (w *Wire[Out, In]) Rules() []Rule {
	numbered := func(what string, number uint64) Misstep[Out, In] {
		return Misstep[Out, In]{what, func(s *Stream[Out, In]) error {
			s.Sent = number - 1
			s.Send(w.Later)
			return nil
		}}
	}
	return []Rule{
		{"heartbeats", "Heartbeats are accepted at any time, and sent at least every third of the lease.", w.heartbeats},
		{"lease", "A stream ends once the client has been silent for a whole lease.", w.lease},
		{"token", "A daemon that was given a token refuses a call without it, as UNAUTHENTICATED.", w.token},
		{"refuses disorder", "A request with the wrong number, or out of its place, ends the stream with FAILED_PRECONDITION.", func(ctx context.Context) error {
			return errors.Join(
				w.Refuses(ctx, 0, codes.FailedPrecondition, Sending[In]("a first request that is no `open`", w.Later)),
				w.Refuses(ctx, 1, codes.FailedPrecondition,
					numbered("a repeated number", 1), numbered("a skipped number", 3), Sending[In]("a second `open`", w.Open(1))))
		}},
		{"refuses a bad open", "An open for no lanes, or with a lease out of range, ends the stream with INVALID_ARGUMENT.", func(ctx context.Context) error {
			err := w.leased(ctx, transport.MaxLease+time.Second, func(s *Stream[Out, In]) error {
				s.Send(w.Open(1))
				return s.WantEnd(codes.InvalidArgument)
			})
			if err != nil {
				err = fmt.Errorf("a lease above %v: %w", transport.MaxLease, err)
			}
			return errors.Join(err, w.Refuses(ctx, 0, codes.InvalidArgument, Sending[In]("an `open` for 0 lanes", w.Open(0))))
		}},
	}
}

func (w *Wire[Out, In]) heartbeats(ctx context.Context) error {
	// A whole lease is allowed, so that a busy machine is not taken for a fault.
	const lease = 3 * time.Second
	return w.leased(ctx, lease, func(s *Stream[Out, In]) error {
		s.keepAlive(lease)
		if err := w.open(s, 1); err != nil {
			return fmt.Errorf("with a heartbeat before the `open`: %w", err)
		}
		defer func(usual time.Duration) { s.Timeout = usual }(s.Timeout)
		s.Timeout = lease
		message := empty[In]()
		if err := s.wait(func() error { return s.raw.RecvMsg(message) }); err != nil {
			return fmt.Errorf("waiting for a heartbeat on an idle stream with a lease of %v: %w", lease, Explain(err))
		}
		if proto.Size(message) > 0 {
			return fmt.Errorf("an idle stream got the message {%v}, want an entirely empty one", message)
		}
		return nil
	})
}

func (w *Wire[Out, In]) lease(ctx context.Context) error {
	const lease = 2 * transport.MinLease
	return w.leased(ctx, lease, func(s *Stream[Out, In]) error {
		s.Send(w.Open(1))
		_, err := s.Receive()
		if err == nil {
			_, err = s.Receive()
		}
		if err == nil || s.ctx.Err() != nil {
			return fmt.Errorf("a stream with a lease of %v was still open after %v of silence", lease, s.Timeout)
		}
		return nil
	})
}

func (w *Wire[Out, In]) token(ctx context.Context) error {
	if w.Options.Token == "" {
		return Skip("no token is in use")
	}
	stranger := *w
	stranger.Options.Token = ""
	return stranger.Refuses(ctx, 0, codes.Unauthenticated, Sending[In]("an `open` without the token", w.Open(1)))
}
