package space

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Seed starts the random source of each lane from its seed.
func Seed(sources []rand.PCG, lanes []uint32, seeds []uint64) {
	for i, lane := range lanes {
		sources[lane].Seed(seeds[i], seeds[i])
	}
}

// Uniform sets value i of each column of b to a random value, drawn from
// sources[lanes[i]]. Choices and bounded elements are uniform. No uniform law
// exists without bounds, so an element with one bound is that bound plus or
// minus a unit exponential, and an element with none is standard normal.
func (s Space) Uniform(b Batch, lanes []uint32, sources []rand.PCG) {
	for k := range s {
		c, column := &s[k], b[k]
		choices := uint64(c.Choices())
		switch {
		case choices == 0:
			elements := c.Elements()
			for i, lane := range lanes {
				random := rand.New(&sources[lane])
				for e := range elements {
					c.SetFloat(column, i*elements+e, c.draw(e, random))
				}
			}
		case c.Width() == 1:
			for i, lane := range lanes {
				column[i] = byte(scale(sources[lane].Uint64(), choices))
			}
		default:
			for i, lane := range lanes {
				c.SetIndex(column, i, int(scale(sources[lane].Uint64(), choices)))
			}
		}
	}
}

// scale maps 64 random bits to [0, n), with a bias below n/2⁶⁴.
func scale(random, n uint64) uint64 {
	high, _ := bits.Mul64(random, n)
	return high
}

func (c *Channel) draw(element int, random *rand.Rand) float64 {
	low, high := c.Range(element)
	whole := c.Type == Uint8 || c.Type == Int32 || c.Type == Int64
	least, most := c.Type.limits()
	if whole {
		low, high = math.Ceil(low), math.Floor(high)
	}
	var v float64
	switch openBelow, openAbove := math.IsInf(low, 0), math.IsInf(high, 0); {
	case openBelow && openAbove:
		v = random.NormFloat64()
	case openAbove:
		v = low + random.ExpFloat64()
	case openBelow:
		v = high - random.ExpFloat64()
	case whole:
		v = math.Floor(low + random.Float64()*(high-low+1))
	default:
		// Weighting the ends avoids high − low, which may overflow.
		u := random.Float64()
		v = low*(1-u) + high*u
	}
	return min(max(v, low, least), high, most)
}

// limits returns the widest float64 values that convert to t.
func (t Type) limits() (least, most float64) {
	switch t {
	case Uint8:
		return 0, math.MaxUint8
	case Int32:
		return math.MinInt32, math.MaxInt32
	case Int64:
		return math.MinInt64, math.Nextafter(math.MaxInt64, 0)
	case Float32:
		return -math.MaxFloat32, math.MaxFloat32
	}
	return -math.MaxFloat64, math.MaxFloat64
}
