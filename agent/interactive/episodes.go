package interactive

import (
	"context"
	"iter"
	"slices"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

// A language is how one agent's observations and actions are numbered.
type language struct {
	Observations model.Alphabet `json:"observations"`
	Actions      model.Alphabet `json:"actions"`
}

func (l *language) sizes() estimate.Alphabet {
	return estimate.Alphabet{Observations: l.Observations.Size(), Actions: l.Actions.Size()}
}

// histories are unbroken runs of symbols, and whether the world terminated each.
type histories struct {
	episodes   []estimate.Episode
	terminated []bool
}

// eachChunk turns the episodes played after a round into unbroken histories of
// symbols. Their memory is used again unless visit says that it keeps them.
func (l *learner) eachChunk(ctx context.Context, stream space.Stream, lang *language, after int, visit func(histories) (kept bool, err error)) error {
	observations, err := newReader(&lang.Observations, l.observations)
	if err != nil {
		return err
	}
	var actions reader
	if lang.Actions.Size() > 1 {
		if actions, err = newReader(&lang.Actions, l.actions); err != nil {
			return err
		}
	}
	var rows rowSymbols
	for chunk, err := range stream {
		if err != nil {
			return err
		}
		if len(chunk.Pieces) == 0 || after > 0 && chunk.Pieces[len(chunk.Pieces)-1].Round <= after {
			continue
		}
		n := chunk.Rows()
		rows.observations, rows.episodes, rows.terminated = slices.Grow(rows.observations[:0], n)[:n], rows.episodes[:0], rows.terminated[:0]
		gaps := observations.read(chunk.Observations, rows.observations)
		if actions != nil {
			rows.actions = slices.Grow(rows.actions[:0], n)[:n]
			gaps = actions.read(chunk.Actions, rows.actions) || gaps
		}
		for span := range spans(chunk) {
			switch {
			case after > 0 && span.round <= after:
			case gaps:
				rows.addBroken(span)
			default:
				rows.addWhole(span.from, span.to, span.terminated)
			}
		}
		if kept, err := visit(rows.histories); err != nil {
			return err
		} else if kept {
			rows = rowSymbols{}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// A span is the rows of one episode that are data.
type span struct {
	round, from, to int
	terminated      bool
}

func spans(chunk *space.Episodes) iter.Seq[span] {
	return func(yield func(span) bool) {
		from := 0
		for _, piece := range chunk.Pieces {
			s := span{piece.Round, from, from + piece.Rows, piece.Ending == space.Terminated}
			if from = s.to; piece.Ending == space.Interrupted {
				s.to--
			}
			if !yield(s) {
				return
			}
		}
	}
}

// rowSymbols holds a chunk's rows, and the histories found in them. The actions
// are nil if there is only one.
type rowSymbols struct {
	observations, actions []symbol
	histories
}

func (r *rowSymbols) addWhole(from, to int, terminated bool) {
	if to-from < 2 {
		return
	}
	e := estimate.Episode{Observations: r.observations[from:to]}
	if r.actions != nil {
		e.Actions = r.actions[from+1 : to]
	}
	r.episodes, r.terminated = append(r.episodes, e), append(r.terminated, terminated)
}

// addBroken starts a new history after each missing observation, and with each
// observation whose action is missing.
func (r *rowSymbols) addBroken(s span) {
	from := s.from
	for row := s.from; row < s.to; row++ {
		switch {
		case r.observations[row] == missing:
			r.addWhole(from, row, false)
			from = row + 1
		case r.actions != nil && r.actions[row] == missing:
			r.addWhole(from, row, false)
			from = row
		}
	}
	r.addWhole(from, s.to, s.terminated)
}

// binBytes bounds the raw rows that a live learner holds to find its bins.
const binBytes = 16 << 20

// findBins reads from the stream until it can cut the open variables into bins,
// and then calls proceed with the language and the whole stream. A recording is
// read to its end.
func (l *learner) findBins(stream space.Stream, recorded bool, proceed func(*language, space.Stream) error) error {
	actions := l.recordedActions
	if !recorded {
		actions = l.liveActions
	}
	if !l.observed.open() && !actions.open() {
		return proceed(&language{l.observed.alphabet(), actions.alphabet()}, stream)
	}
	next, stop := iter.Pull2(stream)
	defer stop()
	var head []*space.Episodes
	rows, limit := 0, max(min(binBytes/l.observations.Width(), sampleSteps), 2)
	for recorded || rows < limit {
		chunk, err, more := next()
		if err != nil {
			return err
		} else if !more {
			break
		}
		head = append(head, &space.Episodes{Pieces: slices.Clone(chunk.Pieces), Observations: clone(chunk.Observations), Actions: clone(chunk.Actions)})
		rows += chunk.Rows()
	}
	if recorded {
		limit = rows
	}
	lang := &language{
		l.observed.cut(l.observations, firstRows(head, limit, false)),
		actions.cut(l.actions, firstRows(head, limit, true)),
	}
	return proceed(lang, func(yield func(*space.Episodes, error) bool) {
		for _, chunk := range head {
			if !yield(chunk, nil) {
				return
			}
		}
		for chunk, err, more := next(); more && yield(chunk, err); {
			chunk, err, more = next()
		}
	})
}

func clone(batch space.Batch) space.Batch {
	batch = slices.Clone(batch)
	for i := range batch {
		batch[i] = slices.Clone(batch[i])
	}
	return batch
}

// firstRows yields the observations, or the actions, that are data among the
// first limit rows.
func firstRows(chunks []*space.Episodes, limit int, actions bool) iter.Seq2[space.Batch, int] {
	return func(yield func(space.Batch, int) bool) {
		left := limit
		for _, chunk := range chunks {
			batch, skip := chunk.Observations, 0
			if actions {
				batch, skip = chunk.Actions, 1
			}
			for span := range spans(chunk) {
				for row := span.from + skip; row < min(span.to, left); row++ {
					if !yield(batch, row) {
						return
					}
				}
			}
			left -= chunk.Rows()
		}
	}
}

// futures returns the future of each step that has a whole one, as a number
// whose highest digit is the next observation.
func futures(e estimate.Episode, symbols, length int, buffer *[]symbol) []symbol {
	steps := max(e.Steps()-length+1, 0)
	if length == 1 || steps == 0 {
		return e.Observations[1:][:steps]
	}
	*buffer = append((*buffer)[:0], e.Observations[1:][:steps]...)
	for ahead := 2; ahead <= length; ahead++ {
		for t, x := range e.Observations[ahead:][:steps] {
			(*buffer)[t] = (*buffer)[t]*symbol(symbols) + x
		}
	}
	return *buffer
}

// actionAt returns the action of step t.
func actionAt(e *estimate.Episode, t int) int {
	if e.Actions == nil {
		return 0
	}
	return int(e.Actions[t])
}
