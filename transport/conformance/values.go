package conformance

import (
	"math"
	"math/rand/v2"

	"github.com/perturb/perturb/space"
)

// Sample returns a batch of one value that lies in a space.
func Sample(s space.Space) space.Batch {
	b := s.NewBatch(1)
	s.Uniform(b, []uint32{0}, make([]rand.PCG, 1))
	return b
}

// Outside returns a batch of one value that lies outside a space, or nil if the
// space has every value that can be written.
func Outside(s space.Space) space.Batch {
	for i := range s {
		c, b := &s[i], Sample(s)
		if low, high := c.Range(0); c.Discrete() {
			c.SetIndex(b[i], 0, c.Choices())
		} else if !math.IsInf(high, 0) {
			c.SetFloat(b[i], 0, high+1+math.Abs(high)/1000)
		} else if !math.IsInf(low, 0) {
			c.SetFloat(b[i], 0, low-1-math.Abs(low)/1000)
		}
		if s.CheckObservations(b, 1) != nil {
			return b
		}
	}
	return nil
}
