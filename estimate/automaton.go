package estimate

import (
	"math"
	"slices"
)

// automaton is a candidate machine. An edge is a state and an outcome, that is
// an action with its answer. It has no transient states: instead each piece of
// the sample starts wherever suits it best, and pays for the choice.
type automaton struct {
	next   []int32 // By edge.
	starts []int32 // By piece. Shared between candidates, so never changed in place.
	n      []int64 // By edge; set by settle.
	score  float64 // Set by settle.
}

// piece is a stretch of an episode.
type piece struct {
	first    Symbol
	outcomes []int32
}

// sample is the data that automata are tried on, and a meter of the work done.
type sample struct {
	alphabet Alphabet
	width    int
	pieces   []piece
	steps    int
	prior    statePrior
	work     int // In steps followed, or their equivalent.
	scratch  []uint32
}

func newSample(alphabet Alphabet, episodes []Episode) *sample {
	s := &sample{alphabet: alphabet, width: alphabet.Actions * alphabet.Observations}
	totals := make([]int64, s.width)
	for _, e := range episodes {
		if e.Steps() == 0 {
			continue
		}
		p := piece{first: e.Observations[0], outcomes: make([]int32, e.Steps())}
		for t := range p.outcomes {
			p.outcomes[t] = int32(e.outcome(t, alphabet))
			totals[p.outcomes[t]]++
		}
		s.pieces, s.steps = append(s.pieces, p), s.steps+e.Steps()
	}
	s.prior = newStatePrior(totals, alphabet.Observations)
	return s
}

func (s *sample) states(m *automaton) int { return len(m.next) / s.width }

// evidenceWork is about what one edge's evidence costs, in steps followed.
const evidenceWork = 200

// abreast is how many automata are run at once. Each step waits for the load
// before it, so four take hardly longer than one.
const abreast = 4

// run follows up to abreast automata over the first steps of the sample, and
// sets their counts.
func (s *sample) run(automata []*automaton, steps int) {
	var offsets [abreast]int
	next := s.scratch[:0]
	for i := range abreast {
		offsets[i] = len(next)
		for _, to := range automata[i%len(automata)].next {
			next = append(next, uint32(offsets[i]+int(to)*s.width))
		}
	}
	s.scratch = next
	n := make([]int64, len(next))
	s.work += len(automata) * (min(steps, s.steps) + 4*len(next))
	for p, piece := range s.pieces {
		if steps <= 0 {
			break
		}
		var at [abreast]uint32
		for i := range at {
			at[i] = uint32(offsets[i] + int(automata[i%len(automata)].starts[p])*s.width)
		}
		walk(next, n, at, piece.outcomes[:min(steps, len(piece.outcomes))])
		steps -= len(piece.outcomes)
	}
	for i, m := range automata {
		m.n = n[offsets[i]:][:len(m.next)]
	}
}

func walk(next []uint32, n []int64, at [abreast]uint32, outcomes []int32) {
	n = n[:len(next)]
	a, b, c, d := at[0], at[1], at[2], at[3]
	for _, outcome := range outcomes {
		o := uint32(outcome)
		a, b, c, d = a+o, b+o, c+o, d+o
		n[a]++
		n[b]++
		n[c]++
		n[d]++
		a, b, c, d = next[a], next[b], next[c], next[d]
	}
}

// settle chooses the starts of up to abreast automata, and scores them.
func (s *sample) settle(automata ...*automaton) {
	s.run(automata, s.steps)
	for range 3 {
		moved := false
		for _, m := range automata {
			starts := s.bestStarts(m)
			moved = moved || !slices.Equal(starts, m.starts)
			m.starts = starts
		}
		if !moved {
			break
		}
		s.run(automata, s.steps)
	}
	for _, m := range automata {
		m.score = s.prior.evidence(m.n) - wiringPrice(m.n, s.width) + s.startEvidence(m)
		s.work += evidenceWork * len(m.n)
	}
}

// wiringPrice returns the cost of naming the target of each edge in use, given
// that the order of the states means nothing.
func wiringPrice(n []int64, width int) float64 {
	var states, edges float64
	for state := range len(n) / width {
		used := 0.0
		for _, count := range row(n, state, width) {
			used += float64(min(count, 1))
		}
		states, edges = states+min(used, 1), edges+used
	}
	states = max(states, 1)
	return edges*math.Log(states) - logGamma(states+1) + statePrice*(states-1)
}

// startCounts counts the pieces by first observation and starting state.
func (s *sample) startCounts(m *automaton) []int64 {
	n := make([]int64, s.alphabet.Observations*s.states(m))
	for p, start := range m.starts {
		n[int(s.pieces[p].first)*s.states(m)+int(start)]++
	}
	return n
}

// startEvidence is that of the starts, given each piece's first observation.
func (s *sample) startEvidence(m *automaton) float64 {
	states, n := s.states(m), s.startCounts(m)
	evidence := -float64(len(m.starts)) * math.Log(float64(states))
	for x := range s.alphabet.Observations {
		evidence -= excess(1, sum(row(n, x, states)))
		for _, count := range row(n, x, states) {
			evidence += excess(1/float64(states), count)
		}
	}
	return evidence
}

// bestStarts returns the likeliest start of each piece under the present counts.
func (s *sample) bestStarts(m *automaton) []int32 {
	const horizon, hopeless = 256, 25
	type path struct {
		start, state int32
		likelihood   float64
	}
	states, popularity := s.states(m), s.startCounts(m)
	logP, logStart := logs(s.prior.predict(m.n)), make([]float64, len(popularity))
	for i, count := range popularity {
		// A start that no piece has yet must be able to catch on.
		logStart[i] = math.Log(float64(count) + 1 + float64(len(s.pieces))/float64(8*len(popularity)))
	}
	s.work += evidenceWork * len(m.n)
	starts := make([]int32, len(s.pieces))
	paths := make([]path, states)
	for p, piece := range s.pieces {
		paths = paths[:states]
		for i := range paths {
			paths[i] = path{int32(i), int32(i), logStart[int(piece.first)*states+i]}
		}
		for stretch := range slices.Chunk(piece.outcomes[:min(horizon, len(piece.outcomes))], 8) {
			leader := 0
			for i := range paths {
				for _, outcome := range stretch {
					edge := int(paths[i].state)*s.width + int(outcome)
					paths[i].state, paths[i].likelihood = m.next[edge], paths[i].likelihood+logP[edge]
				}
				if paths[i].likelihood > paths[leader].likelihood {
					leader = i
				}
			}
			s.work += 4 * len(stretch) * len(paths)
			best := paths[leader]
			starts[p] = best.start
			paths = slices.DeleteFunc(paths, func(q path) bool {
				return q.start != best.start && (q.state == best.state || q.likelihood < best.likelihood-hopeless)
			})
			if len(paths) == 1 {
				break
			}
		}
	}
	return starts
}

// compact returns a settled automaton without its unused states, and with the
// rest in order of falling frequency.
func (s *sample) compact(m *automaton) *automaton {
	visits := make([]int64, s.states(m))
	for state := range visits {
		visits[state] = sum(row(m.n, state, s.width))
	}
	order := byFrequency(visits)
	renamed := make([]int32, len(visits))
	for i, state := range order {
		renamed[state] = int32(i)
	}
	c := &automaton{next: gatherRows(m.next, order, s.width), n: gatherRows(m.n, order, s.width), score: m.score}
	for edge, to := range c.next {
		c.next[edge] = renamed[to]
	}
	for _, start := range m.starts {
		c.starts = append(c.starts, renamed[start])
	}
	return c
}
