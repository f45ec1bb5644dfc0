package markov

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
)

const (
	// basis is the number of Krylov vectors kept between restarts.
	basis = 12
	// slots is the room for one chunk's sums.
	slots = 16
	// leapSweeps is the number of sweeps in a leap.
	leapSweeps = 8
	// Track cuts the residual by trackGain, and to trackBound at least. Where
	// that was easy, the next few calls coast on one leap each.
	trackGain, trackBound, coastCalls = 0.3, 1e-2, 3
	// fullBound is the residual at which rounding takes over.
	fullBound = 1e-13
)

// krylov is the workspace of the iteration.
type krylov struct {
	directions, images, residual, even, odd []float64
	squares                                 [basis]float64 // Of the images, which are orthogonal.
	partial                                 []float64      // Sums by chunk.
}

// A system is x = leap(x), where a leap is several steps of x → base + d·x. It
// ends on the average of the last two, so that a periodic chain gains no new
// fixed point, and then takes away the mean under centre, unless that is nil.
type system struct {
	d            *direction
	base, centre []float64
	scale        float64 // Makes the 2-norm of a residual comparable with the bounds.
}

func (c *Chain) iterateStationary(p, start []float64, accuracy Accuracy) bool {
	c.refresh(&c.forward, true)
	if accuracy != Track {
		copy(p, start)
	}
	// √n times the 2-norm bounds the 1-norm.
	converged := c.solve(p, system{d: &c.forward, scale: math.Sqrt(float64(c.n))}, accuracy)
	normalise(p)
	return converged
}

func (c *Chain) iterateBias(b, reward, p []float64) (correction float64, converged bool) {
	c.refresh(&c.backward, false)
	scale := 1 / math.Sqrt(max(float64(c.n), kernel.Dot(reward, reward)))
	if !c.solve(b, system{&c.backward, reward, p, scale}, Track) {
		return 0, false
	}
	c.sweep(&c.backward, c.krylov.odd, nil, b)
	return kernel.Dot(p, c.krylov.odd) - kernel.Dot(p, b), true
}

// sums calls do for each chunk of a vector, in parallel, and returns the totals
// of the count numbers that it adds to sums.
func (c *Chain) sums(count int, do func(lo, hi int, sums []float64)) []float64 {
	k := &c.krylov
	clear(k.partial)
	c.chunks(len(k.residual), func(lo, hi int) { do(lo, hi, k.partial[lo/chunk*slots:][:count]) })
	for at := slots; at < len(k.partial); at += slots {
		floats.Add(k.partial[:count], k.partial[at:][:count])
	}
	return k.partial[:count]
}

// change sets dst to leap(x) − x, and then calls also on each chunk as sums does.
func (c *Chain) change(dst, x []float64, s system, count int, also func(lo, hi int, sums []float64)) []float64 {
	k, from := &c.krylov, x
	for range leapSweeps / 2 {
		c.sweep(s.d, k.odd, s.base, from)
		c.sweep(s.d, k.even, s.base, k.odd)
		from = k.even
	}
	mean := 0.0
	if s.centre != nil {
		mean = c.sums(1, func(lo, hi int, sums []float64) { kernel.AddDots(sums, s.centre[lo:hi], k.even[lo:], 0) })[0]
	}
	return c.sums(count, func(lo, hi int, sums []float64) {
		kernel.Mix(dst[lo:hi], -mean, k.even[lo:2*len(x)], len(x), 0.5, 0.5) // odd follows even.
		kernel.AddMix(dst[lo:hi], x[lo:], 0, -1)
		clear(dst[min(hi, c.n):hi])
		also(lo, hi, sums)
	})
}

// solve improves x by restarted conjugate residuals. Every change to x is in the
// range of leap − I, so in a reducible chain each class keeps the mass it is due.
func (c *Chain) solve(x []float64, s system, accuracy Accuracy) bool {
	k, n := &c.krylov, len(x)
	if k.residual == nil {
		k.directions, k.images = make([]float64, basis*n), make([]float64, basis*n)
		k.residual, k.even = make([]float64, n), make([]float64, n, 2*n)
		k.odd, k.partial = k.even[n:2*n], make([]float64, (n+chunk-1)/chunk*slots)
	}
	goal, linear := fullBound, s
	linear.base = nil
	for restart := range c.restarts(accuracy) {
		size := s.scale * math.Sqrt(c.change(k.residual, x, s, 1, k.measure)[0])
		if restart == 0 && accuracy != Full {
			if s.d.coast--; s.d.coast >= 0 && size <= trackBound {
				goal = max(goal, size)
			} else {
				goal = max(goal, min(trackGain*size, trackBound))
			}
		}
		used := 0
		for fresh := true; used < basis && size > goal && fresh; used++ {
			if fresh = c.extend(x, linear, used); fresh {
				size = s.scale * math.Sqrt(k.partial[0])
			}
		}
		kernel.AddMix(x, k.residual, 0, 1) // One plain leap, which is free.
		if size <= goal {
			if s.d.coast < 0 && restart == 0 && used <= 2 {
				s.d.coast = coastCalls
			}
			return true
		}
	}
	return false
}

func (k *krylov) measure(lo, hi int, sums []float64) {
	kernel.AddDots(sums, k.residual[lo:hi], k.residual[lo:], 0)
}

// restarts is how long to persist: no longer than elimination would take.
func (c *Chain) restarts(accuracy Accuracy) int {
	switch {
	case c.n <= maxDirect:
		return min(20, 2+eliminationCost(c.n)/(4*iterationCost(c.n, len(c.P))))
	case accuracy != Full:
		return 5
	}
	return 200
}

// extend adds the residual to the basis and minimises along it, leaving the new
// residual's square in partial[0]. It returns false if the direction is not new.
func (c *Chain) extend(x []float64, s system, used int) bool {
	k, n := &c.krylov, len(x)
	c.Work += (used + 4) * n / 3
	direction, image := k.directions[used*n:][:n], k.images[used*n:][:n]
	var weights [basis]float64
	for i, overlap := range c.change(image, k.residual, s, used, func(lo, hi int, sums []float64) {
		if used > 0 {
			kernel.AddDots(sums, image[lo:hi], k.images[lo:], n)
		}
	}) {
		weights[i] = -overlap / k.squares[i]
	}
	sums := c.sums(3, func(lo, hi int, sums []float64) {
		copy(direction[lo:hi], k.residual[lo:])
		if used > 0 {
			kernel.AddMix(image[lo:hi], k.images[lo:], n, weights[:used]...)
			kernel.AddMix(direction[lo:hi], k.directions[lo:], n, weights[:used]...)
		}
		sums[0], sums[1], sums[2] = kernel.Dot(image[lo:hi], image[lo:]), kernel.Dot(direction[lo:hi], direction[lo:]), kernel.Dot(image[lo:hi], k.residual[lo:])
	})
	if k.squares[used] = sums[0]; !(sums[0] > leak*leak*sums[1]) {
		return false
	}
	step := -sums[2] / sums[0]
	c.sums(1, func(lo, hi int, sums []float64) {
		kernel.AddMix(x[lo:hi], direction[lo:], 0, step)
		kernel.AddMix(k.residual[lo:hi], image[lo:], 0, step)
		k.measure(lo, hi, sums)
	})
	return true
}
