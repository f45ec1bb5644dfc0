// Package environment is the side of the protocol that is observed and
// perturbed. Implement [Environment] and call [Serve] to offer your own; call
// [Remote] to use one that another process serves.
package environment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Environment runs many episodes at once, one in each lane.
//
// Its methods are called by one goroutine at a time, and only with valid
// arguments: lanes ascend and are fewer than [Request.Lanes], stepped lanes are
// in an episode, and actions lie in their space. Arguments must not be changed or
// kept. An [Outcome] is read only until the next call, so its memory may be
// reused. The context ends when the client is lost or the daemon stops. After an
// error only Close is called.
type Environment interface {
	// Spec describes the environment. It never changes.
	Spec() Spec
	// Reset starts an episode in each lane, from that lane's seed.
	Reset(ctx context.Context, lanes []uint32, seeds []uint64) (Outcome, error)
	// Step applies one action in each lane.
	Step(ctx context.Context, lanes []uint32, actions space.Batch) (Outcome, error)
	// Close goes to a safe state and frees what the environment held. It is
	// called however the stream ends.
	Close() error
}

// Opener makes an instance for one stream. It may be called from several
// goroutines at once. Opening must move nothing.
type Opener func(context.Context, Request) (Environment, error)

// Request is what a client asks of an [Opener].
type Request struct {
	Kind   string          // Which world, for a daemon that serves several.
	Config json.RawMessage // The world's settings; see package settings.
	Lanes  int             // The lanes wanted; see [Spec.Lanes].
	Resume bool            // The user has asked to go on after a halt.
}

// Defaults for what a [Spec] leaves at zero.
const (
	DefaultStepTimeout = time.Minute
	DefaultStopTimeout = transport.DefaultStopTimeout
)

// Spec describes an environment.
type Spec struct {
	Observations space.Space `json:"observations"`
	Actions      space.Space `json:"actions"`
	Rewards      bool        `json:"rewards"` // Whether outcomes carry rewards.
	Times        bool        `json:"times"`   // Whether outcomes carry times.

	// Capacity is the lanes that the daemon can hold at once over all its
	// streams. Zero means no limit.
	Capacity int `json:"capacity"`
	// Reproducible promises that an episode depends on its seed and actions
	// alone. Only then is lost work repeated.
	Reproducible bool `json:"reproducible"`
	// Identity says what is behind the stream, such as a device's serial number.
	Identity string `json:"identity"`

	StepTimeout time.Duration `json:"step_timeout_ns"` // The longest a reset or step may take.
	StopTimeout time.Duration `json:"stop_timeout_ns"` // The longest Close may take.
	Period      time.Duration `json:"period_ns"`       // The usual step, if the world keeps real time.
}

// Lanes returns the lanes of a stream that asked for the given number.
func (s *Spec) Lanes(wanted int) int {
	if s.Capacity > 0 {
		return min(wanted, s.Capacity)
	}
	return wanted
}

// MaxLanes returns the most lanes whose values fit in one message.
func (s *Spec) MaxLanes() int {
	const rewardTimeAndLane = 8 + 8 + 16
	width := max(s.Observations.Width(), s.Actions.Width()) + rewardTimeAndLane
	return max(1, min(space.MaxLanes, space.MaxRowBytes/width))
}

// Validate reports the first fault in the declaration.
func (s *Spec) Validate() error {
	if len(s.Observations) == 0 {
		return errors.New("it declares no observation")
	}
	if err := s.Observations.Validate(); err != nil {
		return fmt.Errorf("observations: %w", err)
	}
	if err := s.Actions.Validate(); err != nil {
		return fmt.Errorf("actions: %w", err)
	}
	return nil
}

// Outcome is what followed a reset or a step, for its lanes and in their order.
type Outcome struct {
	Observations space.Batch // A lane that ends still gives its last one.
	Rewards      []float64   // After a step, if declared.
	Times        []float64   // When each lane was observed, in seconds, if declared.
	Ends         []End       // By ascending lane.
}

// End closes one lane's episode.
type End struct {
	Lane   uint32
	Ending space.Ending
	Cause  string // Why, in words for the user.
}
