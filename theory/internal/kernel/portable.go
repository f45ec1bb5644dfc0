package kernel

import (
	"math"

	"github.com/perturb/perturb/theory/internal/kernel/series"
)

func mixPortable(dst []float64, offset float64, src []float64, stride int, coef []float64, add bool) {
	for row := range dst {
		sum := offset
		if add {
			sum = dst[row]
		}
		for i, c := range coef {
			sum = math.FMA(c, src[i*stride+row], sum)
		}
		dst[row] = sum
	}
}

func productsPortable(dst, a []float64, aStride int, b []float64, bStride, count int, add bool) {
	for row := range dst {
		sum := 0.0
		if add {
			sum = dst[row]
		}
		for i := range count {
			sum = math.FMA(a[i*aStride+row], b[i*bStride+row], sum)
		}
		dst[row] = sum
	}
}

// dotsPortable keeps one sum per lane, and joins them as the assembly does.
func dotsPortable(out, x, src []float64, stride int) {
	for i := range out {
		var sum [Lanes]float64
		for row, y := range src[i*stride:][:len(x)] {
			sum[row%Lanes] = math.FMA(x[row], y, sum[row%Lanes])
		}
		for j := range 4 {
			sum[j] = (sum[j] + sum[4+j]) + (sum[8+j] + sum[12+j])
		}
		out[i] += (sum[0] + sum[2]) + (sum[1] + sum[3])
	}
}

func softmaxPortable(p []float64, stride int, logits []float64, rows, count int) {
	for row := range rows {
		p, logits := p[row:], logits[row:]
		top := logits[0]
		for i := range count {
			top = atLeast(top, logits[i*rows])
		}
		sum := 0.0
		for i := range count {
			logits[i*rows] = atLeast(logits[i*rows]-top, Floor)
			p[i*stride] = expPortable(logits[i*rows])
			sum += p[i*stride]
		}
		scale, shift := 1/sum, logPortable(sum)
		for i := range count {
			p[i*stride] *= scale
			logits[i*rows] -= shift
		}
	}
}

// atLeast is VMAXPD: it returns least if x is NaN.
func atLeast(x, least float64) float64 {
	if x > least {
		return x
	}
	return least
}

// expPortable returns e^x = 2^k·e^r, where x = k·ln 2 + r.
func expPortable(x float64) float64 {
	rounded := math.FMA(x, math.Log2E, series.Round)
	k := rounded - series.Round
	r := math.FMA(k, -series.Ln2Low, math.FMA(k, -series.Ln2High, x))
	return math.Float64frombits(math.Float64bits(horner(series.Exp[:], r)) + math.Float64bits(rounded)<<52)
}

// logPortable returns ln x = k·ln 2 + ln f, where x = 2^k·f and √½ ≤ f < √2.
func logPortable(x float64) float64 {
	bits := math.Float64bits(x) + (series.OneBits - series.RootHalfBits)
	k := float64(bits>>52) - 1023
	f := math.Float64frombits(bits&series.MantissaBits + series.RootHalfBits)
	s := (f - 1) / (f + 1)
	return math.FMA(s, horner(series.Log[:], s*s), k*math.Ln2)
}

func horner(coef []float64, x float64) float64 {
	sum := coef[0]
	for _, c := range coef[1:] {
		sum = math.FMA(sum, x, c)
	}
	return sum
}
