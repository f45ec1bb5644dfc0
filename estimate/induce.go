package estimate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// Bounds on the search for a machine. Work is counted rather than timed, so
// that the result does not depend on the computer.
const (
	maxMachineStates = 64
	maxMachineWidth  = 64 // Outcomes beyond which a machine is sought only on request.
	maxMachineEdges  = 1 << 13
	exploreSteps     = 1 << 13
	maxMoves         = 4096
)

// machineWork returns the work that a search is allowed: a few tenths of a
// second, or less where the data cannot support a large machine anyway.
func machineWork(episodes []Episode) int {
	return 40_000 * min(max(totalSteps(episodes, 0), 1000), 8000)
}

// machineSearch is a local search among automata.
type machineSearch struct {
	*sample
	ctx       context.Context
	maxStates int
	limit     int // The search stops when the sample's work reaches this.
}

// induce returns the best automaton found with so much work, and the sample on
// which it is settled. It explores on little data, where trials are cheap, and
// refines the winner on more.
func induce(ctx context.Context, alphabet Alphabet, episodes []Episode, maxStates, work int) (*automaton, *sample) {
	s := &machineSearch{ctx: ctx, maxStates: maxStates}
	var best *automaton
	for _, steps := range []int{exploreSteps, 1 << 16, 1 << 18} {
		s.sample = newSample(alphabet, thin(episodes, steps, min(steps/4, 1<<14)))
		all := s.steps == totalSteps(episodes, 0)
		s.limit = work * 2 / 3
		if all || steps == 1<<18 {
			s.limit = work
		}
		if best == nil {
			best = s.explore()
		} else {
			best = s.improve(s.adopt(best))
		}
		if work -= s.work; all {
			break
		}
	}
	return best, s.sample
}

func (s *machineSearch) exhausted() bool { return s.work >= s.limit || s.ctx.Err() != nil }

// adopt settles an automaton from another sample on this one.
func (s *machineSearch) adopt(m *automaton) *automaton {
	m.starts = make([]int32, len(s.pieces))
	m.starts = s.bestStarts(m)
	s.settle(m)
	return s.compact(m)
}

// explore improves several starting points and returns the best. Clocks come
// first: they are out of reach of small moves, and may pay only once something
// is remembered beside them. Random wirings then get past local maxima.
func (s *machineSearch) explore() *automaton {
	const shortPeriod, restarts = 6, 12
	limit := s.limit
	var best *automaton
	try := func(seed *automaton) {
		if s.limit = s.work + (limit-s.work)/2; best != nil && s.exhausted() {
			return
		}
		s.settle(seed)
		if m := s.improve(s.compact(seed)); best == nil || better(m, best) {
			best = m
		}
	}
	periods := []int{s.bestPeriod(len(s.pieces[0].outcomes)), s.bestPeriod(s.steps)}
	for period := range min(shortPeriod, s.maxStates) {
		periods = append(periods, period+1)
	}
	for i, period := range periods {
		if slices.Index(periods, period) == i {
			try(s.cycle(period))
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range restarts {
		seed := s.cycle(min(s.states(best)+1+i%3, s.maxStates))
		for edge := range seed.next {
			seed.next[edge] = random.Int32N(int32(s.states(seed)))
		}
		if s.limit = s.work + (limit-s.work)/2; s.states(best) == 1 || s.limit-s.work < s.steps*len(seed.next)*16 {
			break
		}
		s.settle(seed)
		try(s.tidy(seed))
	}
	return best
}

// bestPeriod returns the period of the clock that best explains the first steps.
func (s *machineSearch) bestPeriod(steps int) int {
	best, highest := 1, math.Inf(-1)
	for period := 1; period <= min(s.maxStates, max(steps/2, 1)); period++ {
		clock := s.cycle(period)
		s.run([]*automaton{clock}, steps)
		if score := s.prior.evidence(clock.n) - statePrice*float64(period); score > highest {
			best, highest = period, score
		}
	}
	return best
}

func byScore(a, b *automaton) int { return cmp.Compare(a.score, b.score) }

// better allows for rounding, so that equal automata do not replace each other.
func better(a, b *automaton) bool { return a.score > b.score+1e-3 }

// improve alternates between adding states and tidying up.
func (s *machineSearch) improve(m *automaton) *automaton {
	for !s.exhausted() {
		grown := s.grow(m)
		if grown == nil {
			if grown = s.tidy(m); !better(grown, m) {
				break
			}
		}
		m = s.tidy(grown)
	}
	return m
}

// grow returns a better automaton with more states, or nil. A new state often
// pays only after it has been rewired, so that comes before the verdict.
func (s *machineSearch) grow(m *automaton) *automaton {
	const longestPath, mostCopies = 3, 3
	for length, paths := 1, len(m.n); length <= min(longestPath, s.maxStates-s.states(m)); length++ {
		for _, entry := range s.race(m, s.splits(m, length)) {
			if s.exhausted() {
				return nil
			}
			grown := entry.result
			for state := s.states(grown) - 1; state >= s.states(m); state-- {
				grown = s.rewire(grown, state)
			}
			if grown = s.compact(grown); better(grown, m) {
				return grown
			}
		}
		if paths *= s.width; paths > maxMoves/4 {
			break
		}
	}
	for copies := 2; copies <= min(mostCopies, s.maxStates/s.states(m)) && !s.exhausted(); copies++ {
		if grown := s.compact(s.race(m, s.covers(m, copies))[0].result); better(grown, m) {
			return grown
		}
	}
	return nil
}

// tidy redirects edges and merges states for as long as that helps.
func (s *machineSearch) tidy(m *automaton) *automaton {
	const grace = 40_000_000
	for {
		m = s.compact(s.rewire(m, -1))
		// Merging goes on for a while past the limit: a spare state is false structure.
		ranked := s.race(m, s.merges(m))
		if len(ranked) == 0 || !better(ranked[0].result, m) {
			return m
		}
		if m = s.compact(ranked[0].result); s.work > s.limit+grace || s.ctx.Err() != nil {
			return m
		}
	}
}

// rewire redirects edges, around one state or everywhere, while that helps.
func (s *machineSearch) rewire(m *automaton, focus int) *automaton {
	for !s.exhausted() {
		ranked := s.race(m, s.redirects(m, focus))
		if len(ranked) == 0 || !better(ranked[0].result, m) {
			break
		}
		before := m
		m = ranked[0].result
		for _, entry := range ranked[1:] {
			if better(entry.result, before) {
				both := entry.move(m)
				if s.settle(both); better(both, m) {
					m = both
				}
			}
		}
	}
	return m
}

// entry is a move in a race.
type entry struct {
	move       move
	result     *automaton
	likelihood float64
}

// race tries all moves on a few steps, the best quarter of them on four times
// as many, and so on. It returns the finalists settled, best first.
func (s *machineSearch) race(m *automaton, moves []move) []entry {
	entries := make([]entry, 0, min(len(moves), maxMoves))
	for i := range cap(entries) {
		entries = append(entries, entry{move: moves[i*len(moves)/cap(entries)]})
	}
	if len(entries) == 0 {
		return nil
	}
	apply := func(group []entry) []*automaton {
		automata := make([]*automaton, len(group))
		for i, e := range group {
			automata[i] = e.move(m)
		}
		return automata
	}
	for steps := max(512, 32*len(m.n)); len(entries) > abreast; steps *= 4 {
		for group := range slices.Chunk(entries, abreast) {
			automata := apply(group)
			s.run(automata, steps)
			for i, candidate := range automata {
				group[i].likelihood, _ = maxLikelihood(candidate.n, s.alphabet.Observations)
			}
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.likelihood, a.likelihood) })
		entries = entries[:max(len(entries)/4, abreast)]
		if steps >= s.steps || s.ctx.Err() != nil {
			entries = entries[:abreast]
		}
	}
	finalists := apply(entries)
	s.settle(finalists...)
	for i := range entries {
		entries[i].result = finalists[i]
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return byScore(b.result, a.result) })
	return entries
}
