package guard

import (
	"context"
	"fmt"
	"math"
	"time"
)

// upkeep is what a running device needs apart from its steps: its readings
// watched, and its watchdog fed.
type upkeep struct {
	all, watched []int // Inputs.
	values       []float64

	watchedAt time.Time
	readTime  time.Duration // How long the last reading took.
	fedAt     time.Time
}

func newUpkeep(inputs []Input) upkeep {
	u := upkeep{values: make([]float64, len(inputs))}
	for i, input := range inputs {
		u.all = append(u.all, i)
		if input.AbortOutside != nil {
			u.watched = append(u.watched, i)
		}
	}
	return u
}

// abort is a reading outside its range.
type abort struct{ error }

// checkNumber refuses what SCPI sends in place of a reading.
func checkNumber(name string, value float64) error {
	// A device that keeps the marks in single precision sends them slightly off.
	const overload, notANumber, slack = 9.9e37, 9.91e37, 1e33
	switch {
	case math.IsNaN(value) || math.Abs(value-notANumber) < slack:
		return fmt.Errorf("%s is %G, which means not a number", name, value)
	case math.Abs(value) > overload-slack:
		return fmt.Errorf("%s is %+G, which means overload", name, value)
	}
	return nil
}

// Check reports whether a value is data, and within the input's range.
func (in *Input) Check(value float64) error {
	if err := checkNumber(in.Name, value); err != nil {
		return err
	}
	if in.AbortOutside != nil && !in.AbortOutside.contains(value) {
		return abort{fmt.Errorf("%s is %s, outside abort_outside %v", in.Name, plain(value), in.AbortOutside)}
	}
	return nil
}

// read measures some inputs, and keeps for the client those that are true.
func (s *session) read(inputs []int) error {
	s.forgetReading()
	copy(s.values, s.reading)
	fault := s.driver.Measure(inputs, s.values)
	s.watchedAt = s.now()
	s.readTime = s.watchedAt.Sub(s.readAt)
	for _, i := range inputs {
		err := s.config.Inputs[i].Check(s.values[i])
		_, aborted := err.(abort) //nolint:errorlint // Check does not wrap.
		if err == nil || aborted {
			s.reading[i] = s.values[i]
		}
		// An abort outranks other faults, since only it halts the device.
		if aborted || fault == nil {
			fault = err
		}
	}
	return fault
}

// tend does the upkeep that is due, and returns when to call it again.
func (s *session) tend(watch bool) (time.Time, error) {
	next := s.now().Add(s.config.Watch)
	if every := s.config.KeepAlive; every > 0 {
		if s.running && s.now().Sub(s.fedAt) >= every {
			err := s.driver.KeepAlive()
			if s.fedAt = s.now(); err != nil {
				return next, err
			}
		}
		next = earlier(next, s.fedAt.Add(every))
	}
	if watch && len(s.watched) > 0 {
		if s.now().Sub(s.watchedAt) >= s.config.Watch {
			if err := s.read(s.watched); err != nil {
				return next, err
			}
			s.forgetReading()
		}
		next = earlier(next, s.watchedAt.Add(s.config.Watch))
	}
	return next, nil
}

// wait tends the device until a time.
func (s *session) wait(ctx context.Context, until time.Time, watch bool) error {
	for {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		next, err := s.tend(watch)
		if err != nil || !s.now().Before(until) {
			return err
		}
		if !s.running || until.Before(next) {
			return s.sleepUntil(ctx, until)
		}
		if err := s.sleepUntil(ctx, next); err != nil {
			return err
		}
	}
}

// waitToRead stops watching in time for the reading to be punctual.
func (s *session) waitToRead(ctx context.Context, due time.Time) error {
	if last := due.Add(-2*s.readTime - 2*timerSlack); s.now().Before(last) {
		if err := s.wait(ctx, last, true); err != nil {
			return err
		}
	}
	if err := s.wait(ctx, due.Add(-timerSlack), false); err != nil {
		return err
	}
	s.spinUntil(due)
	return nil
}

// tendAlone makes a fault of a driver's panic, which outside a client's call
// would end the process with the device running.
func (s *session) tendAlone() (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the driver panicked: %v", cause)
		}
	}()
	return s.tend(true)
}

// watch tends the device between the client's calls.
func (s *session) watch() {
	idle := s.config.Watch
	if s.config.KeepAlive > 0 {
		idle = min(idle, s.config.KeepAlive)
	}
	for pause := idle; ; {
		select {
		case <-s.closing:
			return
		case <-time.After(pause):
		}
		s.busy <- struct{}{}
		if pause = idle; s.running && !s.unsafe {
			s.forgetReading()
			if next, err := s.tendAlone(); err != nil {
				s.unreported = s.trip(err)
			} else {
				pause = time.Until(next)
			}
		}
		<-s.busy
	}
}
