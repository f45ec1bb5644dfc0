// Package guard keeps a real device within its limits, whatever drives it.
// Implement [Driver], call [New], and serve [Guard.Open] as an environment.
//
// A guard refuses values outside the limits, ramps at no more than the stated
// rate, reads every write back, keeps the period, and watches the readings, also
// between episodes. On every way out it ramps to the safe values and stops the
// device. It admits one client at a time, and one guard to a device on a host.
package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/internal/notice"
)

// ErrNotSent marks a driver's error after which the device is surely unchanged.
// After any other error, the outcome counts as unknown.
var ErrNotSent = errors.New("not sent")

// Driver talks to a device. One goroutine calls it at a time. A call is never
// cut short, since that would leave its outcome unknown, so each must return
// within [Config.CallTime]. Outputs and inputs go by their place in the [Config].
type Driver interface {
	// Connect makes the device's replies trustworthy, opening it if need be, and
	// returns its identity. It changes nothing. It is called before each episode
	// and after each error. If it keeps failing, Set and Stop are called anyway,
	// in case the device still hears.
	Connect(ctx context.Context) (identity string, err error)
	// Start readies the device, such as by switching its output on.
	Start() error
	// Set writes a value that is within the limits and rounded.
	Set(output int, value float64) error
	// Get reads an output back. It is not called for one with [Output.Start].
	Get(output int) (float64, error)
	// Measure sets values[i] for each i in inputs, or as many as it can.
	Measure(inputs []int, values []float64) error
	// KeepAlive feeds the device's watchdog, between Start and Stop.
	KeepAlive() error
	// Stop undoes Start, once the outputs are safe. It must bear being repeated.
	Stop() error
	// Close lets go of the device, changing nothing.
	Close() error
}

// Guard stands between a device and its clients.
type Guard struct {
	config Config
	driver Driver
	host   *host
	// outputs outlive a client, since one that cannot be read back stays where
	// the last client left it.
	outputs []output

	turn chan struct{} // Full while a client holds the device.

	failOnce sync.Once
	failed   chan struct{}
	failure  error
}

// New returns a guard for a driver. It opens nothing.
func New(config Config, driver Driver) (*Guard, error) {
	g, err := newGuard(config, driver)
	if err == nil {
		g.host = newHost(config.Device)
	}
	return g, err
}

func newGuard(config Config, driver Driver) (*Guard, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	g := &Guard{config: config, driver: driver, turn: make(chan struct{}, 1), failed: make(chan struct{})}
	for i, o := range config.Outputs {
		g.outputs = append(g.outputs, output{Output: o, index: i})
	}
	return g, nil
}

// Claim keeps other guards on this host off the device until [Guard.Close]. Open
// and Safe claim it too. If another is going safe, Claim waits for that;
// otherwise a device in use is [transport.ErrExhausted].
func (g *Guard) Claim(ctx context.Context) error {
	if err := g.take(ctx); err != nil {
		return err
	}
	<-g.turn
	return nil
}

// take claims the device, and the one turn to use it.
func (g *Guard) take(ctx context.Context) error {
	err := g.host.await(ctx, "another client of this envd", func() (bool, error) {
		select {
		case g.turn <- struct{}{}:
			return true, nil
		default:
			return false, nil
		}
	})
	if err != nil {
		return err
	}
	if err := g.host.claim(ctx); err != nil {
		<-g.turn
		return err
	}
	return nil
}

// Open is an [environment.Opener]. It connects and changes nothing: the device
// is started by the first reset, which a halted device refuses. A request to
// resume lifts the halt.
func (g *Guard) Open(ctx context.Context, request environment.Request) (environment.Environment, error) {
	if err := g.take(ctx); err != nil {
		return nil, err
	}
	identity, err := g.driver.Connect(ctx)
	if err == nil && request.Resume {
		err = g.host.liftHalt()
	}
	if err != nil {
		<-g.turn
		return nil, err
	}
	if g.recall(request.Resume) {
		notice.Log(slog.LevelWarn, "the device was not left safe when it was last used; `envd safe FILE` makes it so", "device", g.config.Device)
	}
	s := newSession(g)
	s.spec.Identity = validText(identity)
	s.watcher.Go(s.watch)
	return s, nil
}

// validText makes a device's words fit for the protocol, which carries only UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "?") }

// recall learns where the outputs that cannot be read back were left, if their
// declared start no longer holds. It reports whether the device was left running.
func (g *Guard) recall(resume bool) (running bool) {
	left := g.host.load()
	for i := range g.outputs {
		o := &g.outputs[i]
		if o.Start == nil {
			o.known = false
		} else if at, noted := left.Outputs[o.Name]; noted && (left.Running || resume) && o.Limits.contains(at) {
			o.at, o.known = at, true
		} else if !o.known {
			o.at, o.known = *o.Start, true
			if noted && at != o.at {
				notice.Log(slog.LevelWarn, fmt.Sprintf("%s was last left at %s, but is taken to stand at its start of %s", o.Name, plain(at), plain(o.at)))
			}
		}
	}
	return left.Running
}

// Safe ramps every output to its safe value and stops the device, whatever state
// it is in. It leaves a halt in place.
func (g *Guard) Safe(ctx context.Context) error {
	if err := g.take(ctx); err != nil {
		return err
	}
	defer func() { <-g.turn }()
	if _, err := g.driver.Connect(ctx); err != nil {
		return g.notSafe(err)
	}
	g.recall(true)
	return newSession(g).goSafe(g.config.Reconnect)
}

// Halt returns why the device is halted, or nil if it is not.
func (g *Guard) Halt() error { return g.host.halted() }

// Failed is closed when a client has left and the device could not be made safe.
// A daemon should then stop, and report the error of [Guard.Close].
func (g *Guard) Failed() <-chan struct{} { return g.failed }

// Close waits for the client to close, and lets go of the device. It returns an
// error if a client left the device unsafe.
func (g *Guard) Close() error {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	return errors.Join(g.failure, g.driver.Close(), g.host.release())
}

func (g *Guard) fail(err error) {
	g.failOnce.Do(func() {
		g.failure = err
		close(g.failed)
	})
}
