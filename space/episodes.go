package space

import (
	"fmt"
	"iter"
)

// Ending is the one reason why an episode ended.
type Ending uint8

// The endings.
const (
	Ongoing     Ending = iota // It has not ended.
	Terminated                // The world reached a final state.
	Truncated                 // A limit on its length was reached.
	Interrupted               // A fault cut it short; its last row is not to be trusted.
)

func (e Ending) String() string {
	if e > Interrupted {
		return fmt.Sprintf("ending %d", e)
	}
	return [...]string{"ongoing", "terminated", "truncated", "interrupted"}[e]
}

// Piece names a run of rows from one episode.
type Piece struct {
	Round, Episode  int
	FirstStep, Rows int
	Ending          Ending // Ongoing if more rows follow in another piece.
}

// Episodes holds the rows of several pieces, one after another. Row t of an
// episode holds an action and the observation and reward that followed it. Row
// 0 holds only the first observation; its action and reward are zero bytes.
type Episodes struct {
	Pieces       []Piece
	Actions      Batch
	Observations Batch
	Rewards      []float64 // Empty if the environment has none.
}

// Stream yields chunks of episodes in order, and stops after an error. A chunk
// is valid only until the next is asked for.
type Stream = iter.Seq2[*Episodes, error]

// StreamOf returns a stream of the given chunks.
func StreamOf(chunks ...*Episodes) Stream {
	return func(yield func(*Episodes, error) bool) {
		for _, chunk := range chunks {
			if !yield(chunk, nil) {
				return
			}
		}
	}
}

// Rows returns the number of rows in all pieces.
func (e *Episodes) Rows() int {
	rows := 0
	for _, p := range e.Pieces {
		rows += p.Rows
	}
	return rows
}

// Check reports whether the columns match the pieces and the spaces.
func (e *Episodes) Check(observations, actions Space, rewards bool) error {
	for _, p := range e.Pieces {
		if p.Rows < 1 || p.Ending > Interrupted {
			return fmt.Errorf("episode %d has a piece of %d rows that is %v", p.Episode, p.Rows, p.Ending)
		}
	}
	rows := e.Rows()
	// Every row has an observation of at least a byte. Testing that first keeps
	// rows × width from overflowing.
	if len(e.Observations) == 0 || rows > len(e.Observations[0]) {
		return fmt.Errorf("the observations do not cover %d rows", rows)
	}
	if err := observations.checkLayout(e.Observations, rows); err != nil {
		return fmt.Errorf("observations: %w", err)
	}
	if err := actions.checkLayout(e.Actions, rows); err != nil {
		return fmt.Errorf("actions: %w", err)
	}
	return CheckOptional("rewards", e.Rewards, rewards, rows)
}

// CheckOptional reports whether values has n entries if they are expected, and
// none otherwise.
func CheckOptional(name string, values []float64, expected bool, n int) error {
	if !expected {
		n = 0
	}
	if len(values) != n {
		return fmt.Errorf("there are %d %s, want %d", len(values), name, n)
	}
	return nil
}
