package interactive

import (
	"math"
	"slices"

	"github.com/perturb/perturb/estimate"
)

// A baseline counts futures by the newest observation, which is all that the
// memoryless and the first-order Markov model need. Neither is told the action,
// because a policy can carry a whole memory in it.
type baseline struct {
	symbols, future, futures int
	counts                   []int64
	buffer                   []symbol
}

func newBaseline(symbols, future int) *baseline {
	futures := int(countFutures(symbols, future))
	return &baseline{symbols: symbols, future: future, futures: futures, counts: make([]int64, symbols*futures)}
}

// add counts the steps that have a whole future.
func (b *baseline) add(episodes []estimate.Episode) {
	for _, e := range episodes {
		b.addSteps(e.Observations, futures(e, b.symbols, b.future, &b.buffer))
	}
}

// addBeside adds episodes both to the baseline and to counts. Where those are few
// and know the newest observation, their growth spares a pass over the steps.
func (b *baseline) addBeside(counts *estimate.Counts, episodes []estimate.Episode) error {
	const fewCells = 1 << 12
	r := counts.Record
	if b.future > 1 || len(counts.N) > fewCells || !slices.Contains(r.ObservationLags, 1) {
		b.add(episodes)
		return counts.Add(episodes...)
	}
	before := slices.Clone(counts.N)
	if err := counts.Add(episodes...); err != nil {
		return err
	}
	for cell, n := range counts.N {
		newest := cell / b.symbols / r.Alphabet.Actions % b.symbols
		b.counts[newest*b.symbols+cell%b.symbols] += n - before[cell]
	}
	warmUp := r.WarmUp()
	for _, e := range episodes {
		b.addSteps(e.Observations, e.Observations[1:][:min(warmUp, e.Steps())])
	}
	return nil
}

func (b *baseline) addSteps(newest, futures []symbol) {
	counts, width := b.counts, b.futures
	newest = newest[:len(futures)]
	for t, z := range futures {
		counts[int(newest[t])*width+int(z)]++
	}
}

// losses returns the total log loss, in bits, of the two models fitted on the
// training counts, over the steps that b has counted.
func (b *baseline) losses(training []int64) (memoryless, markov float64) {
	overall := make([]int64, b.futures)
	for cell, n := range training {
		overall[cell%b.futures] += n
	}
	blind := smooth(overall, slices.Repeat([]float64{1 / float64(b.futures)}, b.futures))
	for x := range b.symbols {
		informed := smooth(row(training, x, b.futures), blind)
		for z, n := range row(b.counts, x, b.futures) {
			if n > 0 {
				memoryless -= float64(n) * math.Log2(blind[z])
				markov -= float64(n) * math.Log2(informed[z])
			}
		}
	}
	return memoryless, markov
}

// smooth mixes in a simpler model, with the weight of as many steps as there are
// different futures in the counts (Witten and Bell's rule).
func smooth(counts []int64, simpler []float64) []float64 {
	var total, weight float64
	for _, n := range counts {
		if n > 0 {
			total, weight = total+float64(n), weight+1
		}
	}
	if total == 0 {
		return simpler
	}
	p := make([]float64, len(counts))
	for z, n := range counts {
		p[z] = (float64(max(n, 0)) + weight*simpler[z]) / (total + weight)
	}
	return p
}
