package estimate

import (
	"math"
	"slices"
)

// thin returns about budget steps, in pieces of at most length steps spread
// evenly over the episodes, or the episodes themselves if they are that few.
func thin(episodes []Episode, budget, length int) []Episode {
	total := totalSteps(episodes, 0)
	if total <= budget {
		return episodes
	}
	var pieces []Episode
	share := float64(budget) / float64(total)
	owed := 0.0
	for _, piece := range chop(episodes, length) {
		if owed >= 0 {
			pieces = append(pieces, piece)
			owed -= float64(piece.Steps())
		}
		owed += share * float64(piece.Steps())
	}
	return pieces
}

// chop cuts episodes into pieces of at most length steps, dropping empty ones.
func chop(episodes []Episode, length int) []Episode {
	var pieces []Episode
	for _, e := range episodes {
		for from := 0; from < e.Steps(); from += length {
			pieces = append(pieces, e.slice(from, min(from+length, e.Steps())))
		}
	}
	return pieces
}

// extend counts, in one pass, a table for each extra term: that of the base
// terms followed by the extra one, over all the steps that have them.
func extend(alphabet Alphabet, episodes []Episode, base, extras []term) []table {
	size := combinations(alphabet, base) * alphabet.Observations
	tables := make([]table, len(extras))
	for i, extra := range extras {
		tables[i] = table{alphabet, append(slices.Clip(base), extra), make([]int64, size*extra.radix(alphabet))}
	}
	skip := 0
	for _, t := range base {
		skip = max(skip, t.warmUp())
	}
	var block [blockSteps]int32
	for _, e := range episodes {
		for from := skip; from < e.Steps(); from += blockSteps {
			cells := block[:min(blockSteps, e.Steps()-from)]
			setColumn(cells, e.Observations[from+1:])
			scale := alphabet.Observations
			for _, t := range base {
				addColumn(cells, t.column(e, from), int32(scale))
				scale *= t.radix(alphabet)
			}
			for i, extra := range extras {
				if late := max(extra.warmUp()-from, 0); late < len(cells) {
					tally(tables[i].n, cells[late:], extra.column(e, from+late), size)
				}
			}
		}
	}
	return tables
}

func setColumn(cells []int32, column []Symbol) {
	for i, x := range column[:len(cells)] {
		cells[i] = int32(x)
	}
}

func addColumn(cells []int32, column []Symbol, scale int32) {
	for i, x := range column[:len(cells)] {
		cells[i] += scale * int32(x)
	}
}

func tally(n []int64, cells []int32, column []Symbol, scale int) {
	for i, x := range column[:len(cells)] {
		n[int(cells[i])+scale*int(x)]++
	}
}

// commonEffect returns about the log-likelihood that the last term would gain
// if it had the same effect in every row of the parent, less one nat for each
// parameter. It is half a Cochran–Mantel–Haenszel statistic that ignores the
// covariances, and finds weak lags in tables too sparse to show them row by row.
func (t table) commonEffect(parent table) float64 {
	symbols, rows := t.alphabet.Observations, parent.rows()
	radix := t.rows() / rows
	surplus, variance := make([]float64, radix*symbols), make([]float64, radix*symbols)
	for i := range rows {
		pooled := parent.row(i)
		total := float64(sum(pooled))
		if total < 2 {
			continue
		}
		for digit := range radix {
			counts := t.row(digit*rows + i)
			share := float64(sum(counts)) / total
			if share == 0 || share == 1 {
				continue
			}
			scale := share * (1 - share) / (total - 1)
			for x, count := range counts {
				column := float64(pooled[x])
				surplus[digit*symbols+x] += float64(count) - share*column
				variance[digit*symbols+x] += scale * column * (total - column)
			}
		}
	}
	statistic := 0.0
	for i, v := range variance {
		statistic += surplus[i] * surplus[i] / math.Max(v, 1e-9)
	}
	parameters := float64((radix - 1) * (symbols - 1))
	return statistic*parameters/float64(radix*symbols)/2 - parameters
}
