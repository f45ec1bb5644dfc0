package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/perturb/perturb/environment/instrument/internal/notice"
)

// maxStalls is how many tries in a row may fail to bring an output nearer to its
// safe value before it is given up.
const maxStalls = 3

// retreat is one try to reach the safe state. Unlike a step it outlasts faults,
// and one output's failure stops neither the others nor the device's stopping.
type retreat struct {
	*session
	patience time.Duration // What is left of the time to wait for the device.
	lost     error         // Why its replies were given up on.
	ways     []way         // By output.
	failures []string
}

// way is one output's part in a retreat.
type way struct {
	stalls int
	blind  bool // It is written without being read back.
}

// goSafe ramps to the safe values and stops the device. It halts the device if
// it cannot confirm that.
func (s *session) goSafe(patience time.Duration) error {
	r := retreat{session: s, patience: patience, ways: make([]way, len(s.outputs))}
	r.recover()
	r.ramp()
	// Stop is the one thing repeated unseen: a device left on is the greater harm.
	err := s.driver.Stop()
	if err != nil && r.recover() {
		err = s.driver.Stop()
	}
	if r.lost != nil {
		r.failures = append(r.failures, r.lost.Error())
	} else if err != nil {
		r.failures = append(r.failures, "stopping it failed: "+err.Error())
	}
	s.unsafe = len(r.failures) > 0
	s.running = s.unsafe
	s.note()
	if !s.unsafe {
		return nil
	}
	err = s.notSafe(errors.New(strings.Join(r.failures, "; ")))
	s.host.halt(err)
	notice.Log(slog.LevelError, err.Error())
	return err
}

func (g *Guard) notSafe(cause error) error {
	return fmt.Errorf("THE DEVICE %s MAY NOT BE SAFE, check it by hand: %w", g.config.Device, cause)
}

// recover reports whether the device's replies can be trusted.
func (r *retreat) recover() bool {
	if r.lost == nil {
		r.lost = r.reconnect(context.Background(), &r.patience)
	}
	return r.lost == nil
}

func (r *retreat) ramp() {
	var moving []*output
	for i := range r.outputs {
		o := &r.outputs[i]
		if o.target = o.Safe; !r.arrived(o) {
			moving = append(moving, o)
		}
	}
	for len(moving) > 0 {
		i := soonest(moving)
		if r.advance(moving[i]) {
			moving = slices.Delete(moving, i, i+1)
		}
	}
}

// arrived locates an output, and reports whether no write to it is left to do.
func (r *retreat) arrived(o *output) bool {
	err := r.lost
	for try := 0; try < maxStalls && r.lost == nil; try++ {
		if err = r.locate(o); err == nil {
			return o.Start == nil && o.at == o.Safe
		}
		r.recover()
	}
	r.ways[o.index].blind = true
	if r.lost == nil {
		r.failures = append(r.failures, fmt.Sprintf("%s cannot be read back: %v", o.Name, err))
	}
	return !o.known && o.MaxRate != nil // A ramp needs a start.
}

// advance makes an output's next write, and reports whether that was its last.
func (r *retreat) advance(o *output) bool {
	value, due := o.next()
	if r.wait(context.Background(), due, false) != nil {
		r.recover()                                 // Only a keep-alive failed.
		_ = r.sleepUntil(context.Background(), due) // It cannot be cancelled.
	}
	way := &r.ways[o.index]
	if way.blind || r.lost != nil {
		err := r.set(o, value)
		o.writtenAt = r.now()
		return errors.Is(err, ErrNotSent) || value == o.Safe
	}
	before := math.Abs(o.at - o.Safe)
	err := r.write(o, value)
	if err == nil {
		return value == o.Safe
	}
	r.recover()
	if r.arrived(o) {
		return true
	}
	if math.Abs(o.at-o.Safe) < before-o.quantum()/2 {
		way.stalls = 0
	} else if way.stalls++; way.stalls == maxStalls && !way.blind {
		r.failures = append(r.failures, fmt.Sprintf("%s did not reach its safe value %s: %v", o.Name, plain(o.Safe), err))
		return true
	}
	return false
}

// reconnect tries at least once, and takes the time it spends off patience.
func (s *session) reconnect(ctx context.Context, patience *time.Duration) error {
	began := s.now()
	defer func() { *patience -= s.now().Sub(began) }()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		_, err := s.driver.Connect(ctx)
		if err == nil || s.now().Sub(began) >= *patience {
			return err
		}
		if pause == 10*time.Millisecond {
			notice.Log(slog.LevelWarn, "the device does not answer; trying again", "device", s.config.Device, "for", patience.Round(time.Second), "cause", err)
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}
