package triallog

import (
	"slices"

	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// A slice is a record of rows from one batch. After its kind come little-endian
// uint32s: the batch's number, round, first episode and count; whether there are
// states; the number of pieces; and for each piece, by ascending episode, its
// episode, first step, rows and ending. Then come the columns, one after another.
const (
	headWords  = 6
	pieceWords = 4
	headBytes  = 1 + 4*headWords
)

// sliceAt is where a slice lies in the journal.
type sliceAt struct {
	offset       int64
	pieces, rows int32
	states       bool
}

func (s sliceAt) columnsOffset() int64 { return s.offset + headBytes + 4*pieceWords*int64(s.pieces) }

func decodePieces(into []space.Piece, round int, encoded []byte) []space.Piece {
	for w := range slices.Chunk(space.View[uint32](encoded), pieceWords) {
		into = append(into, space.Piece{
			Round: round, Episode: int(w[0]), FirstStep: int(w[1]), Rows: int(w[2]), Ending: space.Ending(min(w[3], 255)),
		})
	}
	return into
}

// Batch starts an attempt at a span, and returns the function that logs its rows.
// Their pieces ascend by episode, and episodes start in order.
func (l *Log) Batch(span Span) func(*steps.Rows) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := l.nextID
	l.nextID++
	return func(rows *steps.Rows) error {
		at := sliceAt{pieces: int32(len(rows.Pieces)), rows: int32(rows.Len()), states: len(rows.Columns[len(rows.Columns)-1]) > 0}
		words := make([]uint32, headWords, headWords+pieceWords*len(rows.Pieces))
		copy(words, []uint32{id, uint32(span.Round), uint32(span.First), uint32(span.Count), 0, uint32(at.pieces)})
		if at.states {
			words[4] = 1
		}
		for _, p := range rows.Pieces {
			words = append(words, uint32(p.Episode), uint32(p.FirstStep), uint32(p.Rows), uint32(p.Ending))
		}
		var err error
		if at.offset, err = l.journal.Append(append([][]byte{{sliceRecord}, space.Column(words)}, rows.Columns...)...); err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.index(id, span, at, rows.Pieces)
	}
}

func (l *Log) replaySlice(offset int64, payload []byte) error {
	if l.Spec == nil || len(payload) < headBytes {
		return errMalformed
	}
	head := space.View[uint32](payload[1:headBytes])
	span := Span{int(head[1]), int(head[2]), int(head[3])}
	columnsStart := headBytes + 4*pieceWords*int(head[5])
	if columnsStart > len(payload) {
		return errMalformed
	}
	rows := steps.Rows{Pieces: decodePieces(nil, span.Round, payload[headBytes:columnsStart])}
	n, rest, states := rows.Len(), payload[columnsStart:], head[4] == 1
	if n == 0 || n > len(rest) {
		return errMalformed
	}
	for _, width := range l.storedWidths(states) {
		if n*width > len(rest) {
			return errMalformed
		}
		rows.Columns, rest = append(rows.Columns, rest[:n*width]), rest[n*width:]
	}
	schema := l.Schema()
	if len(rest) > 0 || schema.Episodes(&rows).Check(schema.Observations, schema.Actions, schema.Rewards) != nil {
		return errMalformed
	}
	l.nextID = max(l.nextID, head[0]+1)
	return l.index(head[0], span, sliceAt{offset, int32(head[5]), int32(n), states}, rows.Pieces)
}

// storedWidths returns the widths of the columns that a slice has.
func (l *Log) storedWidths(states bool) []int {
	if states {
		return l.widths
	}
	return l.widths[:len(l.widths)-1]
}

func (l *Log) index(id uint32, span Span, at sliceAt, pieces []space.Piece) error {
	b := l.byID[id]
	if b == nil {
		l.supersede(span)
		b = &batch{Span: span}
		l.byID[id], l.batches = b, append(l.batches, b)
	}
	if b.Span != span || !b.add(pieces) {
		return errMalformed
	}
	b.slices = append(b.slices, at)
	return nil
}
