// Package kernel holds the solver's inner loops. They work on tables stored by
// column, so that every operation runs down the rows whatever the number of
// states. Column i of a table starts at i·stride.
//
// Every length is a multiple of [Lanes]; [Pad] rounds up. Processors with AVX2
// and FMA run generated assembly, and all others run Go that rounds in the
// same places, so both give the same bits.
package kernel

//go:generate go run -modfile=../../../tools.mod generate.go generate_emit.go -out vector_amd64.s -stubs vector_amd64.go -pkg kernel

import "github.com/perturb/perturb/theory/internal/kernel/series"

const (
	// Lanes is the number of rows that are handled together.
	Lanes = 16
	// Floor is the least logit, relative to the greatest in its row. Holding
	// probabilities at e^Floor or more lets a multiplicative update bring them
	// back, and keeps products of a few of them clear of slow subnormals.
	Floor = series.Floor
	// Tiny is the least argument of [Log].
	Tiny = series.Tiny
)

// Pad returns n rounded up to a multiple of [Lanes].
func Pad(n int) int { return (n + Lanes - 1) / Lanes * Lanes }

// Mix sets dst = offset + Σ_i coef[i]·src_i.
func Mix(dst []float64, offset float64, src []float64, stride int, coef ...float64) {
	mix(dst, offset, src, stride, coef, false)
}

// AddMix adds Σ_i coef[i]·src_i to dst.
func AddMix(dst, src []float64, stride int, coef ...float64) {
	mix(dst, 0, src, stride, coef, true)
}

func mix(dst []float64, offset float64, src []float64, stride int, coef []float64, add bool) {
	check(src, len(dst), stride, len(coef))
	if vector {
		mixVector(&dst[0], len(dst), offset, &src[0], stride, &coef[0], len(coef), add)
		return
	}
	mixPortable(dst, offset, src, stride, coef, add)
}

// Products sets dst = Σ_i a_i·b_i, row by row, over count columns.
func Products(dst, a []float64, aStride int, b []float64, bStride, count int) {
	products(dst, a, aStride, b, bStride, count, false)
}

// AddProducts adds to dst what [Products] would set it to.
func AddProducts(dst, a []float64, aStride int, b []float64, bStride, count int) {
	products(dst, a, aStride, b, bStride, count, true)
}

func products(dst, a []float64, aStride int, b []float64, bStride, count int, add bool) {
	check(a, len(dst), aStride, count)
	check(b, len(dst), bStride, count)
	if vector {
		productsVector(&dst[0], len(dst), &a[0], aStride, &b[0], bStride, count, add)
		return
	}
	productsPortable(dst, a, aStride, b, bStride, count, add)
}

// AddDots adds the dot product of x and src_i to out[i].
func AddDots(out, x, src []float64, stride int) {
	check(src, len(x), stride, len(out))
	if vector {
		dotsVector(&out[0], len(out), &x[0], len(x), &src[0], stride)
		return
	}
	dotsPortable(out, x, src, stride)
}

// Dot returns the dot product of x and y.
func Dot(x, y []float64) float64 {
	var out [1]float64
	AddDots(out[:], x, y, 0)
	return out[0]
}

// Softmax turns each row of logits into probabilities in p, and leaves their
// logarithms in logits, whose stride is rows. A logit more than −[Floor] below
// the greatest, −Inf included, is raised to that level.
func Softmax(p []float64, stride int, logits []float64, rows, count int) {
	check(p, rows, stride, count)
	check(logits, rows, rows, count)
	if vector {
		softmaxVector(&p[0], stride, &logits[0], rows, count)
		return
	}
	softmaxPortable(p, stride, logits, rows, count)
}

// Log sets dst to the natural logarithm of max(src, [Tiny]), for finite src.
func Log(dst, src []float64) {
	check(src, len(dst), 0, 1)
	if vector {
		logVector(&dst[0], &src[0], len(dst))
		return
	}
	for i := range dst {
		dst[i] = logPortable(atLeast(src[i], Tiny))
	}
}

// check keeps the assembly inside the table.
func check(table []float64, rows, stride, count int) {
	if rows <= 0 || rows%Lanes != 0 || stride < 0 || count <= 0 || (count-1)*stride+rows > len(table) {
		panic("kernel: columns do not fit the table")
	}
}
