package steps

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
)

// page is one column of one row group. Our discrete values are dictionary
// indices already, and our keys come in runs, so we fill pages with parquet-go's
// encoders. Its row writer would hash every value to find that out again, which
// takes longer than simulating the step did.
type page struct {
	definitions, repetitions []byte // One level for each value or null, where they apply.
	count, nulls             int

	dictionary []byte // Plain values.
	entries    int
	encoding   format.Encoding
	values     []byte
	least      []byte // Bounds that let a reader skip the page; optional.
	most       []byte

	kept, packed []byte
	ints         []int32
}

func (p *page) reset(rows int) {
	*p = page{
		count: rows, encoding: format.Plain,
		definitions: p.definitions[:0], repetitions: p.repetitions[:0], dictionary: p.dictionary[:0], values: p.values[:0],
		kept: p.kept[:0], packed: p.packed[:0], ints: p.ints[:0],
	}
}

func appendRepeated(to []byte, value byte, n int) []byte {
	start := len(to)
	to = slices.Grow(to, n)[:start+n]
	if n > 0 {
		to[start] = value
	}
	for done := 1; done < n; done *= 2 {
		copy(to[start+done:], to[start:start+done])
	}
	return to
}

func (p *page) addNumber(v int) {
	p.dictionary = binary.LittleEndian.AppendUint32(p.dictionary, uint32(v))
	p.entries++
}

func (p *page) addText(text string) {
	p.addNumber(len(text))
	p.dictionary = append(p.dictionary, text...)
}

// setIndices encodes dictionary indices of one or two bytes each.
func (p *page) setIndices(indices []byte, width int) (err error) {
	encoder := rle.Encoding{BitWidth: max(1, bits.Len(uint(max(p.entries, 1)-1)))}
	if width == 1 {
		p.packed, err = encoder.EncodeLevels(p.packed, indices)
	} else {
		for _, index := range space.View[uint16](indices) {
			p.ints = append(p.ints, int32(index))
		}
		p.packed, err = encoder.EncodeInt32(p.packed, p.ints)
	}
	p.encoding, p.values = format.RLEDictionary, append(append(p.values, byte(encoder.BitWidth)), p.packed...)
	return err
}

// setKey encodes a number that is the same throughout each piece, as runs. A run
// is twice its length as a varint, then its dictionary index in whole bytes.
func (p *page) setKey(pieces []space.Piece, key func(space.Piece) int) error {
	p.encoding, p.values = format.RLEDictionary, append(p.values, 0)
	bitWidth := bits.Len(uint(len(pieces)))
	p.values[0] = byte(bitWidth)
	least, most := math.MaxInt, 0
	for i := 0; i < len(pieces); {
		value, run := key(pieces[i]), 0
		for ; i < len(pieces) && key(pieces[i]) == value; i++ {
			run += pieces[i].Rows
		}
		p.values = binary.AppendUvarint(p.values, uint64(run)<<1)
		for shift := 0; shift < bitWidth; shift += 8 {
			p.values = append(p.values, byte(p.entries>>shift))
		}
		p.addNumber(value)
		least, most = min(least, value), max(most, value)
	}
	p.least, p.most = space.Column([]int32{int32(least)}), space.Column([]int32{int32(most)})
	return nil
}

func (p *page) setSteps(rows *Rows) (err error) {
	p.ints = slices.Grow(p.ints, p.count)[:p.count]
	rest := p.ints
	for _, piece := range rows.Pieces {
		for i := range rest[:piece.Rows] {
			rest[i] = int32(piece.FirstStep + i)
		}
		rest = rest[piece.Rows:]
	}
	p.encoding = format.DeltaBinaryPacked
	p.values, err = new(delta.BinaryPackedEncoding).EncodeInt32(p.values, p.ints)
	return err
}

func (p *page) setEndings(rows *Rows) error {
	for ending := space.Terminated; ending <= space.Interrupted; ending++ {
		p.addText(ending.String())
	}
	p.definitions = appendRepeated(p.definitions, 0, p.count)
	row := 0
	for _, piece := range rows.Pieces {
		if row += piece.Rows; piece.Ending != space.Ongoing {
			p.definitions[row-1] = 1
			p.kept = append(p.kept, byte(piece.Ending-space.Terminated))
		}
	}
	p.nulls = p.count - len(p.kept)
	return p.setIndices(p.kept, 1)
}

func (p *page) setStates(column []byte) error {
	states := space.View[uint16](column)
	p.definitions = appendRepeated(p.definitions, 0, p.count)
	p.kept = slices.Grow(p.kept, len(column))[:len(column)]
	kept, definitions, n, seen := space.View[uint16](p.kept), p.definitions, 0, uint16(0)
	for row, state := range states {
		if state != agent.NoState {
			definitions[row], kept[n] = 1, state
			n, seen = n+1, seen|state
		}
	}
	p.nulls = p.count - n
	for state := range int(seen) + 1 {
		p.addNumber(state)
	}
	if seen > math.MaxUint8 {
		return p.setIndices(p.kept[:2*n], 2)
	}
	narrow := p.kept[:n]
	for i, state := range kept[:n] {
		narrow[i] = byte(state)
	}
	return p.setIndices(narrow, 1)
}

// present sets the levels of a field, and returns its values without the nulls.
// In a list, definition level 0 is a null list and 2 an element, and repetition
// level 0 starts a row.
func (p *page) present(f *field, rows *Rows) []byte {
	column, width, elements := rows.Columns[f.column], f.channel.Width(), f.channel.Elements()
	isList := len(f.channel.Shape) > 0
	defined := byte(1)
	if isList {
		defined = 2
	}
	for _, piece := range rows.Pieces {
		values := column[:piece.Rows*width]
		column = column[len(values):]
		if f.afterAction && piece.FirstStep == 0 {
			values, p.definitions, p.nulls = values[width:], append(p.definitions, 0), p.nulls+1
			if isList {
				p.repetitions = append(p.repetitions, 0)
			}
		}
		p.kept = append(p.kept, values...)
		p.definitions = appendRepeated(p.definitions, defined, len(values)/width*elements)
		for n := len(values) / width; isList && n > 0; n-- {
			p.repetitions = appendRepeated(append(p.repetitions, 0), 1, elements-1)
		}
	}
	p.count = len(p.definitions)
	if isList || f.channel.Discrete() {
		return p.kept
	}
	// A missing reading is null, so that an average in SQL passes over it.
	read, written := 0, 0
	for row, level := range p.definitions {
		if level == 0 {
			continue
		}
		if math.IsNaN(f.channel.Float(p.kept, read)) {
			p.definitions[row], p.nulls = 0, p.nulls+1
		} else if written++; written <= read {
			copy(p.kept[(written-1)*width:], p.kept[read*width:][:width])
		}
		read++
	}
	return p.kept[:written*width]
}

func (p *page) setField(f *field, rows *Rows) error {
	values, c := p.present(f, rows), &f.channel
	switch {
	case c.Discrete():
		for _, label := range c.Labels {
			p.addText(label)
		}
		p.dictionary, p.entries = append(p.dictionary, space.Column(c.Levels)...), c.Choices()
		return p.setIndices(values, c.Width())
	case c.Type == space.Uint8: // Parquet's narrowest number has four bytes.
		for v := range 256 {
			p.addNumber(v)
		}
		return p.setIndices(values, 1)
	}
	p.values = append(p.values, values...)
	return nil
}
