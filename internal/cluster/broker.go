package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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

const (
	// connectPatience lets a broker that was started a moment ago come up.
	connectPatience = 2 * time.Second
	requestTimeout  = 5 * time.Second
	// refusalPatience is how long a broker that is reachable may keep failing a
	// request. It outlasts the election of a new leader.
	refusalPatience = 15 * time.Second
	// stopPatience replaces it once the user has asked to stop.
	stopPatience = 3 * time.Second
)

// Broker is a connection to NATS that outlives the server's restarts.
type Broker struct {
	// Place is how the broker was reached, without any secret.
	Place rundir.Cluster

	conn      *nats.Conn
	js        jetstream.JetStream
	uploading *semaphore.Weighted
	hurried   atomic.Bool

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

// try makes one request, which ends early if the connection breaks.
func (b *Broker) try(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	link, _ := b.linkState()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(link, cancel)()
	err := request(ctx)
	if err != nil && (link.Err() != nil || !b.conn.IsConnected()) {
		return nats.ErrDisconnected
	}
	return err
}

// retry repeats a request until it succeeds, fails with one of the final errors,
// or has failed for too long. Time without a connection does not count.
func (b *Broker) retry(ctx context.Context, timeout time.Duration, request func(context.Context) error, final ...error) error {
	var failing time.Time
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := b.try(ctx, timeout, request)
		if err == nil || slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) }) {
			return err
		}
		patience := refusalPatience
		if b.hurried.Load() {
			patience = stopPatience
		} else if errors.Is(err, nats.ErrDisconnected) {
			failing = time.Time{}
		}
		if failing.IsZero() {
			failing = time.Now()
		} else if time.Since(failing) > patience {
			return fmt.Errorf("the broker at %s: %w", b.Place.URL, err)
		}
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// tell sends a message that nothing depends on: it is repeated, or only saves time.
func (b *Broker) tell(subject string, value any) { _ = b.conn.Publish(subject, encode(value)) }

// listen calls handle for each well-formed message on a subject, one at a time,
// until stop is called.
func listen[T any](b *Broker, subject string, handle func(value T, reply string)) (stop func(), _ error) {
	subscription, err := b.conn.Subscribe(subject, func(msg *nats.Msg) {
		var value T
		if json.Unmarshal(msg.Data, &value) == nil {
			handle(value, msg.Reply)
		}
	})
	return func() { _ = subscription.Unsubscribe() }, err // It fails only if it has ended already.
}

func encode(message any) []byte {
	data, _ := json.Marshal(message) // Every message of this package encodes.
	return data
}

// isTaken reports whether a conditional write found that another came first.
func isTaken(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}

// signal is a wake-up that is never missed and never piles up.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait waits for the signal or the timeout, and reports whether ctx is still alive.
func (s signal) wait(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(timeout):
	}
	return ctx.Err() == nil
}
