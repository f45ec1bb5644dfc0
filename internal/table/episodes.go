package table

import (
	"math"
	"slices"

	"github.com/perturb/perturb/space"
)

// MaxLevels is the most distinct numbers that are taken as levels.
const MaxLevels = 16

// Declare returns the channels that the first rows suggest; later rows have no
// say. A column of numbers has levels if they are few and they recur, and is
// otherwise continuous.
func (r *Recording) Declare(rows int) (observations, actions space.Space) {
	declare := func(columns []Column) (s space.Space) {
		for i := range columns {
			s = append(s, columns[i].channel(rows))
		}
		return s
	}
	return declare(r.Observations), declare(r.Actions)
}

func (c *Column) channel(rows int) space.Channel {
	if c.Declared != nil {
		return *c.Declared
	}
	channel := space.Channel{Name: c.Name, Unit: c.Unit}
	if c.Codes == nil {
		const alwaysFew, leastRowsPerLevel = 4, 5
		channel.Levels = distinct(c.Numbers[:rows], min(MaxLevels, max(alwaysFew, rows/leastRowsPerLevel)))
		return channel
	}
	seen := make([]bool, 1+len(c.Labels))
	for _, code := range c.Codes[:rows] {
		seen[code-noCode] = true
	}
	for i, label := range c.Labels {
		if seen[i-noCode] {
			channel.Labels = append(channel.Labels, label)
		}
	}
	return channel
}

// distinct returns the readings that occur, ascending, or nil if they are more
// than most.
func distinct(numbers []float64, most int) []float64 {
	var levels []float64
	for _, v := range numbers {
		if !math.IsNaN(v) && !slices.Contains(levels, v) {
			if levels = append(levels, v); len(levels) > most {
				return nil
			}
		}
	}
	slices.Sort(levels)
	return levels
}

// flaws says what keeps a row from following the row before it.
type flaws uint8

const (
	noObservation flaws = 1 << iota
	noAction
	newObservation // One that its channel does not have.
	newAction

	ofObservation = noObservation | newObservation
)

// Split returns the row that has the given share of the observed rows before it.
func (r *Recording) Split(share float64) int {
	var missing []int
	for _, c := range r.Observations {
		for i, v := range c.Numbers {
			if math.IsNaN(v) {
				missing = append(missing, i/(len(c.Numbers)/r.Rows))
			}
		}
		for row, code := range c.Codes {
			if code == noCode {
				missing = append(missing, row)
			}
		}
	}
	slices.Sort(missing)
	missing = slices.Compact(missing)
	split := int(math.Round(share * float64(r.Rows-len(missing))))
	for _, row := range missing {
		if row < split {
			split++
		}
	}
	return split
}

// Gaps counts the rows at which a history was broken.
type Gaps struct {
	Missing int // A reading is missing or not finite.
	Unseen  int // A level or label is not among its channel's.
}

// Episodes returns rows from to to−1 as values of channels that [Recording.Declare]
// gave. Each piece is an unbroken history of at least one step. A row that lacks
// an observation is left out; one that lacks only an action starts a new piece.
func (r *Recording) Episodes(observations, actions space.Space, from, to int) (*space.Episodes, Gaps) {
	rows := make([]flaws, to-from)
	e := &space.Episodes{Observations: observations.NewBatch(len(rows)), Actions: actions.NewBatch(len(rows))}
	for i := range observations {
		r.Observations[i].encode(&observations[i], e.Observations[i], from, rows, noObservation, newObservation)
	}
	for i := range actions {
		r.Actions[i].encode(&actions[i], e.Actions[i], from, rows, noAction, newAction)
	}

	var gaps Gaps
	kept := 0
	keep := func(start, end int, ending space.Ending) {
		if end-start < 2 {
			return
		}
		moveRows(observations, e.Observations, start, end, kept)
		moveRows(actions, e.Actions, start, end, kept)
		for _, column := range actions.Slice(e.Actions, kept, kept+1) {
			clear(column)
		}
		e.Pieces = append(e.Pieces, space.Piece{Round: 1, Episode: len(e.Pieces), Rows: end - start, Ending: ending})
		kept += end - start
	}
	for i, first := range r.Starts {
		last := r.Rows
		if i+1 < len(r.Starts) {
			last = r.Starts[i+1]
		}
		start, end := max(first, from)-from, min(last, to)-from
		if start >= end {
			continue
		}
		if first >= from {
			rows[start] &= ofObservation // No action comes before an episode.
		}
		for row := start; row < end; row++ {
			if rows[row] == 0 {
				continue
			}
			if rows[row]&(noObservation|noAction) != 0 {
				gaps.Missing++
			} else {
				gaps.Unseen++
			}
			keep(start, row, space.Truncated)
			if start = row; rows[row]&ofObservation != 0 {
				start++
			}
		}
		if i < len(r.Terminated) && r.Terminated[i] && last <= to {
			keep(start, end, space.Terminated)
		} else {
			keep(start, end, space.Truncated)
		}
	}
	e.Observations, e.Actions = observations.Slice(e.Observations, 0, kept), actions.Slice(e.Actions, 0, kept)
	return e, gaps
}

func moveRows(s space.Space, b space.Batch, start, end, to int) {
	for i := range s {
		if width := s[i].Width(); to != start {
			copy(b[i][to*width:], b[i][start*width:end*width])
		}
	}
}

// encode writes the column's values from a row on, and marks the rows that have
// none or one that the channel lacks.
func (c *Column) encode(channel *space.Channel, into []byte, from int, rows []flaws, missing, unseen flaws) {
	if c.Codes != nil {
		c.encodeLabels(channel, into, c.Codes[from:from+len(rows)], rows, missing, unseen)
		return
	}
	elements := channel.Elements()
	for i, v := range c.Numbers[from*elements : (from+len(rows))*elements] {
		if math.IsNaN(v) {
			rows[i/elements] |= missing
		} else if !channel.Discrete() {
			channel.SetFloat(into, i, v)
		} else if index := slices.Index(channel.Levels, v); index >= 0 {
			channel.SetIndex(into, i, index)
		} else {
			rows[i] |= unseen
		}
	}
}

func (c *Column) encodeLabels(channel *space.Channel, into []byte, codes []int32, rows []flaws, missing, unseen flaws) {
	type outcome struct {
		index uint16
		flaws flaws
	}
	outcomes := []outcome{{flaws: missing}} // By code, from noCode on.
	indices := map[string]int{}
	for i := range channel.Choices() {
		indices[channel.Choice(i)] = i
	}
	for _, label := range c.Labels {
		if index, known := indices[label]; known {
			outcomes = append(outcomes, outcome{index: uint16(index)})
		} else {
			outcomes = append(outcomes, outcome{flaws: unseen})
		}
	}
	oneByte := channel.Width() == 1
	for row, code := range codes {
		o := outcomes[code-noCode]
		if rows[row] |= o.flaws; oneByte {
			into[row] = byte(o.index)
		} else if o.flaws == 0 {
			channel.SetIndex(into, row, int(o.index))
		}
	}
}
