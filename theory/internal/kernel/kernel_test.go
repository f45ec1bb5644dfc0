package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// onEachPath runs f on the portable path and, where there is one, on the vector
// path, and demands the same bits of both.
func onEachPath(t *testing.T, f func() []float64) {
	t.Helper()
	available := vector
	defer func() { vector = available }()
	vector = false
	want := f()
	vector = available
	for i, got := range f() {
		if math.Float64bits(got) != math.Float64bits(want[i]) {
			t.Fatalf("entry %d is %x on the vector path and %x on the portable one", i, got, want[i])
		}
	}
}

func normals(rng *rand.Rand, n int, scale float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = scale * rng.NormFloat64()
	}
	return x
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("%s is %g, want %g", what, got, want)
	}
}

func TestLinearKernels(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		rows, count := Pad(1+rng.IntN(70)), 1+rng.IntN(9)
		stride := rows + rng.IntN(5)
		a, b, coef := normals(rng, count*stride, 1), normals(rng, count*stride, 1), normals(rng, count, 1)
		onEachPath(t, func() []float64 {
			// One spare entry after each output shows a write past its end.
			mixed, multiplied, dots := make([]float64, rows+1), make([]float64, rows+1), make([]float64, count+1)
			Mix(mixed[:rows], 0.5, a, stride, coef...)
			AddMix(mixed[:rows], b, stride, coef...)
			Products(multiplied[:rows], a, stride, b, stride, count)
			AddProducts(multiplied[:rows], a, stride, b, 0, count)
			AddDots(dots[:count], a[:rows], b, stride)
			wantDots := make([]float64, count+1)
			for row := range rows {
				wantMix, wantProducts := 0.5, 0.0
				for i, c := range coef {
					x, y := a[i*stride+row], b[i*stride+row]
					wantMix += c * (x + y)
					wantProducts += x * (y + b[row])
					wantDots[i] += a[row] * y
				}
				near(t, "the mix", mixed[row], wantMix, 1e-13)
				near(t, "the product", multiplied[row], wantProducts, 1e-13)
			}
			for i := range dots {
				near(t, "the dot product", dots[i], wantDots[i], 1e-12)
			}
			near(t, "the entry past the end", math.Abs(mixed[rows])+math.Abs(multiplied[rows]), 0, 0)
			return slices.Concat(mixed, multiplied, dots)
		})
	}
}

func TestSparse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 5))
	for range 100 {
		height := 1 + rng.IntN(70)
		x, base := normals(rng, height, 1), normals(rng, Pad(height), 1)
		var rows, columns []int32
		for range rng.IntN(200) {
			rows, columns = append(rows, rng.Int32N(int32(height))), append(columns, rng.Int32N(int32(height)))
		}
		m, places := NewSparse(height, rows, columns)
		want := make([]float64, len(base))
		for i, place := range places {
			m.Values[place] = rng.NormFloat64()
			want[rows[i]] += m.Values[place] * x[columns[i]]
		}
		onEachPath(t, func() []float64 {
			plain, shifted := slices.Clone(base), make([]float64, len(base))
			m.Multiply(plain, nil, x, 0)
			for first := 0; first < height; first += Lanes {
				m.Multiply(shifted[first:][:Lanes], base[first:], x, first)
			}
			for row := range want {
				near(t, "the product", plain[row], want[row], 1e-12)
				near(t, "the product plus base", shifted[row], base[row]+want[row], 1e-12)
			}
			return slices.Concat(plain, shifted)
		})
	}
}

func TestSoftmax(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		rows, count := Pad(1+rng.IntN(70)), 1+rng.IntN(9)
		logits := normals(rng, count*rows, []float64{1, 30, 1e3, 1e300}[trial%4])
		for i := range logits {
			if i%rows == 0 || rng.IntN(10) == 0 { // All of row 0, and a tenth of the rest.
				logits[i] = math.Inf(-1)
			}
		}
		onEachPath(t, func() []float64 {
			p, logs := make([]float64, len(logits)), slices.Clone(logits)
			Softmax(p, rows, logs, rows, count)
			for row := range rows {
				want, sum := make([]float64, count), 0.0
				for i := range want {
					want[i] = max(logits[i*rows+row], -math.MaxFloat64)
				}
				top := slices.Max(want)
				for i := range want {
					want[i] = math.Exp(max(want[i]-top, Floor))
					sum += want[i]
				}
				for i := range want {
					near(t, "p over its true value", p[i*rows+row]/(want[i]/sum), 1, 2e-15)
					near(t, "log p", logs[i*rows+row], math.Log(want[i]/sum), 2e-14)
				}
			}
			return slices.Concat(p, logs)
		})
	}
}

func TestLog(t *testing.T) {
	x := normals(rand.New(rand.NewPCG(1, 3)), 4096, 1)
	for i := range x {
		x[i] = math.Exp(x[i] * float64(1+i%100))
	}
	copy(x, []float64{0, 5e-324, 1, math.Sqrt2, 1 / math.Sqrt2, math.MaxFloat64})
	onEachPath(t, func() []float64 {
		logs := make([]float64, len(x))
		Log(logs, x)
		for i, got := range logs {
			want := math.Log(max(x[i], Tiny))
			near(t, "the logarithm", got, want, 1e-15*math.Abs(want))
		}
		return logs
	})
}

func TestShortTableIsRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Mix read past the end of its table")
		}
	}()
	Mix(make([]float64, Lanes), 0, make([]float64, 2*Lanes-1), Lanes, 1, 1)
}

func BenchmarkSoftmax(b *testing.B) {
	const rows, count = 256, 8
	p, logits := make([]float64, rows*count), normals(rand.New(rand.NewPCG(1, 4)), rows*count, 5)
	for b.Loop() {
		Softmax(p, rows, logits, rows, count)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*count), "ns/element")
}
