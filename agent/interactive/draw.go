package interactive

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// splitMix is Steele, Lea and Flood's generator. Its state is one word, and
// neighbouring seeds give unrelated streams.
type splitMix uint64

func (s *splitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// dice draws from any row of a table of distributions in constant time and
// without a branch, by Walker's alias method.
type dice struct {
	sides uint64
	faces []face
}

// A face gives outcomes[1] below its threshold, and otherwise outcomes[0].
type face struct {
	threshold uint32
	outcomes  [2]symbol
}

// draw turns 32 random bits into an outcome of a row.
func (d dice) draw(row int, random uint32) symbol {
	scaled := uint64(random) * d.sides
	f := &d.faces[uint64(row)*d.sides+scaled>>32]
	return f.outcomes[(uint64(uint32(scaled))-uint64(f.threshold))>>63]
}

// newDice takes rows of weights. A row of zeros always gives blank.
func newDice(weights []float64, sides int, blank symbol) dice {
	d := dice{uint64(sides), make([]face, len(weights))}
	scaled := make([]float64, sides)
	var small, large []int
	for r := range len(weights) / sides {
		faces, p := row(d.faces, r, sides), row(weights, r, sides)
		sum, likeliest := floats.Sum(p), symbol(floats.MaxIdx(p))
		if !(sum > 0) {
			for i := range faces {
				faces[i].outcomes = [2]symbol{blank, blank}
			}
			continue
		}
		small, large = small[:0], large[:0]
		for i := range p {
			faces[i].outcomes = [2]symbol{symbol(i), symbol(i)}
			if scaled[i] = p[i] / sum * float64(sides); scaled[i] < 1 {
				small = append(small, i)
			} else {
				large = append(large, i)
			}
		}
		for len(small) > 0 {
			i := small[len(small)-1]
			small = small[:len(small)-1]
			// Rounding may use up the large faces early, and must not let in an impossible outcome.
			faces[i].threshold, faces[i].outcomes[0] = uint32(scaled[i]*math.MaxUint32), likeliest
			if len(large) == 0 {
				continue
			}
			j := large[len(large)-1]
			faces[i].outcomes[0] = symbol(j)
			if scaled[j] -= 1 - scaled[i]; scaled[j] < 1 {
				scaled[j] = max(scaled[j], 0)
				small, large = append(small, j), large[:len(large)-1]
			}
		}
	}
	return d
}
