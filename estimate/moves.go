package estimate

import "slices"

// A move makes a new automaton out of an old one, which it leaves as it is.
type move func(m *automaton) *automaton

// redirects lists the ways to send one edge in use elsewhere. If focus is a
// state, it lists only those that leave it or lead to it.
func (s *sample) redirects(m *automaton, focus int) []move {
	var moves []move
	for edge, count := range m.n {
		for to := range s.states(m) {
			if count == 0 || to == int(m.next[edge]) || focus >= 0 && to != focus && edge/s.width != focus {
				continue
			}
			moves = append(moves, func(m *automaton) *automaton {
				next := slices.Clone(m.next)
				next[edge] = int32(to)
				return &automaton{next: next, starts: m.starts}
			})
		}
	}
	return moves
}

// merges lists the ways to let one state stand in for another.
func (s *sample) merges(m *automaton) []move {
	var moves []move
	for from := range int32(s.states(m)) {
		for to := range int32(s.states(m)) {
			if from != to {
				moves = append(moves, func(m *automaton) *automaton {
					return &automaton{next: replaced(m.next, from, to), starts: replaced(m.starts, from, to)}
				})
			}
		}
	}
	return moves
}

func replaced(states []int32, from, to int32) []int32 {
	states = slices.Clone(states)
	for i, state := range states {
		if state == from {
			states[i] = to
		}
	}
	return states
}

// splits lists the ways to remember one path of so many edges, by giving it its
// own copy of each state on the way. Paths of several edges find memory that
// shows only later, as in a parity.
func (s *sample) splits(m *automaton, length int) []move {
	var moves []move
	var grow func(first, state int, outcomes []int)
	grow = func(first, state int, outcomes []int) {
		if len(outcomes) == length {
			moves = append(moves, func(m *automaton) *automaton { return s.split(m, first, outcomes) })
			return
		}
		for outcome := range s.width {
			if edge := state*s.width + outcome; m.n[edge] > 0 {
				grow(first, int(m.next[edge]), append(slices.Clip(outcomes), outcome))
			}
		}
	}
	for state := range s.states(m) {
		grow(state, state, nil)
	}
	return moves
}

func (s *sample) split(m *automaton, state int, outcomes []int) *automaton {
	next := slices.Clone(m.next)
	original := state
	for _, outcome := range outcomes {
		original = int(m.next[original*s.width+outcome])
		twin := len(next) / s.width
		next = append(next, row(m.next, original, s.width)...)
		next[state*s.width+outcome], state = int32(twin), twin
	}
	return &automaton{next: next, starts: m.starts}
}

// covers lists the ways to count the uses of one edge modulo some number, in as
// many copies of the automaton. That makes a loop twice or three times as long.
func (s *sample) covers(m *automaton, copies int) []move {
	var moves []move
	for counted, count := range m.n {
		if count == 0 {
			continue
		}
		moves = append(moves, func(m *automaton) *automaton {
			states, next := s.states(m), slices.Repeat(m.next, copies)
			for edge := range next {
				layer := edge / len(m.next)
				if edge%len(m.next) == counted {
					layer = (layer + 1) % copies
				}
				next[edge] += int32(layer * states)
			}
			return &automaton{next: next, starts: m.starts}
		})
	}
	return moves
}

// cycle returns the automaton that counts steps modulo a period.
func (s *sample) cycle(period int) *automaton {
	m := &automaton{starts: make([]int32, len(s.pieces))}
	for edge := range period * s.width {
		m.next = append(m.next, int32((edge/s.width+1)%period))
	}
	return m
}
