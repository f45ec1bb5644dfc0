package triallog

import (
	"math"
	"slices"
	"sync"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// chunkBytes bounds the rows that are read at a time, unless one row is larger.
const chunkBytes = 1 << 20

// Rows yields the rows of some rounds in order. An episode that the log holds
// only the beginning of ends as interrupted.
func (l *Log) Rows(firstRound, lastRound int) steps.Stream {
	return l.read(l.ordered(firstRound, lastRound))
}

// Parts splits all the rows into consecutive streams of about the given bytes,
// which may be read at the same time.
func (l *Log) Parts(bytes int) []steps.Stream {
	var parts []steps.Stream
	batches, size := l.ordered(1, math.MaxInt), 0
	for from, to := 0, 1; to <= len(batches); to++ {
		schema := l.Schema()
		if size += batches[to-1].rows * schema.RowBytes(); size >= bytes || to == len(batches) {
			parts, from, size = append(parts, l.read(batches[from:to])), to, 0
		}
	}
	return parts
}

// located is a piece and where its rows are.
type located struct {
	space.Piece
	slice *sliceAt
	row   int // The first, within the slice.
}

type reader struct {
	rows    steps.Rows
	scratch []byte
	pieces  []space.Piece
	queue   []located
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (l *Log) read(batches []*batch) steps.Stream {
	return func(yield func(*steps.Rows, error) bool) {
		if len(batches) == 0 {
			return
		}
		r := readers.Get().(*reader)
		defer readers.Put(r)
		schema := l.Schema()
		chunkRows := max(1, chunkBytes/schema.RowBytes())
		var chunk []located
		room := chunkRows
		flush := func() bool {
			if err := l.load(r, chunk); err != nil {
				yield(nil, err)
				return false
			}
			chunk, room = chunk[:0], chunkRows
			return yield(&r.rows, nil)
		}
		for _, b := range batches {
			if err := l.locate(r, b); err != nil {
				yield(nil, err)
				return
			}
			for _, p := range r.queue {
				for p.Rows > 0 {
					part := p
					if p.Rows > room {
						part.Rows, part.Ending = room, space.Ongoing
					}
					p.FirstStep, p.row, p.Rows = p.FirstStep+part.Rows, p.row+part.Rows, p.Rows-part.Rows
					if chunk, room = append(chunk, part), room-part.Rows; room == 0 && !flush() {
						return
					}
				}
			}
		}
		if len(chunk) > 0 {
			flush()
		}
	}
}

// locate sets r.queue to a batch's pieces by (episode, step). Slices are in order
// of time, so a counting sort by episode does it.
func (l *Log) locate(r *reader, b *batch) error {
	pieces := 0
	for _, slice := range b.slices {
		pieces += int(slice.pieces)
	}
	r.pieces = slices.Grow(r.pieces[:0], pieces)
	for _, slice := range b.slices {
		if err := r.fetch(l, slice.offset+headBytes, 4*pieceWords*int(slice.pieces)); err != nil {
			return err
		}
		r.pieces = decodePieces(r.pieces, b.Round, r.scratch)
	}
	places := make([]int, b.started+1)
	for _, p := range r.pieces {
		if at := p.Episode - b.First; at < b.started {
			places[at+1]++
		}
	}
	for at := range b.started {
		places[at+1] += places[at]
	}
	r.queue = slices.Grow(r.queue[:0], places[b.started])[:places[b.started]]
	rest := r.pieces
	for i := range b.slices {
		slice, row := &b.slices[i], 0
		for _, p := range rest[:slice.pieces] {
			if at := p.Episode - b.First; at < b.started {
				r.queue[places[at]] = located{p, slice, row}
				places[at]++
			}
			row += p.Rows
		}
		rest = rest[slice.pieces:]
	}
	for i := range r.queue {
		if p := &r.queue[i]; p.Ending == space.Ongoing && (i+1 == len(r.queue) || r.queue[i+1].Episode != p.Episode) {
			p.Ending = space.Interrupted
		}
	}
	return nil
}

func (r *reader) fetch(l *Log, offset int64, size int) error {
	r.scratch = slices.Grow(r.scratch[:0], size)[:size]
	return l.journal.ReadAt(r.scratch, offset)
}

// load sets r.rows to a chunk. Consecutive episodes lie together in every slice,
// so each slice takes one read for each column.
func (l *Log) load(r *reader, chunk []located) error {
	type move struct{ from, to, rows int }
	moves := map[*sliceAt][]move{}
	total, states := 0, false
	r.rows.Pieces = r.rows.Pieces[:0]
	for _, p := range chunk {
		list := moves[p.slice]
		if n := len(list); n > 0 && list[n-1].to+list[n-1].rows == total {
			list[n-1].rows += p.Rows
		} else {
			moves[p.slice] = append(list, move{p.row, total, p.Rows})
		}
		if n := len(r.rows.Pieces); n > 0 && r.rows.Pieces[n-1].Ending == space.Ongoing {
			r.rows.Pieces[n-1].Rows += p.Rows
			r.rows.Pieces[n-1].Ending = p.Ending
		} else {
			r.rows.Pieces = append(r.rows.Pieces, p.Piece)
		}
		total, states = total+p.Rows, states || p.slice.states
	}
	r.rows.Resize(l.widths, total, states)

	for slice, list := range moves {
		first, last := list[0], list[len(list)-1]
		offset := slice.columnsOffset()
		for k, width := range l.storedWidths(slice.states) {
			if err := r.fetch(l, offset+int64(first.from*width), (last.from+last.rows-first.from)*width); err != nil {
				return err
			}
			for _, m := range list {
				copy(r.rows.Columns[k][m.to*width:][:m.rows*width], r.scratch[(m.from-first.from)*width:])
			}
			offset += int64(slice.rows) * int64(width)
		}
		if column := space.View[uint16](r.rows.Columns[len(l.widths)-1]); states && !slice.states {
			for _, m := range list {
				for i := range m.rows {
					column[m.to+i] = agent.NoState
				}
			}
		}
	}
	return nil
}
