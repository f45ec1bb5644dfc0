package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// synchroniser makes an automaton total and able to find its place. An observer
// who does not know the state holds a belief, which Bayes' rule updates at each
// step until it is certain. The beliefs met on the way are the transient states.
type synchroniser struct {
	*sample
	automaton *automaton
	// beliefs has the certain ones first. Their logarithms, floored, measure how
	// far apart they are.
	beliefs, logBeliefs [][]float64
	mass                []float64 // How often an observer passes through each.
	room                int       // How many beliefs there may be.
	near                float64   // The largest change of a log-probability that is ignored.
	rounded             bool      // Whether any such change has been ignored.
}

// doubt is the probability of being wrong at which a belief counts as certain.
const doubt = 0.002

// plans are the ways of keeping beliefs, simplest first. Beliefs that are cut
// short may trap the observer, so more is not always better.
var plans = []struct {
	transients int
	near       float64
}{{0, 0}, {8, 0.3}, {32, 0.3}, {64, 1}, {256, 0.3}, {256, 1}, {256, 0.08}}

// synchronise returns the machine of the first plan that finds its place in the
// episodes about as well as any.
func (s *sample) synchronise(m *automaton, episodes []Episode) Record {
	const tolerance = 0.002 // Nats a step.
	pieces := coldStarts(episodes)
	var records []Record
	var likelihoods []float64
	for _, plan := range plans {
		room := s.states(m) + plan.transients
		if plan.transients > 0 && room*s.width > maxMachineEdges {
			break
		}
		sync := synchroniser{sample: s, automaton: m, room: room, near: plan.near}
		r := Record{Alphabet: s.alphabet, Machine: sync.machine()}
		records = append(records, r)
		// The predictions come from this machine's own counts, as they will in the
		// end, so that one which never becomes certain pays for it.
		recurrent := count(r, thin(episodes, 1<<16, 1<<14), 0).N[:len(m.n)]
		likelihoods = append(likelihoods, logLikelihood(count(r, pieces, 0).N, r.Machine.withBeliefs(s.prior.predict(recurrent))))
		if r.Size() < room && !sync.rounded {
			break // Every belief is exact.
		}
	}
	enough := slices.Max(likelihoods) - tolerance*float64(totalSteps(pieces, 0))
	r := records[slices.IndexFunc(likelihoods, func(l float64) bool { return l >= enough })]
	if certain(m.n, s.width) {
		if warmUp := lastTransient(r, pieces) + 1; warmUp <= MaxLag && 2*totalSteps(episodes, warmUp) >= totalSteps(episodes, 0) {
			r.Machine.WarmUp = warmUp
		}
	}
	return r
}

// coldStarts returns short pieces that begin at many different steps.
func coldStarts(episodes []Episode) []Episode {
	const wanted, length = 256, 251 // A prime, so as not to keep step with a cycle.
	whole := chop(thin(episodes, wanted*length, 4*length), length)
	pieces := slices.Clone(whole)
	for shift := 1; shift < maxMachineStates && len(pieces) < wanted; shift++ {
		for _, e := range whole {
			if shift < e.Steps() {
				pieces = append(pieces, e.slice(shift, e.Steps()))
			}
		}
	}
	return pieces
}

// lastTransient returns the latest step at which any episode finds the machine
// in a transient state, or -1.
func lastTransient(r Record, episodes []Episode) int {
	latest := -1
	for _, e := range episodes {
		for t, state := range r.Follow(e, nil) {
			if int(state) >= r.Machine.Recurrent {
				latest = max(latest, t)
			}
		}
	}
	return latest
}

// certain reports whether no row of counts has more than one outcome.
func certain(n []int64, width int) bool {
	_, parameters := maxLikelihood(n, width)
	return parameters == 0
}

// machine explores the beliefs, the most visited first.
func (s *synchroniser) machine() *Machine {
	recurrent, symbols := s.states(s.automaton), s.alphabet.Observations
	for state := range recurrent {
		certain := make([]float64, recurrent)
		certain[state] = 1
		s.add(certain)
	}
	m := &Machine{Recurrent: recurrent, Start: make([]int32, symbols), Next: make([]int32, s.room*s.width)}
	// All that a reset or a surprise tells is where that observation usually leads.
	arrivals := make([]float64, symbols*recurrent)
	for edge, count := range s.automaton.n {
		arrivals[edge%symbols*recurrent+int(s.automaton.next[edge])] += float64(count)
	}
	for x := range symbols {
		belief := row(arrivals, x, recurrent)
		m.Start[x] = s.find(belief, sum(belief)/float64(s.steps))
	}
	for edge, count := range s.automaton.n {
		if m.Next[edge] = s.automaton.next[edge]; count == 0 {
			m.Next[edge] = m.Start[edge%symbols]
		}
	}
	for done := make([]bool, s.room); ; {
		state := -1
		for i := recurrent; i < len(s.beliefs); i++ {
			if !done[i] && (state < 0 || s.mass[i] > s.mass[state]) {
				state = i
			}
		}
		if state < 0 {
			break
		}
		done[state] = true
		for outcome := range s.width {
			next := m.Start[outcome%symbols]
			if belief := s.update(s.beliefs[state], outcome); sum(belief) > 0 {
				next = s.find(belief, s.mass[state]*sum(belief)/float64(s.alphabet.Actions))
			}
			m.Next[state*s.width+outcome] = next
		}
	}
	m.States, m.Beliefs = len(s.beliefs), s.beliefs[recurrent:]
	m.Next = m.Next[:m.States*s.width]
	return m
}

// update returns the belief after an outcome, scaled by the answer's probability.
func (s *synchroniser) update(belief []float64, outcome int) []float64 {
	symbols := s.alphabet.Observations
	after := make([]float64, len(belief))
	for state, p := range belief {
		edge := state*s.width + outcome
		if count := s.automaton.n[edge]; count > 0 {
			after[s.automaton.next[edge]] += p * float64(count) / float64(sum(row(s.automaton.n, edge/symbols, symbols)))
		}
	}
	return after
}

// find returns the state that stands for a belief: one that is near it, or a
// new one, or, when there is no more room, the one it diverges from least.
func (s *synchroniser) find(belief []float64, mass float64) int32 {
	if mass == 0 {
		return 0
	}
	normalise(belief)
	logBelief := flooredLogs(belief)
	found, least, likeliest := -1, s.near, floats.MaxIdx(belief)
	if belief[likeliest] > 1-doubt {
		return int32(likeliest)
	}
	for i, other := range s.logBeliefs {
		if math.Abs(other[likeliest]-logBelief[likeliest]) > least {
			continue
		}
		if distance := floats.Distance(logBelief, other, math.Inf(1)); distance <= least {
			found, least = i, distance
		}
	}
	s.rounded = s.rounded || found >= 0 && least > 1e-9
	if found < 0 && len(s.beliefs) < s.room {
		found = s.add(belief)
	} else if found < 0 {
		found = bestPredictor(s.logBeliefs, belief)
	}
	s.mass[found] += mass
	return int32(found)
}

func (s *synchroniser) add(belief []float64) int {
	s.beliefs, s.logBeliefs, s.mass = append(s.beliefs, belief), append(s.logBeliefs, flooredLogs(belief)), append(s.mass, 0)
	return len(s.beliefs) - 1
}

func flooredLogs(belief []float64) []float64 {
	floored := slices.Clone(belief)
	floats.AddConst(doubt/2, floored)
	return logs(floored)
}

// withBeliefs extends the predictions of the recurrent states to all states.
func (m *Machine) withBeliefs(recurrent []float64) []float64 {
	width := len(recurrent) / m.Recurrent
	table := make([]float64, m.States*width)
	copy(table, recurrent)
	for i, belief := range m.Beliefs {
		for state, p := range belief {
			floats.AddScaled(row(table, m.Recurrent+i, width), p, row(recurrent, state, width))
		}
	}
	return table
}
