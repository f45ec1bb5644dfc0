package markov

import (
	"math"

	"github.com/perturb/perturb/theory/internal/kernel"
)

const (
	// basis is the number of Krylov vectors kept between restarts.
	basis = 12
	// leapSweeps is the number of sweeps in a leap.
	leapSweeps = 4
	// Track cuts the residual by trackGain, and to trackBound at least.
	trackGain, trackBound = 0.05, 1e-4
	// fullBound is the residual at which rounding takes over.
	fullBound = 1e-13
)

// krylov is the workspace of the iteration.
type krylov struct {
	directions, images, residual, even, odd []float64
}

func (c *Chain) iterateStationary(p, start []float64, accuracy Accuracy) bool {
	c.transpose()
	if accuracy == Full {
		copy(p, start)
	}
	// √n times the 2-norm bounds the 1-norm.
	converged := c.fixedPoint(p, math.Sqrt(float64(c.n)), accuracy, func(dst, x []float64, _ bool) {
		c.leap(&c.in, dst, nil, x)
	})
	normalise(p)
	return converged
}

func (c *Chain) iterateBias(b, reward, p []float64, accuracy Accuracy) (correction float64, converged bool) {
	if accuracy == Full {
		clear(b)
	}
	scale := 1 / math.Sqrt(max(float64(c.n), kernel.Dot(reward, reward)))
	converged = c.fixedPoint(b, scale, accuracy, func(dst, x []float64, affine bool) {
		base := reward
		if !affine {
			base = nil
		}
		c.leap(&c.out, dst, base, x)
		kernel.Mix(dst, -kernel.Dot(p, dst), dst, 0, 1)
		clear(dst[c.n:])
	})
	if !converged {
		return 0, false
	}
	c.sweep(&c.out, c.krylov.odd, nil, b)
	return kernel.Dot(p, c.krylov.odd) - kernel.Dot(p, b), true
}

// leap applies x → base + g·x several times, and averages the last two results
// so that a periodic chain gains no new fixed point.
func (c *Chain) leap(g *graph, dst, base, x []float64) {
	k := &c.krylov
	c.sweep(g, k.odd, base, x)
	for range leapSweeps/2 - 1 {
		c.sweep(g, k.even, base, k.odd)
		c.sweep(g, k.odd, base, k.even)
	}
	c.sweep(g, k.even, base, k.odd)
	kernel.Mix(dst, 0, k.even, 0, 0.5)
	kernel.AddMix(dst, k.odd, 0, 0.5)
}

// fixedPoint solves x = f(x) for an affine f by restarted conjugate residuals.
// With affine false, f must leave out its constant. Every change to x is in the
// range of f − I, so in a reducible chain each class keeps the mass it is due.
func (c *Chain) fixedPoint(x []float64, scale float64, accuracy Accuracy, f func(dst, x []float64, affine bool)) bool {
	k, n := &c.krylov, len(x)
	if k.residual == nil {
		k.directions, k.images = make([]float64, basis*n), make([]float64, basis*n)
		k.residual, k.even, k.odd = make([]float64, n), make([]float64, n), make([]float64, n)
	}
	size := func() float64 { return scale * math.Sqrt(kernel.Dot(k.residual, k.residual)) }
	goal := fullBound
	for restart := range c.restarts(accuracy) {
		f(k.residual, x, true)
		kernel.AddMix(k.residual, x, 0, -1)
		if restart == 0 && accuracy == Track {
			goal = max(goal, min(trackGain*size(), trackBound))
		}
		for used := 0; used < basis && size() > goal; used++ {
			if !k.extend(x, used, f) {
				break
			}
			c.Work += (used + 4) * n / 2
		}
		kernel.AddMix(x, k.residual, 0, 1) // One plain step, which is free.
		if size() <= goal {
			return true
		}
	}
	return false
}

// restarts is how long to persist: no longer than elimination would take.
func (c *Chain) restarts(accuracy Accuracy) int {
	switch {
	case c.n <= maxDirect:
		return min(20, 2+eliminationCost(c.n)/(basis*leapSweeps*len(c.P)))
	case accuracy == Track:
		return 5
	}
	return 200
}

// extend adds one direction to the basis and minimises the residual along it.
// It returns false if the direction is not new.
func (k *krylov) extend(x []float64, used int, f func(dst, x []float64, affine bool)) bool {
	n := len(x)
	direction, image := k.directions[used*n:][:n], k.images[used*n:][:n]
	copy(direction, k.residual)
	f(image, direction, false)
	kernel.AddMix(image, direction, 0, -1)
	if used > 0 {
		var overlap [basis]float64
		kernel.AddDots(overlap[:used], image, k.images, n)
		for i := range used {
			overlap[i] = -overlap[i]
		}
		kernel.AddMix(image, k.images, n, overlap[:used]...)
		kernel.AddMix(direction, k.directions, n, overlap[:used]...)
	}
	norm := math.Sqrt(kernel.Dot(image, image))
	if !(norm > leak*math.Sqrt(kernel.Dot(direction, direction))) {
		return false
	}
	kernel.Mix(image, 0, image, 0, 1/norm)
	kernel.Mix(direction, 0, direction, 0, 1/norm)
	step := -kernel.Dot(k.residual, image)
	kernel.AddMix(x, direction, 0, step)
	kernel.AddMix(k.residual, image, 0, step)
	return true
}
