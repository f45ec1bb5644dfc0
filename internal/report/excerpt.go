package report

import (
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// The lengths of an excerpt.
const (
	excerptRows = 120
	deviceRows  = 240
)

// An excerpt is a short stretch of a trial's log.
type excerpt struct {
	steps.Schema
	rows   []row
	newest bool // It is the end of the log, not the start of its last round.
}

type row struct {
	round, episode, step int
	// trusted is false for the last row of an interrupted episode.
	trusted bool
	columns [][]byte // One value of each.
}

// readExcerpt returns the start of the last round, or for a device, whose runs
// are watched as they go, the newest rows. It is nil if there are no steps.
func readExcerpt(dir *rundir.Dir, view *rundir.View) (*excerpt, error) {
	if view.Environment == nil || dir.Manifest.Command == rundir.Solve {
		return nil, nil
	}
	e := &excerpt{Schema: steps.SchemaOf(*view.Environment)}
	// Wide rows, such as pictures, are held in fewer numbers.
	const mostBytes = 64 << 20
	wanted, last := excerptRows, max(1, len(view.Rounds))
	if len(view.Rounds) > 0 && view.Steps-view.Rounds[last-1].Steps >= wanted {
		last++ // It is under way, and has enough to show.
	}
	var stream steps.Stream
	switch {
	case dir.Manifest.Command == rundir.Fit:
		stream = steps.ReadParquet(dir.Join(rundir.TrialPath(0, "excerpt.parquet")), e.Schema, 1)
	case experiment.IsDevice(*view.Environment):
		wanted, e.newest = deviceRows, true
		for last > 1 && view.Steps-view.Rounds[last-2].Steps < wanted {
			last--
		}
		fallthrough
	default:
		stream = view.Rows(last)
	}
	wanted = min(wanted, max(2, mostBytes/e.RowBytes()))
	for rows, err := range stream {
		if dir.Manifest.Command == rundir.Fit && errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		if e.newest {
			e.add(rows, rows.Len()-wanted, rows.Len())
			e.rows = e.rows[max(0, len(e.rows)-wanted):]
		} else if e.add(rows, 0, wanted-len(e.rows)); len(e.rows) == wanted {
			break
		}
	}
	if len(e.rows) < 2 {
		return nil, nil
	}
	return e, nil
}

// add copies those of some rows whose positions lie in a range.
func (e *excerpt) add(rows *steps.Rows, from, to int) {
	first, count := 0, rows.Len()
	for _, piece := range rows.Pieces {
		for i := max(0, from-first); i < min(piece.Rows, to-first); i++ {
			r := row{round: piece.Round, episode: piece.Episode, step: piece.FirstStep + i, trusted: piece.Ending != space.Interrupted || i < piece.Rows-1}
			for _, column := range rows.Columns {
				width := len(column) / count
				r.columns = append(r.columns, slices.Clone(column[(first+i)*width:][:width]))
			}
			e.rows = append(e.rows, r)
		}
		first += piece.Rows
	}
}

// values returns one element of a column in every row, as an index if the
// channel is discrete, and NaN where a row has none.
func (e *excerpt) values(c *space.Channel, column, element int) []float64 {
	followsAction := column < len(e.Actions) || column == e.RewardColumn()
	values := make([]float64, len(e.rows))
	for i, r := range e.rows {
		switch {
		case followsAction && r.step == 0 || !followsAction && !r.trusted && column != e.TimeColumn():
			values[i] = math.NaN()
		case c.Discrete():
			values[i] = float64(c.Index(r.columns[column], 0))
		default:
			values[i] = c.Float(r.columns[column], element)
		}
	}
	return values
}

// states returns the logged state of every row, or NaN.
func (e *excerpt) states() []float64 {
	states := slices.Repeat([]float64{math.NaN()}, len(e.rows))
	for i, r := range e.rows {
		if state := space.View[uint16](r.columns[e.StateColumn()]); len(state) > 0 && state[0] != agent.NoState {
			states[i] = float64(state[0])
		}
	}
	return states
}
