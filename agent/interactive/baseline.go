package interactive

import (
	"math"

	"github.com/perturb/perturb/estimate"
)

// A baseline counts futures by the newest observation and the action, which is
// all that the memoryless and the first-order Markov model need. Like the
// learner's own model, both are told the action.
type baseline struct {
	sizes           estimate.Alphabet
	future, futures int
	counts          []int64
	buffer          []symbol
}

func newBaseline(sizes estimate.Alphabet, future int) *baseline {
	futures := int(countFutures(sizes.Observations, future))
	return &baseline{sizes: sizes, future: future, futures: futures, counts: make([]int64, sizes.Observations*sizes.Actions*futures)}
}

// add counts the steps that have a whole future.
func (b *baseline) add(episodes []estimate.Episode) {
	for _, e := range episodes {
		b.addSteps(&e, 0, futures(e, b.sizes.Observations, b.future, &b.buffer))
	}
}

// addSteps counts the steps of an episode from the first on, given their futures.
func (b *baseline) addSteps(e *estimate.Episode, first int, futures []symbol) {
	counts, actions, width := b.counts, b.sizes.Actions, b.futures
	newest := e.Observations[first:][:len(futures)]
	if e.Actions == nil {
		for t, z := range futures {
			counts[int(newest[t])*width+int(z)]++
		}
		return
	}
	taken := e.Actions[first:][:len(futures)]
	for t, z := range futures {
		counts[(int(newest[t])*actions+int(taken[t]))*width+int(z)]++
	}
}

// losses returns the total log loss, in bits, of the two models fitted on the
// training counts, over the steps that b has counted. Each model is smoothed
// towards a simpler one, with the weight of as many steps as it has seen
// different futures (Witten and Bell's rule).
func (b *baseline) losses(training []int64) (memoryless, markov float64) {
	actions, width := b.sizes.Actions, b.futures
	overall, byAction := make([]int64, width), make([]int64, actions*width)
	for cell, n := range training {
		overall[cell%width] += n
		byAction[cell%len(byAction)] += n
	}
	uniform := make([]float64, width)
	for z := range uniform {
		uniform[z] = 1 / float64(width)
	}
	usual := smooth(overall, uniform)
	for a := range actions {
		blind := smooth(row(byAction, a, width), usual)
		for x := range b.sizes.Observations {
			informed := smooth(row(training, x*actions+a, width), blind)
			for z, n := range row(b.counts, x*actions+a, width) {
				if n > 0 {
					memoryless -= float64(n) * math.Log2(blind[z])
					markov -= float64(n) * math.Log2(informed[z])
				}
			}
		}
	}
	return memoryless, markov
}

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
