package theory

import (
	"slices"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// columns is a table in the kernels' layout. Each column holds its layers one
// after another, each padded to width. Padding is finite but means nothing.
type columns struct {
	data                 []float64
	count, layers        int
	length, width, apart int // Entries in a layer, the same padded, and between columns.
}

// reshape gives the table a size and zeroes it, reusing its memory if it can.
func (c *columns) reshape(count, layers, length int) {
	c.resize(count, layers, length)
	clear(c.data)
}

// resize is reshape for a table that is written before it is read.
func (c *columns) resize(count, layers, length int) {
	c.count, c.layers, c.length, c.width = count, layers, length, kernel.Pad(length)
	c.apart = layers * c.width
	if count > 1 && c.apart%256 == 0 {
		c.apart += kernel.Lanes // Columns a power of two apart evict each other from the cache.
	}
	c.data = slices.Grow(c.data[:0], count*c.apart)[:count*c.apart]
}

func zeroed(x []float64, n int) []float64 {
	x = slices.Grow(x[:0], n)[:n]
	clear(x)
	return x
}

// at returns the table from the start of one layer of one column.
func (c *columns) at(column, layer int) []float64 {
	return c.data[column*c.apart+layer*c.width:]
}

// shared is like at, but a table with one layer stands for all layers.
func (c *columns) shared(column, layer int) []float64 {
	return c.at(column, min(layer, c.layers-1))
}

// whole returns all layers of a column, with their padding.
func (c *columns) whole(column int) []float64 { return c.at(column, 0)[:c.layers*c.width] }

// pack copies a column to dst without its padding.
func (c *columns) pack(dst []float64, column int) []float64 {
	for layer := range c.layers {
		copy(dst[layer*c.length:], c.at(column, layer)[:c.length])
	}
	return dst
}

// unpack undoes pack.
func (c *columns) unpack(column int, src []float64) {
	for layer := range c.layers {
		copy(c.at(column, layer)[:c.length], src[layer*c.length:])
	}
}

// packed returns the first count columns without their padding.
func (c *columns) packed(count int) [][]float64 {
	table := newTable(count, c.layers*c.length)
	for i, column := range table {
		c.pack(column, i)
	}
	return table
}

// newTable returns count slices of zeros in one allocation.
func newTable(count, length int) [][]float64 {
	return slices.AppendSeq(make([][]float64, 0, count), slices.Chunk(make([]float64, count*length), length))
}

func cloneTable(table [][]float64) [][]float64 {
	return slices.AppendSeq(make([][]float64, 0, len(table)), slices.Chunk(slices.Concat(table...), len(table[0])))
}
