package interactive

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/theory"
)

// A tally is what is kept of the episodes once the record is chosen.
type tally struct {
	Record estimate.Record `json:"record"`
	N      table[int64]    `json:"n"` // As in [estimate.Counts].
	// Starts counts the first record of each episode, and Ends those steps of N
	// with which the world terminated one. Each is empty until it has a count.
	Starts table[int64] `json:"starts,omitempty"`
	Ends   table[int64] `json:"ends,omitempty"`
}

func (t *tally) counts() *estimate.Counts { return &estimate.Counts{Record: t.Record, N: t.N} }

func (t *tally) fits(sizes estimate.Alphabet) bool {
	return t == nil || t.Record.Alphabet == sizes && t.Record.Validate() == nil && len(t.N) == t.Record.Size()*sizes.Actions*sizes.Observations &&
		(len(t.Starts) == 0 || len(t.Starts) == t.Record.Size()) && (len(t.Ends) == 0 || len(t.Ends) == len(t.N))
}

// addEnds counts how the histories begin and end.
func (t *tally) addEnds(h histories) {
	sizes, warmUp := t.Record.Alphabet, t.Record.WarmUp()
	var records []int32
	for i, e := range h.episodes {
		if e.Steps() <= warmUp {
			continue
		}
		if !h.terminated[i] {
			e.Observations = e.Observations[:warmUp+2]
		}
		records = t.Record.Follow(e, records)
		if len(t.Starts) == 0 {
			t.Starts = make([]int64, t.Record.Size())
		}
		t.Starts[records[warmUp]]++
		if last := e.Steps() - 1; h.terminated[i] {
			if len(t.Ends) == 0 {
				t.Ends = make([]int64, len(t.N))
			}
			t.Ends[(int(records[last])*sizes.Actions+actionAt(&e, last))*sizes.Observations+int(e.Observations[last+1])]++
		}
	}
}

// episodeLength returns the steps counted for each episode that was cut short
// rather than terminated.
func (t *tally) episodeLength() float64 {
	return float64(total(t.N)) / float64(max(total(t.Starts)-total(t.Ends), 1))
}

func total(counts []int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// endings returns, for each cell of N, the probability that such a step
// terminates its episode. Rare cells borrow from all with the same observation.
func (t *tally) endings() []float64 {
	symbols := t.Record.Alphabet.Observations
	ends, steps := make([]float64, symbols), make([]float64, symbols)
	for cell, n := range t.N {
		ends[cell%symbols] += float64(t.Ends[cell])
		steps[cell%symbols] += float64(n)
	}
	p := make([]float64, len(t.N))
	for cell, n := range t.N {
		p[cell] = (float64(t.Ends[cell]) + ends[cell%symbols]/max(steps[cell%symbols], 1)) / (float64(n) + 1)
	}
	return p
}

// restart makes the closed loop of an estimate start afresh wherever the world
// terminates an episode, and with the given probability at every other step.
func (t *tally) restart(p *theory.Process, always float64) {
	if len(t.Ends) == 0 && always == 0 {
		return
	}
	// The records visited stand for those started from if these are too few to go by.
	weights, endings := p.Start, make([]float64, len(t.N))
	if len(t.Ends) > 0 {
		weights, endings = t.startWeights(p), t.endings()
	} else if total(t.Starts) >= freshStarts {
		weights = t.startWeights(p)
		if m := t.Record.Machine; m != nil { // Its transient states must not recur.
			for i, belief := range m.Beliefs {
				floats.AddScaled(weights[:m.Recurrent], weights[m.Recurrent+i], belief)
			}
			clear(weights[m.Recurrent:])
		}
	}
	starts := likeliestStarts(weights, len(p.Edges)*p.Symbols)
	for list, edges := range p.Edges {
		ending := row(endings, recordAt(p, list/p.Actions)*p.Actions+list%p.Actions, p.Symbols)
		p.Edges[list] = nil
		for _, e := range edges {
			share := min(1-(1-ending[e.Symbol])*(1-always), 1)
			p.Edges[list] = append(p.Edges[list], theory.Edge{Symbol: e.Symbol, Next: e.Next, P: e.P * (1 - share)})
			for i := 0; i < len(starts) && share > 0; i++ {
				p.Edges[list] = append(p.Edges[list], theory.Edge{Symbol: e.Symbol, Next: starts[i].Next, P: e.P * share * starts[i].P})
			}
		}
	}
}

// startWeights shares the episodes that started at each record among its nodes,
// as often as those were visited. It needs at least one start.
func (t *tally) startWeights(p *theory.Process) []float64 {
	const trace = 1e-12 // For a node that occurred only at the start.
	weights, visits := slices.Clone(p.Start), make([]float64, len(t.Starts))
	floats.AddConst(trace, weights)
	for node, weight := range weights {
		visits[recordAt(p, node)] += weight
	}
	for node := range weights {
		weights[node] *= float64(t.Starts[recordAt(p, node)]) / visits[recordAt(p, node)]
	}
	return weights
}

// likeliestStarts keeps as many start nodes as a process of so many edges can
// afford, for each may multiply them.
func likeliestStarts(weights []float64, edges int) []theory.Edge {
	const affordable = 1 << 16
	var starts []theory.Edge
	for node, weight := range weights {
		if weight > 0 {
			starts = append(starts, theory.Edge{Next: node, P: weight})
		}
	}
	slices.SortStableFunc(starts, func(e, f theory.Edge) int { return cmp.Compare(f.P, e.P) })
	starts = starts[:min(len(starts), max(affordable/edges, 2))]
	sum := 0.0
	for _, e := range starts {
		sum += e.P
	}
	for i := range starts {
		starts[i].P /= sum
	}
	return starts
}

func recordAt(p *theory.Process, node int) int {
	if p.Record == nil {
		return node
	}
	return p.Record[node]
}

// anchor keeps the closed loop of a large record among the histories that have
// occurred, by sending it back to the commonest one instead of the others. A policy
// cannot then live on histories that only smoothing allows, and the chain has far
// fewer links to solve. It does nothing while new histories are still common, as
// judged by those seen once (Good and Turing).
func (t *tally) anchor(p *theory.Process) {
	const smallCells, commonNovelty = 1 << 11, 0.1
	if len(t.N) <= smallCells || t.Record.Machine != nil {
		return
	}
	shares, step := t.counts().Frequencies(), 1/float64(t.counts().Steps())
	novelty := 0.0
	for _, share := range shares {
		if share < 1.5*step {
			novelty += share
		}
	}
	if novelty > commonNovelty {
		return
	}
	home := floats.MaxIdx(p.Start)
	for list, edges := range p.Edges {
		for i := range edges {
			if shares[recordAt(p, list/p.Actions)] == 0 || shares[recordAt(p, edges[i].Next)] == 0 {
				edges[i].Next = home
			}
		}
	}
}
