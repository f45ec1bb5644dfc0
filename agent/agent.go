// Package agent is the side of the protocol that acts and learns. Implement
// [Agent], and [Learner] too if it learns, and call [Serve] to offer your own;
// call [Remote] to use one that another process serves.
//
// An agent keeps nothing between calls, caches aside. What it has learned is a
// snapshot, which the orchestrator stores and hands back. That is what lets a
// lost call be repeated without counting anything twice.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/perturb/perturb/space"
)

// Opener makes an agent for a task, or says why it cannot. It is called anew for
// each call over the wire, from several goroutines at once, so it should be cheap.
type Opener func(context.Context, Setup) (Agent, error)

// Setup is all that an agent is told of its task.
type Setup struct {
	Kind         string          // Which agent, for a daemon that serves several.
	Config       json.RawMessage // The agent's settings; see package settings.
	Observations space.Space
	Actions      space.Space
	Rewards      bool // Whether rewards come with the observations.
}

// Validate reports the first fault in the spaces.
func (s *Setup) Validate() error {
	if len(s.Observations) == 0 {
		return errors.New("the setup has no observation")
	}
	if err := errors.Join(s.Observations.Validate(), s.Actions.Validate()); err != nil {
		return fmt.Errorf("the setup is refused: %w", err)
	}
	return nil
}

// Agent chooses actions.
type Agent interface {
	// Act returns an actor that follows a snapshot. It may be called from
	// several goroutines at once.
	Act(context.Context, Play) (Actor, error)
}

// Play is what an [Actor] is made for.
type Play struct {
	Snapshot []byte // Empty, or the user's model file, before the first round.
	Lanes    int
	Explore  bool // True in a learning round; false when frozen for evaluation.
}

// Actor plays many episodes at once, one in each lane, and never learns. A
// lane's actions depend only on the snapshot, its seed and its own observations.
type Actor interface {
	// Decide chooses one action for each lane of a valid turn. The turn must not
	// be changed or kept. The decision is read only until the next call.
	Decide(context.Context, Turn) (Decision, error)
	// Close frees what the actor held.
	Close() error
}

// ActorFunc is an [Actor] that has nothing to close.
type ActorFunc func(context.Context, Turn) (Decision, error)

// Decide calls f.
func (f ActorFunc) Decide(ctx context.Context, turn Turn) (Decision, error) { return f(ctx, turn) }

// Close does nothing.
func (ActorFunc) Close() error { return nil }

// Turn is the newest observation in each lane that needs an action.
type Turn struct {
	Lanes        []uint32 // Ascending.
	Observations space.Batch
	Rewards      []float64 // If the setup has them; 0 at an episode's start.
	Started      []uint32  // The lanes, among Lanes, where an episode starts.
	Seeds        []uint64  // For each started lane, its only source of randomness.
}

// NoState is the state of a lane that has none yet.
const NoState = math.MaxUint16

// Decision answers a [Turn], for its lanes and in their order.
type Decision struct {
	Actions space.Batch
	States  []uint16 // Empty if the agent has no states.
}

// Learner is an agent that learns from logged episodes.
type Learner interface {
	Agent
	// Replay says which episodes Learn wants.
	Replay() Replay
	// Learn makes the next snapshot. Equal lessons give equal results, however
	// their episodes are split into chunks.
	Learn(context.Context, Lesson) (Learned, error)
	// Score judges the lesson's snapshot on its episodes, which it has not seen.
	// It returns nil if there is nothing to judge.
	Score(context.Context, Lesson) (*Evaluation, error)
}

// Replay is which episodes a [Learner] is given.
type Replay uint8

// The replays.
const (
	NewEpisodes Replay = iota + 1 // Those of the round just played.
	AllEpisodes                   // Those of every round so far.
)

// Lesson is the input of Learn and Score.
type Lesson struct {
	Snapshot []byte
	// Episodes come in (round, episode) order and can be read once. Each piece
	// is a whole episode. The last row of an interrupted one is not data, and
	// neither is an observation that is NaN.
	Episodes space.Stream
	Round    int    // The round just played, from 1.
	Rounds   int    // The learning rounds in all.
	Seed     uint64 // The call's only source of randomness.
	Recorded bool   // The actions come from a recording, not from this agent.
}

// Learned is the result of Learn.
type Learned struct {
	Snapshot []byte          // In a versioned format of the agent's own.
	Model    json.RawMessage // For people to read. Optional.
}

// Evaluation is a model's performance on held-out data, in bits per future.
type Evaluation struct {
	PredictiveInformation float64            `json:"predictive_information"` // H[Z] less LogLoss.
	Interval              [2]float64         `json:"interval"`               // Its 95% interval.
	LogLoss               float64            `json:"log_loss"`
	Steps                 int                `json:"steps"`               // Those that were scored.
	Baselines             map[string]float64 `json:"baselines,omitempty"` // Simpler models' log loss on those steps.
}

// The baselines that reports know how to name.
const (
	MemorylessBaseline = "memoryless"
	MarkovBaseline     = "markov"
)

// Limits on what travels in chunks.
const (
	MaxSnapshotBytes = 1 << 30 // For a model too.
	MaxEpisodeBytes  = 1 << 30
)

// How long a remote agent may take unless it declares otherwise.
const (
	DefaultActTimeout   = time.Minute
	DefaultLearnTimeout = time.Hour
)

// Slow is an agent that needs other timeouts than the defaults.
type Slow interface {
	// Timeouts returns the longest that a decision may take, and that Learn or
	// Score may. Zero keeps the default.
	Timeouts() (act, learn time.Duration)
}
