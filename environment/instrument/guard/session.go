package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/internal/notice"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// session is one client's hold on the device.
type session struct {
	*Guard
	spec environment.Spec

	watcher sync.WaitGroup
	closing chan struct{}

	busy       chan struct{} // Full during the client's call, or the watcher's.
	running    bool          // Started, and not made safe since.
	unsafe     bool          // The last try to go safe failed.
	unreported error         // A fault that the watcher met.
	owesHalt   bool          // It halted the device, and no call has failed for that yet.

	clock
	pace pace
	upkeep

	reading []float64 // For the client; NaN where there is no true one.
	readAt  time.Time
}

func newSession(g *Guard) *session {
	s := &session{
		Guard: g, spec: g.config.Spec(), closing: make(chan struct{}), busy: make(chan struct{}, 1),
		clock: clock{opened: time.Now()}, pace: pace{period: g.config.Period},
		upkeep: newUpkeep(g.config.Inputs), reading: make([]float64, len(g.config.Inputs)),
	}
	for i := range g.outputs {
		g.outputs[i].writtenAt = s.opened
	}
	return s
}

func (s *session) Spec() environment.Spec { return s.spec }

// Reset starts the device if it is not running, and takes a reading. It moves no
// output.
func (s *session) Reset(ctx context.Context, _ []uint32, _ []uint64) (environment.Outcome, error) {
	return s.call(ctx, func() error {
		if err := s.host.halted(); err != nil {
			s.owesHalt = false
			return refusal{err}
		}
		if !s.running || s.unsafe {
			if err := s.start(ctx); err != nil {
				return err
			}
			if err := s.waitToRead(ctx, s.now().Add(s.config.Settle)); err != nil {
				return err
			}
		}
		s.pace.restart(s.now())
		return s.read(s.all)
	})
}

func (s *session) start(ctx context.Context) error {
	patience := s.config.Reconnect
	if err := s.reconnect(ctx, &patience); err != nil {
		return refusal{err}
	}
	for i := range s.outputs {
		if err := s.locateWithinLimits(&s.outputs[i]); err != nil {
			return refusal{err}
		}
	}
	s.running, s.unsafe = true, false
	s.note()
	s.watchedAt, s.fedAt = s.now(), s.now()
	err := s.driver.Start()
	if errors.Is(err, ErrNotSent) {
		s.running = false
		s.note()
		return refusal{err}
	}
	return err
}

// Step moves the outputs, lets them settle, and takes a reading when it is due.
func (s *session) Step(ctx context.Context, _ []uint32, actions space.Batch) (environment.Outcome, error) {
	return s.call(ctx, func() error {
		if !s.running || s.unsafe {
			return refusal{transport.Errorf(transport.ErrInvalid, "a step is refused: no episode is going on")}
		}
		if err := s.aim(actions); err != nil {
			return refusal{err}
		}
		due := s.pace.next(s.now())
		if err := s.move(ctx); err != nil {
			return err
		}
		settled := s.now().Add(s.config.Settle)
		if err := s.waitToRead(ctx, later(due, settled)); err != nil {
			return err
		}
		s.pace.took(s.now())
		return s.read(s.all)
	})
}

// aim sets every output's target, or refuses them all.
func (s *session) aim(actions space.Batch) error {
	if err := s.spec.Actions.CheckActions(actions, 1); err != nil {
		return transport.Errorf(transport.ErrInvalid, "a step is refused: %w", err)
	}
	for i := range s.outputs {
		o, channel := &s.outputs[i], &s.spec.Actions[i]
		if channel.Discrete() {
			o.target = o.Levels[channel.Index(actions[i], 0)]
		} else {
			o.target = o.round(channel.Float(actions[i], 0))
		}
		if !o.Limits.contains(o.target) {
			return transport.Errorf(transport.ErrInvalid, "a step is refused: %s would be %s, outside its limits %v", o.Name, o.Format(o.target), o.Limits)
		}
	}
	return nil
}

// refusal is an error that ends the stream, where any other ends the episode.
type refusal struct{ error }

// call runs a reset or a step, and turns a fault into the episode's end.
func (s *session) call(ctx context.Context, work func() error) (environment.Outcome, error) {
	// The device may hold this call up long after its client has gone.
	announced := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		s.host.announceLeaving()
		close(announced)
	})
	defer func() {
		if !cancel() {
			<-announced
		}
	}()
	s.busy <- struct{}{}
	defer func() { <-s.busy }()
	fault := s.unreported
	s.unreported = nil
	if fault == nil {
		s.forgetReading()
		fault = work()
		if refused, is := errors.AsType[refusal](fault); is {
			return environment.Outcome{}, refused.error
		}
		if fault != nil && errors.Is(fault, context.Cause(ctx)) {
			return environment.Outcome{}, fault
		}
		if fault != nil {
			fault = s.trip(fault)
		}
	}
	outcome := environment.Outcome{Observations: make(space.Batch, len(s.reading)), Times: []float64{s.unix(s.readAt)}}
	for i, value := range s.reading {
		outcome.Observations[i] = space.Column([]float64{value})
	}
	if fault != nil {
		outcome.Ends = []environment.End{{Ending: space.Interrupted, Cause: validText(fault.Error())}}
	}
	return outcome, nil
}

func (s *session) forgetReading() {
	for i := range s.reading {
		s.reading[i] = math.NaN()
	}
	s.readAt = s.now()
}

// trip goes safe after a fault, and returns all that the user should hear.
func (s *session) trip(fault error) error {
	if _, aborted := errors.AsType[abort](fault); aborted {
		s.owesHalt = true
		s.host.halt(fault) // First, so that it holds even if this process dies now.
		notice.Log(slog.LevelError, "the device is halted and going safe", "device", s.config.Device, "cause", fault)
	} else {
		notice.Log(slog.LevelInfo, "the device is going safe after a fault", "device", s.config.Device, "cause", fault)
	}
	if err := s.goSafe(s.config.Reconnect); err != nil {
		s.owesHalt = true
		return fmt.Errorf("%w; then %w", fault, err)
	}
	return fault
}

// Close goes safe, if the device was started. It fails for a halt that no reset
// has met, so that a run whose last episode was aborted does not pass for done.
func (s *session) Close() (err error) {
	select {
	case <-s.closing:
		return nil
	default:
	}
	s.host.announceLeaving()
	close(s.closing)
	s.watcher.Wait()
	defer func() {
		s.host.left()
		<-s.turn
	}()
	if s.running {
		patience := s.config.Reconnect
		if s.unsafe {
			patience = 0 // It was waited for already.
		}
		if err = s.goSafe(patience); err != nil {
			s.fail(err)
			return err
		}
	}
	if s.owesHalt {
		return s.host.halted()
	}
	return nil
}

// note writes down what the next guard needs to know if this one is killed.
func (s *session) note() {
	p := positions{Running: s.running, Outputs: map[string]float64{}}
	for _, o := range s.outputs {
		if o.Start != nil {
			p.Outputs[o.Name] = o.at
		}
	}
	if err := s.host.save(p); err != nil {
		notice.Log(slog.LevelWarn, "the outputs' positions could not be saved", "error", err)
	}
}
