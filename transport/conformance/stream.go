package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/perturb/perturb/transport"
)

// Patience is how long a peer may take over what has no declared limit, and how
// far it may overrun one that has.
const Patience = 20 * time.Second

// Daemon is where the peer under test listens.
type Daemon struct {
	Address string
	Options transport.DialOptions
}

// With runs a function on a connection of its own, so that no rule inherits what
// another left behind.
func (d Daemon) With(use func(*transport.Conn) error) error {
	d.Options.Lease = max(d.Options.Lease, Patience)
	conn, err := transport.Dial(d.Address, d.Options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// Stream is the client's end of a stream, with nothing between it and gRPC. So
// unlike a [transport.Link] it can break the protocol, and sees status codes.
type Stream[Out, In transport.Message] struct {
	// Timeout bounds each wait.
	Timeout time.Duration
	// Sent is the number of the last message sent.
	Sent uint64

	raw      grpc.ClientStream
	ctx      context.Context
	cancel   context.CancelCauseFunc
	received uint64
	sending  sync.Mutex // Heartbeats go from a goroutine of their own.
	closed   bool
}

// ErrNumber marks a reply that has the wrong number.
var ErrNumber = errors.New("wrong message number")

// call starts a stream with the given lease. It ends with ctx or the connection.
func call[Out, In transport.Message](ctx context.Context, conn *transport.Conn, method string, lease time.Duration) (*Stream[Out, In], error) {
	s := &Stream[Out, In]{Timeout: Patience}
	ctx = metadata.AppendToOutgoingContext(ctx, "perturb-lease-ms", strconv.FormatInt(lease.Milliseconds(), 10))
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s, s.wait(func() (err error) {
		s.raw, err = conn.NewStream(s.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		return err
	})
}

// wait ends the stream if a call outlasts the timeout.
func (s *Stream[Out, In]) wait(do func() error) error {
	defer time.AfterFunc(s.Timeout, func() { s.cancel(transport.Overdue(s.Timeout)) }).Stop()
	err := do()
	if err != nil && s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func empty[M transport.Message]() M {
	var none M
	return none.ProtoReflect().New().Interface().(M)
}

// Send numbers messages and sends them. A failure shows at the next wait.
func (s *Stream[Out, In]) Send(messages ...Out) {
	for _, message := range messages {
		s.Sent++
		fields := proto.Clone(message).ProtoReflect()
		fields.Set(fields.Descriptor().Fields().ByName("number"), protoreflect.ValueOfUint64(s.Sent))
		_ = s.wait(func() error { return s.write(fields.Interface()) })
	}
}

func (s *Stream[Out, In]) write(message proto.Message) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.closed {
		return io.EOF
	}
	return s.raw.SendMsg(message)
}

// keepAlive sends a heartbeat now, and then often enough for a lease.
func (s *Stream[Out, In]) keepAlive(lease time.Duration) {
	_ = s.write(empty[Out]()) // The reader gets any error.
	go func() {
		for beat := time.Tick(lease / 8); ; {
			select {
			case <-s.ctx.Done():
				return
			case <-beat:
				_ = s.write(empty[Out]())
			}
		}
	}()
}

// finish waits for the stream's end, so that the next finds a device free.
func (s *Stream[Out, In]) finish() {
	defer s.cancel(nil)
	_ = s.wait(func() (err error) {
		s.sending.Lock()
		s.closed, err = true, s.raw.CloseSend()
		s.sending.Unlock()
		for err == nil {
			err = s.raw.RecvMsg(empty[In]())
		}
		return err
	})
}

// Receive returns the next message that is no heartbeat. The error is io.EOF if
// the stream ended well, and otherwise has its status.
func (s *Stream[Out, In]) Receive() (message In, err error) {
	err = s.wait(func() error {
		for {
			message = empty[In]()
			if err := s.raw.RecvMsg(message); err != nil || proto.Size(message) > 0 {
				return err
			}
		}
	})
	if err != nil {
		return message, err
	}
	if s.received++; message.GetNumber() != s.received {
		return message, transport.Errorf(ErrNumber, "reply %d has the number %d", s.received, message.GetNumber())
	}
	return message, nil
}

// Ask sends a request, and wants a reply whose body has the given name.
func (s *Stream[Out, In]) Ask(request Out, body protoreflect.Name) (In, error) {
	s.Send(request)
	return s.Want(body)
}

// Want waits for a reply whose body has the given name.
func (s *Stream[Out, In]) Want(body protoreflect.Name) (In, error) {
	reply, err := s.Receive()
	if err != nil {
		return reply, fmt.Errorf("waiting for `%s`: %w", body, Explain(err))
	}
	if got := bodyOf(reply); got != body {
		return reply, fmt.Errorf("reply %d is `%s`, want `%s`", s.received, got, body)
	}
	return reply, nil
}

func bodyOf(message proto.Message) protoreflect.Name {
	fields := message.ProtoReflect()
	if oneof := fields.Descriptor().Oneofs().ByName("body"); oneof != nil && fields.WhichOneof(oneof) != nil {
		return fields.WhichOneof(oneof).Name()
	}
	return "no body"
}

// WantEnd wants the stream to end with a status, and with no reply before that.
func (s *Stream[Out, In]) WantEnd(want codes.Code) error {
	reply, err := s.Receive()
	if err == nil || errors.Is(err, ErrNumber) {
		return fmt.Errorf("it was answered with `%s`, want the status %s", bodyOf(reply), code.Code(want))
	}
	return WantStatus(err, want)
}

// WantStatus compares how a call ended with a status.
func WantStatus(err error, want codes.Code) error {
	if errors.Is(err, io.EOF) {
		err = nil
	}
	switch {
	case status.Code(err) == want:
		return nil
	case err == nil:
		return fmt.Errorf("it ended with OK, want the status %s", code.Code(want))
	}
	return fmt.Errorf("%w, want the status %s", Explain(err), code.Code(want))
}

// Explain puts the end of a call into words, with its status as gRPC's
// documentation spells it.
func Explain(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the stream ended with OK")
	}
	if s, has := status.FromError(err); has && err != nil {
		return fmt.Errorf("it ended with %s (%s)", code.Code(s.Code()), s.Message())
	}
	return err
}
