package transport

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
)

// ListenOptions says where a daemon listens, and for whom.
type ListenOptions struct {
	Address string // HOST:PORT. Any host but loopback needs TLS.
	Token   string // If set, every call must carry it.
	TLS     string // A directory with ca.pem, server.pem and server-key.pem.
}

// Service adds a gRPC service to a server.
type Service func(grpc.ServiceRegistrar)

// Server is a gRPC server with health, reflection and the protocol's limits.
type Server struct {
	grpc     *grpc.Server
	listener *net.TCPListener
	token    bearer

	stopping context.Context
	stop     context.CancelFunc

	mu       sync.Mutex
	active   int           // Calls in progress.
	patience time.Duration // How long a stop waits for them.
	calls    sync.WaitGroup
}

// Listen binds the address. Call [Server.Serve] next.
func Listen(options ListenOptions, services ...Service) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", options.Address)
	if err != nil {
		return nil, Errorf(ErrInvalid, "cannot listen on %q: %w", options.Address, err)
	}
	s := &Server{token: bearer(options.Token), patience: DefaultStopTimeout}
	serverOptions := []grpc.ServerOption{
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.MaxSendMsgSize(MaxMessageBytes),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.UnaryInterceptor(s.interceptUnary),
		grpc.StreamInterceptor(s.interceptStream),
	}
	if options.TLS != "" {
		config, err := loadTLS(options.TLS, ServerRole)
		if err != nil {
			return nil, err
		}
		serverOptions = append(serverOptions, grpc.Creds(credentials.NewTLS(config)))
	} else if !address.IP.IsLoopback() {
		return nil, Errorf(ErrInvalid, "listening on %s, beyond loopback, needs mutual TLS: run `orchestrator certs DIR` and pass --tls DIR", options.Address)
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.grpc = grpc.NewServer(serverOptions...)
	for _, register := range services {
		register(s.grpc)
	}
	healthy := health.NewServer()
	for name := range s.grpc.GetServiceInfo() {
		healthy.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(s.grpc, healthy)
	reflection.Register(s.grpc)
	return s, nil
}

// Address returns the bound HOST:PORT.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Serve answers calls until ctx ends. It then tells each call to stop, and
// returns once all of them have cleaned up, or with an error once they have had
// their time to; see [AllowStop].
func (s *Server) Serve(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { failed <- s.grpc.Serve(socketListener{s.listener}) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.mu.Lock()
	s.stop()
	patience := s.patience
	s.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		s.calls.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(patience):
		s.grpc.Stop()
		return errors.Join(err, fmt.Errorf("a call did not end within %v of being told to stop", patience))
	}
	// Clients get a moment to read their last status; a frozen one never would.
	defer time.AfterFunc(time.Second, s.grpc.Stop).Stop()
	s.grpc.GracefulStop()
	return err
}

// DefaultStopTimeout is how long a call may take to clean up, unless it asks for more.
const DefaultStopTimeout = 5 * time.Second

type serverKey struct{}

// AllowStop makes the server of a call wait at least this long when it stops.
func AllowStop(ctx context.Context, timeout time.Duration) {
	if s, ok := ctx.Value(serverKey{}).(*Server); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.patience = max(s.patience, timeout)
	}
}

// admit runs one call behind the token and the limit on streams.
func (s *Server) admit(ctx context.Context, awaited bool, call func(context.Context) error) (err error) {
	if s.token != "" {
		got := metadata.ValueFromIncomingContext(ctx, tokenHeader)
		if len(got) != 1 || subtle.ConstantTimeCompare([]byte(got[0]), []byte(s.token.header())) != 1 {
			return toStatus(Errorf(ErrDenied, "the call lacks the daemon's PERTURB_TOKEN"))
		}
	}
	if awaited {
		if err := s.enter(); err != nil {
			return toStatus(err)
		}
		defer s.leave()
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, serverKey{}, s))
	defer cancel(nil)
	defer context.AfterFunc(s.stopping, func() { cancel(ErrStopping) })()
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a call panicked, which ends only that call", "panic", cause)
			err = status.Error(codes.Internal, fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	return toStatus(call(ctx))
}

func (s *Server) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stopping.Err() != nil:
		return ErrStopping
	case s.active == MaxStreams:
		return Errorf(ErrExhausted, "the daemon already serves its limit of %d streams", MaxStreams)
	}
	s.active++
	s.calls.Add(1)
	return nil
}

func (s *Server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active--
	s.calls.Done()
}

func (s *Server) interceptUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	err = s.admit(ctx, true, func(ctx context.Context) (err error) {
		reply, err = handle(ctx, request)
		return err
	})
	return reply, err
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }

func (s *Server) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	// Reflection holds nothing, and would not notice that the daemon is stopping.
	awaited := !strings.HasPrefix(info.FullMethod, "/grpc.reflection.")
	return s.admit(stream.Context(), awaited, func(ctx context.Context) error {
		return handle(service, streamWithContext{stream, ctx})
	})
}
