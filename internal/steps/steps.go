// Package steps is the table of a run's steps: in memory, as Parquet and as CSV.
package steps

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
)

// Schema is what a trial logs.
type Schema struct {
	Actions      space.Space `json:"actions"`
	Observations space.Space `json:"observations"`
	Rewards      bool        `json:"rewards"`
	Times        bool        `json:"times"`
}

// SchemaOf returns what is logged of an environment.
func SchemaOf(spec environment.Spec) Schema {
	return Schema{Actions: spec.Actions, Observations: spec.Observations, Rewards: spec.Rewards, Times: spec.Times}
}

// Widths returns the bytes to a row in each of [Rows.Columns]: the actions, the
// observations, the reward and the time (0 if absent), and the state.
func (s *Schema) Widths() []int {
	var widths []int
	for _, c := range slices.Concat(s.Actions, s.Observations) {
		widths = append(widths, c.Width())
	}
	for _, present := range []bool{s.Rewards, s.Times} {
		if present {
			widths = append(widths, 8)
		} else {
			widths = append(widths, 0)
		}
	}
	return append(widths, 2)
}

// RowBytes returns the sum of Widths.
func (s *Schema) RowBytes() int {
	sum := 0
	for _, width := range s.Widths() {
		sum += width
	}
	return sum
}

// RewardColumn returns where the reward is among [Rows.Columns].
func (s *Schema) RewardColumn() int { return len(s.Actions) + len(s.Observations) }

// TimeColumn returns where the time is among [Rows.Columns].
func (s *Schema) TimeColumn() int { return s.RewardColumn() + 1 }

// StateColumn returns where the state is among [Rows.Columns].
func (s *Schema) StateColumn() int { return s.RewardColumn() + 2 }

// Rows is a stretch of the table: the rows of its pieces, one after another.
type Rows struct {
	Pieces []space.Piece
	// Columns are laid out as in a [space.Batch]. The state's is empty if the
	// agent has none, and holds [agent.NoState] where a row has none.
	Columns [][]byte
}

// Stream yields rows in (round, episode, step) order, and stops after an error.
// Each is valid only until the next is asked for.
type Stream = iter.Seq2[*Rows, error]

// Head returns the first whole episodes of a stream, just enough for n rows.
func (s *Schema) Head(stream Stream, n int) Stream {
	return func(yield func(*Rows, error) bool) {
		left := n
		for rows, err := range stream {
			if err != nil {
				yield(nil, err)
				return
			}
			for i, piece := range rows.Pieces {
				if left -= piece.Rows; left > 0 || piece.Ending == space.Ongoing {
					continue
				}
				last := &Rows{Pieces: rows.Pieces[:i+1]}
				for k, width := range s.Widths() {
					last.Columns = append(last.Columns, rows.Columns[k][:min(last.Len()*width, len(rows.Columns[k]))])
				}
				yield(last, nil)
				return
			}
			if !yield(rows, nil) {
				return
			}
		}
	}
}

// Len returns the number of rows.
func (r *Rows) Len() int { return (&space.Episodes{Pieces: r.Pieces}).Rows() }

// Resize makes room for n rows, keeping the memory it can. Their values are
// unspecified.
func (r *Rows) Resize(widths []int, n int, states bool) {
	r.Columns = slices.Grow(r.Columns[:0], len(widths))[:len(widths)]
	for i, width := range widths {
		if i == len(widths)-1 && !states {
			width = 0
		}
		r.Columns[i] = slices.Grow(r.Columns[i][:0], n*width)[:n*width]
	}
}

// Episodes returns the part of the rows that an agent may see, in the same memory.
func (s *Schema) Episodes(r *Rows) *space.Episodes {
	return &space.Episodes{
		Pieces:       r.Pieces,
		Actions:      r.Columns[:len(s.Actions)],
		Observations: r.Columns[len(s.Actions):s.RewardColumn()],
		Rewards:      space.View[float64](r.Columns[s.RewardColumn()]),
	}
}

// field is a column of values, as readers of the table see it.
type field struct {
	name    string
	channel space.Channel
	column  int
	// afterAction is true of what row 0 of an episode lacks.
	afterAction bool
}

// fields returns the columns that hold channels, and those that hold the reward
// and the time. The state and the ending stand between the two.
func (s *Schema) fields() (channels, extras []field) {
	for i, c := range s.Actions {
		channels = append(channels, field{"act_" + c.Name, c, i, true})
	}
	for i, c := range s.Observations {
		channels = append(channels, field{"obs_" + c.Name, c, len(s.Actions) + i, false})
	}
	if s.Rewards {
		extras = append(extras, field{name: "reward", column: s.RewardColumn(), afterAction: true})
	}
	if s.Times {
		extras = append(extras, field{name: "time", column: s.TimeColumn()})
	}
	return channels, extras
}

// Signature names the table's columns and their types. Schemas with the same
// signature may share a table, whatever their levels and bounds.
func (s *Schema) Signature() string {
	var columns []string
	for _, f := range slices.Concat(s.fields()) {
		kind := string(f.channel.Type)
		switch {
		case len(f.channel.Labels) > 0:
			kind = "text"
		case kind == "" || f.channel.Discrete():
			kind = string(space.Float64)
		}
		if len(f.channel.Shape) > 0 {
			kind += " list"
		}
		columns = append(columns, fmt.Sprintf("%s (%s)", f.name, kind))
	}
	return strings.Join(columns, ", ")
}
