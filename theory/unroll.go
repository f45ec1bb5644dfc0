package theory

import (
	"math"
	"slices"
)

const (
	// MaxRecords is the most records that a [Shape] may be able to tell apart.
	MaxRecords = 1 << 20
	// maxEdges bounds the edges of an unrolled world, and so its memory.
	maxEdges = 1 << 24
	// maxWindow bounds a window over a single symbol or action, which
	// MaxRecords cannot.
	maxWindow = 64
)

// A Shape says how much of the past a record holds.
type Shape struct {
	Observations, Actions int
}

// Check returns a [*SizeError] if the shape allows more than [MaxRecords]
// records over these alphabets.
func (s Shape) Check(symbols, actions int) error {
	if s.Observations < 0 || s.Actions < 0 {
		return invalid("a record of %d observations and %d actions, want at least 0 of each", s.Observations, s.Actions)
	}
	size := math.Pow(float64(symbols), float64(s.Observations)) * math.Pow(float64(actions), float64(s.Actions))
	if size > MaxRecords {
		return &SizeError{What: "possible records", Size: size, Limit: MaxRecords}
	}
	if longest := max(s.Observations, s.Actions); longest > maxWindow {
		return &SizeError{What: "past steps", Size: float64(longest), Limit: maxWindow}
	}
	return nil
}

// A History is what one record holds, newest first. Actions[0] is the action
// that Observations[0] answered.
type History struct {
	Observations, Actions []int
}

// Unroll returns the process that an agent with records of this shape meets
// in w, and what each of its records holds. Only records that can occur are
// kept, ordered by their observations and then their actions, oldest first.
// The process starts when the record has filled under uniformly random actions.
func (w *World) Unroll(shape Shape) (*Process, []History, error) {
	if err := shape.Check(w.Symbols, w.Actions); err != nil {
		return nil, nil, err
	}
	if err := w.Validate(); err != nil {
		return nil, nil, err
	}
	codes := recordCodes{shape, w.Symbols, w.Actions, power(w.Symbols, shape.Observations), power(w.Actions, shape.Actions)}
	nodes, start, err := w.fillRecord(codes)
	if err != nil {
		return nil, nil, err
	}
	p := &Process{Actions: w.Actions, Symbols: w.Symbols}
	all := make([]Edge, 0, 2*len(w.Edges))
	var ends []int
	for n := 0; n < len(nodes.list); n++ {
		from := nodes.list[n]
		for a := range w.Actions {
			for _, e := range w.Edges[from.state*w.Actions+a] {
				if e.P > 0 {
					e.Next = nodes.add(worldNode{e.Next, codes.push(from.code, a, e.Symbol)})
					all = append(all, e)
				}
			}
			ends = append(ends, len(all))
		}
		if len(all) > maxEdges {
			return nil, nil, tooManyEdges(len(all))
		}
	}
	p.Edges = make([][]Edge, len(ends))
	begin := 0
	for i, end := range ends {
		p.Edges[i], begin = all[begin:end:end], end
	}
	p.Start = append(start, make([]float64, len(nodes.list)-len(start))...)

	used := make([]int, len(nodes.list))
	for n, node := range nodes.list {
		used[n] = node.code
	}
	slices.Sort(used)
	used = slices.Compact(used)
	p.Record = make([]int, len(nodes.list))
	for n, node := range nodes.list {
		p.Record[n], _ = slices.BinarySearch(used, node.code)
	}
	return p, codes.decode(used), nil
}

func tooManyEdges(found int) error {
	return &SizeError{What: "or more transitions between pairs of state and record", Size: float64(found), Limit: maxEdges}
}

// fillRecord returns the distribution over nodes when the record first fills.
func (w *World) fillRecord(codes recordCodes) (*nodeSet, []float64, error) {
	nodes, before := newNodeSet(w.States), newNodeSet(w.States)
	var mass, massBefore []float64
	add := func(node worldNode, p float64) {
		if p == 0 {
			return
		}
		n := nodes.add(node)
		if n == len(mass) {
			mass = append(mass, 0)
		}
		mass[n] += p
	}
	for _, e := range w.Reset {
		add(worldNode{e.Next, codes.push(0, 0, e.Symbol)}, e.P)
	}
	for range max(codes.shape.Observations-1, codes.shape.Actions) {
		nodes, before, mass, massBefore = before, nodes, massBefore[:0], mass
		nodes.reset()
		edges := 0
		for n, from := range before.list {
			for a, row := range w.Edges[from.state*w.Actions:][:w.Actions] {
				for _, e := range row {
					add(worldNode{e.Next, codes.push(from.code, a, e.Symbol)}, massBefore[n]*e.P/float64(w.Actions))
				}
				edges += len(row)
			}
			if edges > maxEdges {
				return nil, nil, tooManyEdges(edges)
			}
		}
	}
	return nodes, mass, nil
}

// recordCodes packs a record into one integer, with the newest entry of each
// window as its lowest digit.
type recordCodes struct {
	shape                        Shape
	symbols, actions             int
	symbolWindows, actionWindows int
}

func (c recordCodes) push(code, action, symbol int) int {
	if c.actionWindows == 1 {
		return (code*c.symbols + symbol) % c.symbolWindows
	}
	seen, done := code/c.actionWindows, code%c.actionWindows
	return (seen*c.symbols+symbol)%c.symbolWindows*c.actionWindows + (done*c.actions+action)%c.actionWindows
}

func (c recordCodes) decode(codes []int) []History {
	digits := make([]int, len(codes)*(c.shape.Observations+c.shape.Actions))
	take := func(code, base, count int) []int {
		out := digits[:count:count]
		digits = digits[count:]
		for i := range out {
			out[i], code = code%base, code/base
		}
		return out
	}
	histories := make([]History, len(codes))
	for i, code := range codes {
		histories[i].Observations = take(code/c.actionWindows, c.symbols, c.shape.Observations)
		histories[i].Actions = take(code%c.actionWindows, c.actions, c.shape.Actions)
	}
	return histories
}

type worldNode struct{ state, code int }

// A nodeSet numbers nodes in order of arrival. A state often has only one
// record, so its first node is found without hashing.
type nodeSet struct {
	list  []worldNode
	first []int // By state: 1 + the number of its first node.
	rest  map[worldNode]int
}

func newNodeSet(states int) *nodeSet {
	return &nodeSet{first: make([]int, states), rest: map[worldNode]int{}}
}

func (s *nodeSet) reset() {
	s.list = s.list[:0]
	clear(s.first)
	clear(s.rest)
}

func (s *nodeSet) add(node worldNode) int {
	switch first := s.first[node.state] - 1; {
	case first < 0:
		s.first[node.state] = len(s.list) + 1
	case s.list[first].code == node.code:
		return first
	default:
		if n, ok := s.rest[node]; ok {
			return n
		}
		s.rest[node] = len(s.list)
	}
	s.list = append(s.list, node)
	return len(s.list) - 1
}

func power(base, exponent int) int {
	result := 1
	for range exponent {
		result *= base
	}
	return result
}
