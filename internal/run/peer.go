package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/child"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/transport"
)

// peer is one daemon that a [Slot] talks to, and its process if that is ours.
type peer struct {
	role, program string // Such as "environment" and "envd".
	// stopTimeout is how long its process is given to end by itself.
	stopTimeout time.Duration

	name  string
	key   string // What was connected to.
	child *child.Child
	conn  *transport.Conn
	// address and options are what conn was made with.
	address string
	options transport.DialOptions
}

// peerError is an error that came from a peer, or from losing it.
type peerError struct {
	peer  *peer
	name  string
	cause error
}

func (e *peerError) Error() string { return e.name + ": " + e.cause.Error() }
func (e *peerError) Unwrap() error { return e.cause }

// refusedHandshake matches what gRPC says of a daemon that hangs up at once. It
// has no status code of its own.
var refusedHandshake = regexp.MustCompile(`server preface|tls: `)

// blame puts the peer's name to an error.
func (p *peer) blame(err error) error {
	if err == nil {
		return nil
	}
	if p.child == nil && errors.Is(err, transport.ErrLost) && refusedHandshake.MatchString(err.Error()) {
		err = fmt.Errorf("%w; if it was started with --tls, `tls:` must name the certificates made with its own", err)
	}
	return &peerError{p, p.name, err}
}

// launch is how to start and reach a daemon, beyond what its section says.
type launch struct {
	dir            string
	lease          time.Duration
	instrumentFile []byte // Empty unless our own envd is to drive one.
	threads        int    // Of our own daemons; 0 leaves them every core.
}

// connect starts or dials the daemon that a section asks for, unless it is the
// one already there.
func (p *peer) connect(ctx context.Context, want *experiment.Peer, how launch) error {
	if want.External() {
		how.threads = 0
	}
	key := fmt.Sprintf("%q %q %q %v", want.Address, want.TLS, want.Command, how)
	if p.conn != nil && p.key == key {
		return nil
	}
	if err := p.drop(); err != nil {
		return p.blame(err)
	}
	p.address, p.options = want.Address, transport.DialOptions{TLS: want.TLS, Token: os.Getenv(transport.TokenVariable), Lease: how.lease}
	p.name, p.stopTimeout = fmt.Sprintf("the %s at %s", p.role, p.address), environment.DefaultStopTimeout
	var err error
	if p.address == "" {
		if err = p.start(ctx, want.Command, how); err != nil {
			return p.blame(err)
		}
		p.address, p.options.Token = p.child.Address, p.child.Token
	}
	p.key = key
	p.conn, err = transport.Dial(p.address, p.options)
	return p.blame(err)
}

func (p *peer) start(ctx context.Context, command []string, how launch) (err error) {
	program := child.Program{Name: p.role, Args: command, Dir: how.dir}
	if len(command) > 0 {
		program.Path, p.name = command[0], fmt.Sprintf("the %s (%s)", p.role, strings.Join(command, " "))
	} else {
		// Our own daemons are this binary under another name, and start at once.
		program = child.Program{Name: p.program, Args: []string{p.program}, StartTimeout: max(how.lease, transport.DefaultLease)}
		if how.threads > 0 {
			program.Env = []string{fmt.Sprint("GOMAXPROCS=", how.threads)}
		}
		p.name = p.program
		if program.Path, err = os.Executable(); err != nil {
			return err
		}
	}
	if len(how.instrumentFile) > 0 {
		private, err := os.MkdirTemp("", "perturb-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(private) // envd has read the file by the time it is ready.
		path := filepath.Join(private, "instrument.yaml")
		if err := os.WriteFile(path, how.instrumentFile, 0o600); err != nil {
			return err
		}
		program.Args, program.OwnStderr = append(program.Args, path), true
	}
	p.child, err = child.Start(ctx, program)
	return err
}

// drop hangs up, and stops the daemon if it is our child. It returns how that
// ended, unless it ended well.
func (p *peer) drop() (err error) {
	if p.conn != nil {
		p.conn.Close()
	}
	if p.child != nil {
		err = p.child.Stop(p.stopTimeout)
	}
	p.conn, p.child = nil, nil
	return err
}

// dropLost drops a peer that err says is lost, and returns the best account of why.
func (p *peer) dropLost(err error) error {
	if exit := p.drop(); exit != nil {
		return fmt.Errorf("%w; its process ended with %w", err, exit)
	}
	return err
}

// lostPeer returns the peer whose loss caused err, or nil.
func lostPeer(err error) *peer {
	if blamed, ok := errors.AsType[*peerError](err); ok && errors.Is(blamed, transport.ErrLost) {
		return blamed.peer
	}
	return nil
}
