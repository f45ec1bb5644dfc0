package episode

import (
	"bytes"
	"slices"

	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// BufferBytes bounds the steps that a stream holds before it logs them, unless a
// single step of all its lanes is larger.
const BufferBytes = 8 << 20

// recorder holds steps as they arrive, a frame of all lanes at a time, and hands
// them on an episode at a time. Frames are numbered from the start of a batch.
type recorder struct {
	widths  []int
	lanes   int
	columns [][]byte // By frame, then lane. The state's is nil until there is one.
	size    int      // The frames that fit.

	first, frame int // The oldest frame held, and the one being filled.
	episodes     []running
	ended        []stretch // Since the last flush.
	rows         steps.Rows
}

// running is the episode in a lane.
type running struct{ episode, startFrame int }

// stretch is the frames of a lane that make up a piece.
type stretch struct {
	space.Piece
	lane, frame int
}

func newRecorder(schema steps.Schema, lanes, framesNeeded int) *recorder {
	r := &recorder{widths: schema.Widths(), lanes: lanes, episodes: make([]running, lanes)}
	r.size = max(1, min(framesNeeded, BufferBytes/(lanes*schema.RowBytes())))
	r.columns = make([][]byte, len(r.widths))
	for k := range schema.StateColumn() {
		r.columns[k] = make([]byte, r.size*r.stride(k))
	}
	return r
}

// stride returns the bytes from one frame of a column to the next. The padding
// keeps a lane's frames from all falling into the same cache set.
func (r *recorder) stride(column int) int {
	bytes := r.lanes * r.widths[column]
	if bytes > 0 && bytes%512 == 0 {
		bytes += 64
	}
	return bytes
}

// current returns a column of the frame being filled.
func (r *recorder) current(column int) []byte {
	return r.columns[column][(r.frame-r.first)*r.stride(column):][:r.lanes*r.widths[column]]
}

// put stores some lanes' values in the current frame.
func (r *recorder) put(column int, lanes []uint32, values []byte) {
	to, width := r.current(column), r.widths[column]
	switch {
	case len(lanes) == r.lanes || width == 0:
		copy(to, values)
	case width == 1:
		for i, lane := range lanes {
			to[lane] = values[i]
		}
	default:
		for i, lane := range lanes {
			copy(to[int(lane)*width:][:width], values[i*width:])
		}
	}
}

// get is the inverse of put. It reuses the memory of into.
func (r *recorder) get(into []byte, column int, lanes []uint32) []byte {
	from, width := r.current(column), r.widths[column]
	if len(lanes) == r.lanes {
		return append(into[:0], from...)
	}
	into = into[:0]
	for _, lane := range lanes {
		into = append(into, from[int(lane)*width:][:width]...)
	}
	return into
}

// blank gives some lanes no value in the current frame: zeros, or no state.
func (r *recorder) blank(column int, lanes []uint32) {
	if r.columns[column] == nil {
		return
	}
	to, width, filler := r.current(column), r.widths[column], byte(0)
	if column == len(r.columns)-1 {
		filler = noStateByte
	}
	for _, lane := range lanes {
		for i := range width {
			to[int(lane)*width+i] = filler
		}
	}
}

const noStateByte = 0xFF

func (r *recorder) putStates(lanes []uint32, states []uint16) {
	column := len(r.columns) - 1
	if len(states) == 0 {
		r.blank(column, lanes)
		return
	}
	if r.columns[column] == nil {
		r.columns[column] = bytes.Repeat([]byte{noStateByte}, r.size*r.stride(column))
	}
	r.put(column, lanes, space.Column(states))
}

// end closes a lane's piece with the current frame.
func (r *recorder) end(lane uint32, ending space.Ending) {
	e := r.episodes[lane]
	if frame := max(e.startFrame, r.first); frame <= r.frame {
		piece := space.Piece{Episode: e.episode, FirstStep: frame - e.startFrame, Rows: r.frame - frame + 1, Ending: ending}
		r.ended = append(r.ended, stretch{piece, int(lane), frame})
	}
}

func (r *recorder) full() bool { return r.frame-r.first+1 == r.size }

// flush returns the rows up to the current frame, and forgets them.
func (r *recorder) flush(round int, live []uint32) *steps.Rows {
	for _, lane := range live {
		r.end(lane, space.Ongoing)
	}
	slices.SortFunc(r.ended, func(a, b stretch) int { return a.Episode - b.Episode })
	r.rows.Pieces = r.rows.Pieces[:0]
	for _, s := range r.ended {
		s.Round = round
		r.rows.Pieces = append(r.rows.Pieces, s.Piece)
	}
	r.rows.Resize(r.widths, r.rows.Len(), r.columns[len(r.columns)-1] != nil)
	for k, to := range r.rows.Columns {
		if len(to) == 0 {
			continue
		}
		width, stride := r.widths[k], r.stride(k)
		for _, s := range r.ended {
			gather(to[:s.Rows*width], r.columns[k][(s.frame-r.first)*stride+s.lane*width:], width, stride)
			to = to[s.Rows*width:]
		}
	}
	r.ended, r.first = r.ended[:0], r.frame+1
	return &r.rows
}

// gather fills to with values of the given width that lie stride bytes apart.
func gather(to, from []byte, width, stride int) {
	switch width {
	case 1:
		gatherNumbers(to, from, stride)
	case 2:
		gatherNumbers(space.View[uint16](to), space.View[uint16](from), stride/2)
	case 8:
		gatherNumbers(space.View[uint64](to), space.View[uint64](from), stride/8)
	default:
		for at := 0; len(to) > 0; at, to = at+stride, to[width:] {
			copy(to[:width], from[at:])
		}
	}
}

func gatherNumbers[T space.Number](to, from []T, stride int) {
	at := 0
	for i := range to {
		to[i] = from[at]
		at += stride
	}
}
