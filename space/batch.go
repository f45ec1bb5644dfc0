package space

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"
)

// Batch holds one column for each channel of a [Space]. A column is the
// channel's values, one for each lane or row, dense and little-endian. A
// discrete value is its index: one byte for up to 256 choices, otherwise two.
//
// [Channel.Index] and [Channel.Float] read any column; [View] is faster where
// the type is known.
type Batch [][]byte

// NewBatch returns a batch of n zero values of each channel.
func (s Space) NewBatch(n int) Batch { return s.Resize(nil, n) }

// Resize returns a batch of n values, reusing the memory of b where it is large
// enough. The values are unspecified.
func (s Space) Resize(b Batch, n int) Batch {
	if len(b) != len(s) {
		b = make(Batch, len(s))
	}
	for i := range s {
		size := n * s[i].Width()
		if cap(b[i]) < size {
			b[i] = make([]byte, size)
		}
		b[i] = b[i][:size]
	}
	return b
}

// Slice returns values from to to−1 of b, in the same memory.
func (s Space) Slice(b Batch, from, to int) Batch {
	part := make(Batch, len(s))
	for i := range s {
		width := s[i].Width()
		part[i] = b[i][from*width : to*width : to*width]
	}
	return part
}

// Number is an element of a column.
type Number interface {
	uint8 | uint16 | uint32 | uint64 | int32 | int64 | float32 | float64
}

// View returns a column as numbers that share its memory. Every supported
// processor is little-endian and allows unaligned access.
func View[T Number](column []byte) []T {
	size := int(unsafe.Sizeof(T(0)))
	if len(column) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&column[0])), len(column)/size)
}

// Column is the inverse of [View].
func Column[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// Index returns value i of a discrete channel's column.
func (c *Channel) Index(column []byte, i int) int {
	if c.Choices() <= 256 {
		return int(column[i])
	}
	return int(binary.LittleEndian.Uint16(column[2*i:]))
}

// SetIndex sets value i of a discrete channel's column.
func (c *Channel) SetIndex(column []byte, i, index int) {
	if c.Choices() <= 256 {
		column[i] = byte(index)
	} else {
		binary.LittleEndian.PutUint16(column[2*i:], uint16(index))
	}
}

// Float returns element i of a continuous channel's column. With a shape,
// element e of value v has i = v·Elements() + e.
func (c *Channel) Float(column []byte, i int) float64 {
	switch c.Type {
	case Float32:
		return float64(View[float32](column)[i])
	case Uint8:
		return float64(column[i])
	case Int32:
		return float64(View[int32](column)[i])
	case Int64:
		return float64(View[int64](column)[i])
	}
	return View[float64](column)[i]
}

// SetFloat sets element i of a continuous channel's column, rounding to its type.
func (c *Channel) SetFloat(column []byte, i int, v float64) {
	switch c.Type {
	case Float32:
		View[float32](column)[i] = float32(v)
	case Uint8:
		column[i] = byte(math.Round(v))
	case Int32:
		View[int32](column)[i] = int32(math.Round(v))
	case Int64:
		View[int64](column)[i] = int64(math.Round(v))
	default:
		View[float64](column)[i] = v
	}
}

// CheckObservations reports whether b is n values within the space. NaN passes,
// as the mark of a missing reading.
func (s Space) CheckObservations(b Batch, n int) error { return s.check(b, n, true) }

// CheckActions reports whether b is n finite values within the space.
func (s Space) CheckActions(b Batch, n int) error { return s.check(b, n, false) }

func (s Space) check(b Batch, n int, missingAllowed bool) error {
	if err := s.checkLayout(b, n); err != nil {
		return err
	}
	for i := range s {
		if c := &s[i]; !c.Discrete() {
			if err := c.checkBounds(b[i], n, missingAllowed); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLayout checks all that must hold for b to be read without a panic.
func (s Space) checkLayout(b Batch, n int) error {
	if len(b) != len(s) {
		return fmt.Errorf("the batch has %d channels, want %d", len(b), len(s))
	}
	for i := range s {
		c := &s[i]
		if len(b[i]) != n*c.Width() {
			return fmt.Errorf("the batch of channel %q has %d bytes, want %d for %d values", c.Name, len(b[i]), n*c.Width(), n)
		}
		if !c.Discrete() {
			continue
		}
		for j := bytesSurelyBelow(b[i], c.Choices()); j < n; j++ {
			if index := c.Index(b[i], j); index >= c.Choices() {
				return fmt.Errorf("channel %q has the index %d, outside its %d choices", c.Name, index, c.Choices())
			}
		}
	}
	return nil
}

// bytesSurelyBelow returns the length of a prefix of column whose bytes are all
// below limit, testing eight at a time: for limit ≤ 128, a byte x is too large
// exactly when x or x + 128 − limit has its top bit set.
func bytesSurelyBelow(column []byte, limit int) int {
	if limit > 128 {
		return 0
	}
	const eachByte = 0x0101010101010101
	bias := uint64(128-limit) * eachByte
	var seen uint64
	words := View[uint64](column)
	for _, word := range words {
		seen |= word | (word + bias)
	}
	if seen&(128*eachByte) != 0 {
		return 0
	}
	return 8 * len(words)
}

func (c *Channel) checkBounds(column []byte, n int, missingAllowed bool) error {
	if low, high := c.Range(0); len(c.Low) <= 1 && len(c.High) <= 1 {
		if c.Type == Uint8 && low <= 0 && high >= 255 || missingAllowed && math.IsInf(low, -1) && math.IsInf(high, 1) {
			return nil
		}
	}
	elements := c.Elements()
	for value := range n {
		for e := range elements {
			v := c.Float(column, value*elements+e)
			low, high := c.Range(e)
			if c.Type == Float32 {
				// The nearest float32 to a bound may lie just outside it.
				low, high = float64(float32(low)), float64(float32(high))
			}
			if v < low || v > high || !missingAllowed && (math.IsNaN(v) || math.IsInf(v, 0)) {
				return fmt.Errorf("channel %q has the value %v, outside [%v, %v]", c.Name, v, low, high)
			}
		}
	}
	return nil
}
