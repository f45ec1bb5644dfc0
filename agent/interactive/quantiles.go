package interactive

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

// quantileSample is the most values that are sorted to find a variable's bins.
const quantileSample = 1 << 17

// cut returns the alphabet of the plan, with its open variables cut into equally
// filled bins. Each call of rows yields the same data, as a batch and a row in it.
func (p plan) cut(channels space.Space, rows func(yield func(space.Batch, int) bool)) model.Alphabet {
	p = slices.Clone(p)
	for i := range p {
		v := &p[i]
		if v.bins == 0 {
			continue
		}
		reading := newReading(channels, v.channel, &v.Variable)
		var sample []float64
		seen, random := 0, rand.New(rand.NewPCG(0, 0))
		for batch, row := range rows {
			value := reading.at(batch, row)
			if !finite(value) {
				continue
			}
			if seen++; seen <= quantileSample {
				sample = append(sample, value)
			} else if at := random.IntN(seen); at < quantileSample {
				sample[at] = value
			}
		}
		v.Levels, v.Edges = quantiles(sample, v.bins)
	}
	return p.alphabet()
}

func finite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }

// quantiles sorts values, and returns the mean of each bin and the edges between
// them. A value that fills more than its share gets a bin of its own, and the
// other bins share the rest. If there are no more different values than bins,
// they are the levels and there are no edges.
func quantiles(values []float64, bins int) (levels, edges []float64) {
	if len(values) == 0 {
		return []float64{0}, nil
	}
	slices.Sort(values)
	if distinct := slices.Compact(slices.Clone(values)); len(distinct) <= bins {
		return distinct, nil
	}
	for ; len(values) > 0; bins-- {
		end := len(values)
		if bins > 1 {
			target := values[len(values)/bins]
			if end = sort.SearchFloat64s(values, target); end == 0 {
				end = sort.SearchFloat64s(values, math.Nextafter(target, math.Inf(1)))
			}
		}
		// Rounding, or an overflow of the sum, must not take the mean out of its bin.
		mean := stat.Mean(values[:end], nil)
		if !(mean >= values[0] && mean <= values[end-1]) {
			mean = values[end/2]
		}
		levels, values = append(levels, mean), values[end:]
		if len(values) > 0 {
			edges = append(edges, values[0])
		}
	}
	return levels, edges
}
