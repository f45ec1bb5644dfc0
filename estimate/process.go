package estimate

import (
	"slices"

	"github.com/perturb/perturb/theory"
)

// Bounds on the process that hidden nodes may grow a record into. Once the gaps
// have to be shortened, more nodes would only slow the solver.
const (
	maxExactEdges     = 1 << 14
	maxShortenedEdges = 1 << 9
)

// Process returns the estimate as a closed loop for [theory.Solve]. Its records
// are those of m.Record, with the same numbers.
//
// Lags with gaps do not form a Markov chain, so the symbols in the gaps become
// hidden state. If they are too many, the gaps are shortened (see
// [Model.ExactLoop]): an action still comes back to the agent, but too soon.
func (m *Model) Process() *theory.Process {
	alphabet := m.Record.Alphabet
	nodes := m.nodes()
	p := &theory.Process{Actions: alphabet.Actions, Symbols: alphabet.Observations, Record: nodes.project(m.Record)}
	next := m.successor(nodes)
	edges := make([]theory.Edge, 0, len(p.Record)*nodes.width())
	for node, v := range p.Record {
		for a := range alphabet.Actions {
			for x, probability := range m.Predict(v, a) {
				edges = append(edges, theory.Edge{Symbol: x, Next: next(node, a, x), P: probability})
			}
			p.Edges = append(p.Edges, slices.Clip(edges[len(edges)-alphabet.Observations:]))
		}
	}
	p.Start = m.nodeFrequencies(p.Record)
	if len(p.Record) == m.Record.Size() {
		p.Record = nil
	}
	return p
}

// ExactLoop reports whether [Model.Process] keeps every delay at its true length.
func (m *Model) ExactLoop() bool { return m.nodes().gapless() }

func (r Record) gapless() bool {
	observations, actions := r.Span()
	return observations == len(r.ObservationLags) && actions == len(r.ActionLags)
}

// nodeFrequencies weighs each node by its visits, leaving out a machine's
// transient states, which tell of the recording's start and not of the process.
func (m *Model) nodeFrequencies(records []int) []float64 {
	frequencies := m.visits
	if frequencies == nil {
		byRecord := m.Counts.Frequencies()
		for _, v := range records {
			frequencies = append(frequencies, byRecord[v])
		}
	}
	frequencies = slices.Clone(frequencies)
	steady := frequencies
	if machine := m.Record.Machine; machine != nil {
		steady = frequencies[:machine.Recurrent]
		clear(frequencies[machine.Recurrent:])
	}
	normalise(steady)
	return frequencies
}

// successor returns the transition function on nodes.
func (m *Model) successor(nodes Record) func(node, a, x int) int {
	symbols, actions := nodes.Alphabet.Observations, nodes.Alphabet.Actions
	if machine := nodes.Machine; machine != nil {
		return func(s, a, x int) int {
			next := int(machine.Next[(s*actions+a)*symbols+x])
			if !m.transient(s) {
				// Smoothing must not make the transient states recur.
				return machine.likeliest(next)
			}
			return next
		}
	}
	seen := Record{Alphabet: nodes.Alphabet, ObservationLags: nodes.ObservationLags}.Size()
	done := nodes.Size() / seen
	return func(node, a, x int) int {
		return (node%seen*symbols+x)%seen + (node/seen*actions+a)%done*seen
	}
}

// nodes returns the record whose values are the nodes of the process. Even if it
// shortens the gaps, it holds what will enter the record within the future.
func (m *Model) nodes() Record {
	if filled := m.Record.filled(maxExactEdges, MaxLag); filled.gapless() {
		return filled
	}
	return m.Record.filled(maxExactEdges, m.Future-1).filled(maxShortenedEdges, MaxLag)
}

// filled returns the record with up to depth symbols of each gap filled, as far
// as they fit in so many edges, starting with those that are about to enter it.
func (r Record) filled(edges, depth int) Record {
	r.ObservationLags, r.ActionLags = slices.Clone(r.ObservationLags), slices.Clone(r.ActionLags)
	for grown := true; grown && depth > 0; depth-- {
		grown = false
		for _, kind := range []struct {
			lags  *[]int
			radix int
		}{{&r.ActionLags, r.Alphabet.Actions}, {&r.ObservationLags, r.Alphabet.Observations}} {
			for _, lag := range slices.Clone(*kind.lags) {
				at, found := slices.BinarySearch(*kind.lags, lag-1)
				if lag > 1 && !found && r.Size()*r.width()*kind.radix <= edges {
					*kind.lags, grown = slices.Insert(*kind.lags, at, lag-1), true
				}
			}
		}
	}
	return r
}

// project returns, for each value of r, the value of a record with some of its lags.
func (r Record) project(onto Record) []int {
	values := make([]int, 1, r.Size())
	if r.Machine != nil {
		for s := 1; s < r.Size(); s++ {
			values = append(values, s)
		}
		return values
	}
	scale := 1
	expand := func(lags, kept []int, radix int) {
		for _, lag := range lags {
			step := 0
			if slices.Contains(kept, lag) {
				step, scale = scale, scale*radix
			}
			lower := values
			for digit := 1; digit < radix; digit++ {
				for _, value := range lower {
					values = append(values, value+digit*step)
				}
			}
		}
	}
	expand(r.ObservationLags, onto.ObservationLags, r.Alphabet.Observations)
	expand(r.ActionLags, onto.ActionLags, r.Alphabet.Actions)
	return values
}
