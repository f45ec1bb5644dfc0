package kernel

import "math"

// A Sparse is a sparse matrix whose rows are stored [Lanes] at a time, side by
// side, each filled up with zeros to the length of the longest among them.
type Sparse struct {
	// Values holds the entries, at the places that NewSparse returned.
	Values []float64

	columns []int32
	ends    []int32 // The entries of the i-th group of rows are from ends[i] to ends[i+1].
	width   int     // 1 + the greatest column.
}

// NewSparse returns a matrix of zeros with the given number of rows, which has
// room for an entry at each (rows[i], columns[i]), and the place of that entry
// in Values.
func NewSparse(height int, rows, columns []int32) (m *Sparse, places []int32) {
	m = &Sparse{ends: make([]int32, Pad(height)/Lanes+1), width: 1}
	filled := make([]int32, Pad(height))
	places = make([]int32, len(rows))
	for i, row := range rows {
		places[i] = filled[row]*Lanes + row%Lanes
		filled[row]++
	}
	for group := range len(m.ends) - 1 {
		longest := int32(1)
		for _, count := range filled[group*Lanes:][:Lanes] {
			longest = max(longest, count)
		}
		m.ends[group+1] = m.ends[group] + longest*Lanes
	}
	size := m.ends[len(m.ends)-1]
	m.Values, m.columns = make([]float64, size), make([]int32, size)
	for i, row := range rows {
		places[i] += m.ends[row/Lanes]
		m.columns[places[i]] = columns[i]
		m.width = max(m.width, int(uint32(columns[i]))+1) // A negative column fits no vector.
	}
	return m, places
}

// Twin returns a matrix of zeros with the same places as m.
func (m *Sparse) Twin() *Sparse {
	twin := *m
	twin.Values = make([]float64, len(m.Values))
	return &twin
}

// Multiply sets dst to base + m·x, in the rows of m from first, a multiple of
// [Lanes]. Both dst and base begin at that row, and a nil base is zero.
func (m *Sparse) Multiply(dst, base, x []float64, first int) {
	add := base != nil
	if !add {
		base = dst
	}
	check(base, len(dst), 0, 1)
	ends, x := m.ends[first/Lanes:first/Lanes+len(dst)/Lanes+1:len(m.ends)], x[:m.width:len(x)]
	values := m.Values[:len(m.columns)]
	if vector {
		sparseVector(&dst[0], len(dst), &base[0], &x[0], &ends[0], &m.columns[0], &values[0], add)
		return
	}
	for row := range dst {
		sum := 0.0
		if add {
			sum = base[row]
		}
		for i := int(ends[row/Lanes]) + row%Lanes; i < int(ends[row/Lanes+1]); i += Lanes {
			sum = math.FMA(values[i], x[m.columns[i]], sum)
		}
		dst[row] = sum
	}
}
