package estimate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// row returns row i of a flat table.
func row[T any](table []T, i, width int) []T { return table[i*width : (i+1)*width] }

// gatherRows returns a table made of the listed rows of another.
func gatherRows[T any](table []T, rows []int, width int) []T {
	gathered := make([]T, 0, len(rows)*width)
	for _, i := range rows {
		gathered = append(gathered, row(table, i, width)...)
	}
	return gathered
}

func sum[T int64 | float64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}

func addTo(dst, src []int64) {
	for i, n := range src {
		dst[i] += n
	}
}

// normalise scales weights to sum to 1, or makes them uniform if all are zero.
func normalise(p []float64) {
	total := sum(p)
	for i := range p {
		if total > 0 {
			p[i] /= total
		} else {
			p[i] = 1 / float64(len(p))
		}
	}
}

// bestPredictor returns which log-probabilities make the counts likeliest.
func bestPredictor(logP [][]float64, counts []float64) int {
	best, highest := 0, math.Inf(-1)
	for i, candidate := range logP {
		if likelihood := floats.Dot(counts, candidate); likelihood > highest {
			best, highest = i, likelihood
		}
	}
	return best
}

// byFrequency lists the indices of the positive counts, largest count first.
func byFrequency(counts []int64) []int {
	var order []int
	for i, count := range counts {
		if count > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	return order
}

func logs(p []float64) []float64 {
	logP := make([]float64, len(p))
	for i, value := range p {
		logP[i] = math.Log(value)
	}
	return logP
}

func logLikelihood(n []int64, p []float64) float64 {
	total := 0.0
	for i, count := range n {
		if count > 0 {
			total += float64(count) * math.Log(p[i])
		}
	}
	return total
}
