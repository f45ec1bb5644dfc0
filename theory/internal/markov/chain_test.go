package markov

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// twoWay builds a chain in which each node has two edges.
func twoWay(n int, edges func(i int) (a, b int, pa float64)) *Chain {
	rows, to, p := []int32{0}, []int32{}, []float64{}
	for i := range n {
		a, b, pa := edges(i)
		rows, to, p = append(rows, int32(2*i+2)), append(to, int32(a), int32(b)), append(p, pa, 1-pa)
	}
	c := New(rows, to)
	copy(c.P, p)
	return c
}

func vectors(n int) (p, start []float64) {
	p, start = make([]float64, kernel.Pad(n)), make([]float64, kernel.Pad(n))
	start[0] = 1
	return p, start
}

func TestBalanceAndBiasEquationsHold(t *testing.T) {
	for _, n := range []int{1, 5, 17, 300, 5000} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(n)))
			c := twoWay(n, func(i int) (int, int, float64) { return 2 * i % n, (2*i + 1) % n, 0.02 + 0.96*rng.Float64() })
			p, start := vectors(n)
			b, reward, next := slices.Clone(p), slices.Clone(p), slices.Clone(p)
			for i := range n {
				reward[i] = rng.NormFloat64()
			}
			if !c.Stationary(p, start, Full) {
				t.Fatal("did not converge")
			}
			for range 80 {
				c.Bias(b, reward, p)
			}
			gain := kernel.Dot(p, reward)
			for i := range n {
				want := reward[i] - gain
				for j := 2 * i; j < 2*i+2; j++ {
					next[c.to[j]] += p[i] * c.P[j]
					want += c.P[j] * b[c.to[j]]
				}
				if !(math.Abs(b[i]-want) < 1e-8) {
					t.Fatalf("b[%d] = %g, want %g", i, b[i], want)
				}
			}
			for i := range n {
				if !(math.Abs(next[i]-p[i]) < 1e-11) {
					t.Fatalf("one step takes p[%d] from %g to %g", i, p[i], next[i])
				}
			}
		})
	}
}

// Node 0 leads to one of two classes. Each has period 4 and spreads over all its nodes.
func TestReducibleAndPeriodic(t *testing.T) {
	for _, width := range []int{1, 32, 1024} {
		class := 4 * width
		c := twoWay(1+2*class, func(i int) (int, int, float64) {
			if i == 0 {
				return 1, 1 + class, 0.3
			}
			base, phase, place := 1+(i-1)/class*class, (i-1)%class/width, (i-1)%width
			next := base + (phase+1)%4*width
			return next + 2*place%width, next + (2*place+1)%width, 0.5
		})
		p, start := vectors(c.n)
		c.Stationary(p, start, Full)
		for i, got := range p[1:c.n] {
			if want := []float64{0.3, 0.7}[i/class] / float64(class); !(math.Abs(got-want) < 1e-10) {
				t.Fatalf("width %d: p[%d] = %g, want %g", width, i+1, got, want)
			}
		}
	}
}

func TestSlowChain(t *testing.T) {
	c := twoWay(2, func(i int) (int, int, float64) { return 1 - i, i, []float64{1e-3, 3e-3}[i] })
	p, start := vectors(2)
	c.Stationary(p, start, Full)
	if !(math.Abs(p[0]-0.75) < 1e-9) {
		t.Errorf("p[0] = %g, want 0.75", p[0])
	}
	start[0], start[1] = 0, 1
	if got, want := c.MixingTime(start, p), int(math.Ceil(math.Log(1./3)/math.Log(1-4e-3))); got != want {
		t.Errorf("mixing time %d, want %d", got, want)
	}
}

func TestLongCycleFallsBackOnElimination(t *testing.T) {
	const n = 700
	c := twoWay(n, func(i int) (int, int, float64) { return (i + 1) % n, i, 1 })
	p, start := vectors(n)
	if !c.Stationary(p, start, Full) || !(math.Abs(p[n/2]*n-1) < 1e-8) {
		t.Errorf("p = %g, want 1/%d", p[n/2], n)
	}
}
