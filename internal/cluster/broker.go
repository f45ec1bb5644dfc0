package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/transport"
)

// The environment variables that keep a login off the command line.
const (
	UserVariable     = "NATS_USER"
	PasswordVariable = "NATS_PASSWORD"
)

// connectPatience lets a broker that was started a moment ago come up.
const connectPatience = 2 * time.Second

// Broker is a connection to NATS that outlives the server's restarts.
type Broker struct {
	// Place is how the broker was reached, without any secret.
	Place rundir.Cluster

	conn      *nats.Conn
	js        jetstream.JetStream
	uploading *semaphore.Weighted
	hurried   atomic.Bool
	warned    atomic.Int64 // When the user was last told of a failing request, in Unix seconds.

	mu        sync.Mutex
	link      context.Context // Ends when the connection next breaks.
	breakLink context.CancelFunc
	linked    time.Time
}

// withoutSecrets checks a comma-separated list of servers, and returns it
// without users, passwords and tokens.
func withoutSecrets(servers string) (string, error) {
	var public []string
	for server := range strings.SplitSeq(servers, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		// The text is not repeated, since a password may be what is wrong with it.
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return "", cli.Invalid(errors.New("--cluster wants nats://HOST:PORT or tls://HOST:PORT, or several with commas between"))
		}
		public = append(public, u.Scheme+"://"+u.Host)
	}
	return strings.Join(public, ","), nil
}

// Connect reaches a broker, or says within seconds why it cannot. Once ctx has
// ended, nothing waits long for a broker that is away.
func Connect(ctx context.Context, place rundir.Cluster) (_ *Broker, err error) {
	b := &Broker{Place: place, uploading: semaphore.NewWeighted(2 * pieceBytes), linked: time.Now()}
	b.link, b.breakLink = context.WithCancel(context.Background())
	if b.Place.URL, err = withoutSecrets(place.URL); err != nil {
		return nil, err
	}
	options, err := b.options()
	if err != nil {
		return nil, cli.Invalid(err)
	}
	for began := time.Now(); ; {
		if b.conn, err = nats.Connect(place.URL, options...); err == nil {
			break
		}
		if !errors.Is(err, nats.ErrNoServers) || time.Since(began) > connectPatience {
			return nil, b.explain(err)
		}
		if !pause(ctx, 100*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
	context.AfterFunc(ctx, func() { b.hurried.Store(true) })
	if b.js, err = jetstream.New(b.conn); err == nil {
		_, err = b.js.AccountInfo(ctx)
	}
	// Any other error may be an election, which later requests wait out.
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		b.Close()
		return nil, fmt.Errorf("the broker at %s has no JetStream: start it as `nats-server -js`", b.Place.URL)
	}
	_, err = b.conn.TLSConnectionState()
	if peer, _ := netip.ParseAddrPort(b.conn.ConnectedAddr()); err != nil && !peer.Addr().IsLoopback() {
		slog.Warn(fmt.Sprintf("the connection to %s is not encrypted; docs/cluster.md has a secure configuration", b.Place.URL))
	}
	return b, nil
}

func (b *Broker) explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("no broker answers at %s: start one with `nats-server -js`", b.Place.URL)
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("the broker at %s refuses the login: set %s and %s, or give --creds", b.Place.URL, UserVariable, PasswordVariable)
	case errors.Is(err, nats.ErrTLS) || strings.Contains(err.Error(), "remote error: tls"): // An alert has no exported type.
		return fmt.Errorf("cannot connect to the broker at %s: %w; --tls DIR wants ca.pem, client.pem and client-key.pem from the broker's own certificates", b.Place.URL, err)
	}
	return fmt.Errorf("cannot connect to the broker at %s: %w", b.Place.URL, err)
}

func (b *Broker) options() (_ []nats.Option, err error) {
	options := []nats.Option{
		nats.Name("perturb " + thisVersion()),
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1), // A request fails at once, instead of arriving long after it was given up.
		nats.PingInterval(10 * time.Second),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { b.disconnected() }),
		nats.ReconnectHandler(func(*nats.Conn) { b.reconnected() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrAuthorization) {
				slog.Error(fmt.Sprintf("the broker says: %v", err))
			} // Any other shows in the request that it spoils.
		}),
	}
	if user := os.Getenv(UserVariable); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv(PasswordVariable)))
	}
	if file := &b.Place.CredentialsFile; *file != "" {
		if *file, err = filepath.Abs(*file); err == nil {
			_, err = os.Stat(*file)
		}
		if err != nil {
			return nil, fmt.Errorf("--creds: %w", err)
		}
		options = append(options, nats.UserCredentials(*file))
	}
	if dir := &b.Place.TLS; *dir != "" {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return nil, err
		}
		authority, _ := transport.CertificateFiles(*dir, transport.AuthorityRole)
		if _, err := os.Stat(authority); err != nil {
			return nil, fmt.Errorf("--tls: %w", err)
		}
		options = append(options, nats.RootCAs(authority))
		certificate, key := transport.CertificateFiles(*dir, transport.ClientRole)
		if _, err := os.Stat(certificate); err == nil { // A broker need not ask for one.
			options = append(options, nats.ClientCert(certificate, key))
		}
	}
	return options, nil
}

func (b *Broker) disconnected() {
	slog.Warn(fmt.Sprintf("lost the broker at %s; waiting for it", b.Place.URL))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.breakLink()
	b.link, b.breakLink = context.WithCancel(context.Background())
}

func (b *Broker) reconnected() {
	slog.Info("the broker is back")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.linked = time.Now()
}

// linkState returns a context that ends with the connection, and when that began.
func (b *Broker) linkState() (context.Context, time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.link, b.linked
}

// Close sends what is waiting to be sent, and hangs up.
func (b *Broker) Close() { b.conn.Close() }
