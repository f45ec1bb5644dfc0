package transport

import (
	"cmp"
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Limits that every daemon keeps.
const (
	MaxMessageBytes = 64 << 20
	MaxStreams      = 1024
)

// Static flow-control windows spare the pings with which gRPC would size them.
const (
	streamWindow     = 4 << 20
	connectionWindow = 16 << 20
)

// DialOptions says how to reach a daemon. The zero value suits one on loopback
// that was started without a token.
type DialOptions struct {
	Token string        // Sent only over loopback or TLS.
	TLS   string        // A directory with ca.pem, client.pem and client-key.pem.
	Lease time.Duration // Zero means DefaultLease.
}

// Conn is a connection to a daemon.
type Conn struct {
	*grpc.ClientConn
	lease time.Duration
}

// Lease returns how long the daemon may be silent.
func (c *Conn) Lease() time.Duration { return c.lease }

// Dial prepares a connection to HOST:PORT. The first call connects.
func Dial(address string, options DialOptions) (*Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, Errorf(ErrInvalid, "%q is not HOST:PORT", address)
	}
	security := insecure.NewCredentials()
	if options.TLS != "" {
		config, err := loadTLS(options.TLS, ClientRole)
		if err != nil {
			return nil, err
		}
		security = credentials.NewTLS(config)
	}
	dialOptions := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(dialSocket), // Which knows no proxy.
		grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes), grpc.MaxCallSendMsgSize(MaxMessageBytes)),
	}
	if options.Token != "" && (options.TLS != "" || isLoopback(host)) {
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(bearer(options.Token)))
	}
	conn, err := grpc.NewClient("passthrough:///"+address, dialOptions...)
	if err != nil {
		return nil, err
	}
	return &Conn{conn, cmp.Or(options.Lease, DefaultLease)}, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

type bearer string

const tokenHeader = "authorization"

func (b bearer) header() string { return "Bearer " + string(b) }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{tokenHeader: b.header()}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
