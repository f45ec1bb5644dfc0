package estimate

import (
	"math"
	"slices"
)

// term is one symbol that a prediction may depend on. The action of lag 0 is
// the one being taken.
type term struct {
	action bool
	lag    int
}

func (t term) radix(alphabet Alphabet) int {
	if t.action {
		return alphabet.Actions
	}
	return alphabet.Observations
}

// warmUp returns the first step at which the term exists.
func (t term) warmUp() int {
	if t.action {
		return t.lag
	}
	return t.lag - 1
}

// column returns the term's value at each step from step from on.
func (t term) column(e Episode, from int) []Symbol {
	if t.action {
		return e.Actions[from-t.lag:]
	}
	return e.Observations[from+1-t.lag:]
}

// table counts the next observation for each combination of some terms. The
// terms are the digits of the row number, least significant first.
type table struct {
	alphabet Alphabet
	terms    []term
	n        []int64
}

// terms lists the digits of a row of counts, without those of a single value.
func (r Record) terms() []term {
	terms := []term{{action: true}}
	for _, lag := range r.ObservationLags {
		terms = append(terms, term{lag: lag})
	}
	for _, lag := range r.ActionLags {
		terms = append(terms, term{action: true, lag: lag})
	}
	return slices.DeleteFunc(terms, func(t term) bool { return t.radix(r.Alphabet) == 1 })
}

func (t table) rows() int { return len(t.n) / t.alphabet.Observations }

func (t table) row(i int) []int64 { return row(t.n, i, t.alphabet.Observations) }

// combinations returns the number of values that the terms can take together.
func combinations(alphabet Alphabet, terms []term) int {
	product := 1
	for _, t := range terms {
		product *= t.radix(alphabet)
	}
	return product
}

// without sums out terms[from:to], and returns the row that each row fell into.
func (t table) without(from, to int) (parent table, parentRow func(int) int) {
	below, dropped := combinations(t.alphabet, t.terms[:from]), combinations(t.alphabet, t.terms[from:to])
	parent = table{t.alphabet, slices.Concat(t.terms[:from], t.terms[to:]), make([]int64, len(t.n)/dropped)}
	run := below * t.alphabet.Observations
	source := t.n
	for target := parent.n; len(target) > 0; target = target[run:] {
		for range dropped {
			addTo(target, source[:run])
			source = source[run:]
		}
	}
	return parent, func(i int) int { return i%below + i/(below*dropped)*below }
}

// refinement returns the evidence that the rows of t differ from the rows of a
// parent that they sum to, and the concentration that describes how much. The
// parent gets its best fit for free, which errs on its side.
func (t table) refinement(parent table, parentRow func(int) int) (alpha, gain float64) {
	symbols := t.alphabet.Observations
	frequencies := make([]float64, len(parent.n))
	for i, count := range parent.n {
		frequencies[i] = float64(count)
	}
	for i := range parent.rows() {
		normalise(row(frequencies, i, symbols))
	}
	return spread(t.n, symbols, func(i int) []float64 { return row(frequencies, parentRow(i), symbols) })
}

// akaike is a quick stand-in for evidence, good enough to put tables in order.
func (t table) akaike() float64 {
	likelihood, parameters := maxLikelihood(t.n, t.alphabet.Observations)
	return likelihood - float64(parameters)
}

// fitted is one estimator's answer.
type fitted struct {
	estimator Estimator
	evidence  float64
	p         []float64 // Shaped like the counts.
	alpha     float64   // What each row borrowed, in steps.
	idle      []term    // Terms on which p does not depend.
}

// backOff shrinks each row towards the estimate without its least useful term,
// and so on down to the overall frequencies. Each level sets its own strength.
func (t table) backOff() fitted {
	symbols := t.alphabet.Observations
	if len(t.terms) == 0 {
		prior := newStatePrior(t.n, symbols)
		return fitted{estimator: BackOff, evidence: prior.evidence(t.n), p: prior.predict(t.n), alpha: 1}
	}
	weakest := t.weakest()
	parent, parentRow := t.without(weakest, weakest+1)
	alpha, gain := t.refinement(parent, parentRow)
	shorter := parent.backOff()
	f := fitted{estimator: BackOff, evidence: shorter.evidence + gain, p: make([]float64, len(t.n)), alpha: alpha}
	if gain < chanceGain {
		f.evidence, f.alpha, f.idle = shorter.evidence, math.Inf(1), append(shorter.idle, t.terms[weakest])
	}
	for i := range t.rows() {
		shrink(row(f.p, i, symbols), t.row(i), row(shorter.p, parentRow(i), symbols), f.alpha)
	}
	return f
}

// weakest returns the index of the term that is missed least. In a table too
// large to try them all, that is taken to be the oldest.
func (t table) weakest() int {
	const maxCells = 1 << 16
	best, highest := 0, math.Inf(-1)
	for i, candidate := range t.terms {
		score := float64(candidate.warmUp())
		if len(t.n) <= maxCells {
			parent, _ := t.without(i, i+1)
			score = parent.akaike()
			if candidate.lag == 0 {
				score += actionPrice
			}
		}
		if score >= highest {
			best, highest = i, score
		}
	}
	return best
}

// smooth returns the better of the back-off and the additive estimate.
func (t table) smooth() fitted {
	best := t.backOff()
	if additive := t.additive(); additive.evidence > best.evidence {
		return additive
	}
	return best
}
