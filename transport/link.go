package transport

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A lease is how long a peer may be silent before it counts as lost.
const (
	MinLease     = 100 * time.Millisecond
	MaxLease     = 10 * time.Minute
	DefaultLease = 5 * time.Second // What our clients ask for.

	unstatedLease = 30 * time.Second // Long enough for a person typing into grpcurl.
	leaseHeader   = "perturb-lease-ms"
	beatsPerLease = 8
)

// Message is a message of one of the protocol's streams.
type Message interface {
	proto.Message
	GetNumber() uint64
}

type rawStream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// Link is one end of a stream. It numbers what it sends, checks the numbers it
// receives, sends heartbeats, and fails for good when the peer falls silent or a
// wait is given up. Its methods are for one goroutine at a time.
type Link[Out, In Message] struct {
	ctx  context.Context
	fail context.CancelCauseFunc

	outgoing chan Out
	written  chan struct{}
	incoming chan In
	deadline *time.Timer
	timeout  time.Duration
	sent     uint64

	silentBeats atomic.Int32
	delivering  atomic.Bool
}

// ErrHungUp is what a server receives once the client has ended its half of the
// stream.
var ErrHungUp = errors.New("the client has hung up")

var errClosed = errors.New("the stream is closed")

// Call starts a stream on a connection. The link outlives ctx, which bounds only
// the wait for the connection.
func Call[Out, In Message](ctx context.Context, conn *Conn, method string) (*Link[Out, In], error) {
	l := newLink[Out, In](context.Background())
	defer context.AfterFunc(ctx, func() { l.fail(context.Cause(ctx)) })()
	streamCtx := metadata.AppendToOutgoingContext(l.ctx, leaseHeader, strconv.FormatInt(conn.lease.Milliseconds(), 10))
	go l.watch(conn.lease)
	stream, err := conn.NewStream(streamCtx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		l.fail(FromStatus(l.ctx, err))
		return nil, context.Cause(l.ctx)
	}
	go l.read(stream, func() { l.fail(Errorf(ErrLost, "it ended the stream without an answer")) })
	go l.write(stream, conn.lease)
	return l, nil
}

// Accept runs a handler on the server's end of a stream. The handler's context
// ends when the client is lost or the daemon stops. A handler that returns
// [ErrHungUp] has not failed.
func Accept[Out, In Message](stream grpc.ServerStream, handle func(context.Context, *Link[Out, In]) error) error {
	lease := unstatedLease
	if header := metadata.ValueFromIncomingContext(stream.Context(), leaseHeader); len(header) > 0 {
		ms, _ := strconv.ParseInt(header[0], 10, 32) // What does not parse is out of range.
		if lease = time.Duration(ms) * time.Millisecond; lease < MinLease || lease > MaxLease {
			return Errorf(ErrInvalid, "%s is %q, want %d to %d", leaseHeader, header[0], MinLease.Milliseconds(), MaxLease.Milliseconds())
		}
	}
	l := newLink[Out, In](stream.Context())
	defer l.Close()
	go l.watch(lease)
	go l.read(stream, func() { close(l.incoming) }) // The reply to the last request is still wanted.
	go l.write(stream, lease)
	err := handle(l.ctx, l)
	switch {
	case errors.Is(err, ErrHungUp):
		return nil
	case errors.Is(err, context.Canceled) && l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	}
	return err
}

func newLink[Out, In Message](parent context.Context) *Link[Out, In] {
	l := &Link[Out, In]{
		outgoing: make(chan Out),
		written:  make(chan struct{}, 1),
		incoming: make(chan In),
		deadline: time.NewTimer(time.Hour),
	}
	l.deadline.Stop()
	l.ctx, l.fail = context.WithCancelCause(parent)
	return l
}

func empty[M Message]() M {
	var none M
	return none.ProtoReflect().New().Interface().(M)
}

// watch counts beats and not time, so that a process that was itself suspended
// does not blame its peer on waking.
func (l *Link[Out, In]) watch(lease time.Duration) {
	beat := time.NewTicker(lease / beatsPerLease)
	defer beat.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-beat.C:
		}
		// While a message waits to be taken, heartbeats queue behind it unread.
		if !l.delivering.Load() && l.silentBeats.Add(1) > beatsPerLease {
			l.fail(Errorf(ErrLost, "no heartbeat came for %v, so the other end is frozen or cut off", lease))
		}
	}
}

func (l *Link[Out, In]) read(stream rawStream, atEnd func()) {
	for received := uint64(0); ; {
		message := empty[In]()
		err := stream.RecvMsg(message)
		if errors.Is(err, io.EOF) {
			atEnd()
			return
		} else if err != nil {
			l.fail(FromStatus(l.ctx, err))
			return
		}
		l.silentBeats.Store(0)
		if message.GetNumber() == 0 && proto.Size(message) == 0 {
			continue
		}
		if received++; message.GetNumber() != received {
			l.fail(Errorf(ErrProtocol, "a message has the number %d, want %d", message.GetNumber(), received))
			return
		}
		l.delivering.Store(true)
		select {
		case l.incoming <- message:
			l.delivering.Store(false)
		case <-l.ctx.Done():
			return
		}
	}
}

// write has a goroutine of its own because sending to a frozen peer blocks. It
// drops errors: the reader gets the same one, with its status.
func (l *Link[Out, In]) write(stream rawStream, lease time.Duration) {
	beat := time.NewTicker(lease / beatsPerLease)
	defer beat.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-beat.C:
			_ = stream.SendMsg(empty[Out]())
		case message := <-l.outgoing:
			_ = stream.SendMsg(message)
			l.written <- struct{}{}
		}
	}
}

// Send numbers a message and sends it. Its memory may be reused once Send has
// returned without an error.
func (l *Link[Out, In]) Send(ctx context.Context, message Out) error {
	l.sent++
	fields := message.ProtoReflect()
	fields.Set(fields.Descriptor().Fields().Get(0), protoreflect.ValueOfUint64(l.sent))
	for outgoing := l.outgoing; ; {
		select {
		case outgoing <- message:
			outgoing = nil
		case <-l.written:
			return nil
		case <-l.deadline.C:
			return l.Fail(Overdue(l.timeout))
		case <-ctx.Done():
			return l.Fail(context.Cause(ctx))
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		}
	}
}

// Receive waits for the next message.
func (l *Link[Out, In]) Receive(ctx context.Context) (none In, _ error) {
	select {
	case message, open := <-l.incoming:
		if !open {
			return none, ErrHungUp
		}
		return message, nil
	case <-l.deadline.C:
		return none, l.Fail(Overdue(l.timeout))
	case <-ctx.Done():
		return none, l.Fail(context.Cause(ctx))
	case <-l.ctx.Done():
		return none, context.Cause(l.ctx)
	}
}

// Exchange sends a request and waits for the reply, for at most timeout in all.
func (l *Link[Out, In]) Exchange(ctx context.Context, request Out, timeout time.Duration) (none In, _ error) {
	l.timeout = timeout
	l.deadline.Reset(timeout)
	defer l.deadline.Stop()
	if err := l.Send(ctx, request); err != nil {
		return none, err
	}
	return l.Receive(ctx)
}

// Overdue returns the error for a reply that did not come in time.
func Overdue(timeout time.Duration) error {
	return Errorf(ErrLost, "no reply came within %v", timeout)
}

// Fail ends the link for a reason, and returns the first reason it was given. So
// a reply that comes late can never answer a later request.
func (l *Link[Out, In]) Fail(reason error) error {
	l.fail(reason)
	return context.Cause(l.ctx)
}

// Err returns why the link failed, or nil.
func (l *Link[Out, In]) Err() error { return context.Cause(l.ctx) }

// Close ends the link.
func (l *Link[Out, In]) Close() { l.fail(errClosed) }
