package theory

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// move returns a random disturbance of pl, large enough to leave its maximum.
func (w *walker) move(pl *plan) *plan {
	kind := w.rng.Float64()
	switch {
	case kind < 0.1:
		g := w.heated()
		return w.cool(g.loosened(pl, 0.1), g)
	case kind < 0.6 && !w.target.fixedPolicy:
		pl = w.changeActions(pl)
	case kind < 0.7 && len(pl.model) > 1:
		pl = w.fuse(pl, 1)
	case kind < 0.8 && len(pl.model) > 1:
		pl = w.changeStates(pl)
	default:
		pl = w.grow(pl)
	}
	return w.target.loosened(pl, w.blur())
}

// blur returns the weight that lets a climb leave the disturbed plan quickly,
// or at times none, as the blur may be all that is wrong with a plan.
func (w *walker) blur() float64 { return []float64{0, 1e-3, 1e-3, 1e-3}[w.rng.IntN(4)] }

// loosened returns pl, blurred wherever the goal leaves it soft.
func (g goal) loosened(pl *plan, weight float64) *plan {
	out := *pl
	if g.lambda > 0 {
		out.model = blurred(pl.model, weight/float64(len(pl.model)))
	}
	if g.mu > 0 && !g.fixedPolicy {
		out.policy = blurred(pl.policy, weight)
	}
	return &out
}

// someRows draws a few rows, with a mild preference for likely ones.
func (w *walker) someRows(pl *plan) []int {
	weights := make([]float64, len(pl.rowP))
	for row, p := range pl.rowP {
		weights[row] = math.Sqrt(p) + 0.1/math.Sqrt(float64(len(weights)))
	}
	rows := []int{w.pick(weights)}
	for w.rng.IntN(2) == 0 {
		rows = append(rows, w.pick(weights))
	}
	return rows
}

// changeActions changes the action of a few rows, or puts one action in the
// place of another, in one state or in all. It lets the model catch up, or the
// next step would only undo the change.
func (w *walker) changeActions(pl *plan) *plan {
	pl = pl.clone()
	other := func(a int) int { return (a + 1 + w.rng.IntN(w.actions-1)) % w.actions }
	rows := w.someRows(pl)
	if kind := w.rng.IntN(6); kind < 2 {
		state, old := likeliest(pl.model, rows[0]), likeliest(pl.policy, rows[0])
		instead := other(old)
		for row := range pl.rowP {
			if kind == 0 || likeliest(pl.model, row) == state {
				pl.policy[instead][row] += pl.policy[old][row]
				pl.policy[old][row] = 0
			}
		}
	} else {
		for _, row := range rows {
			setRow(pl.policy, row, other(likeliest(pl.policy, row)))
		}
	}
	held := w.target
	held.fixedPolicy, held.stateSwaysPolicy = true, w.recursive
	if w.lossless() {
		pl.model = w.identity()
		return pl
	}
	if pl = w.settle(pl, held, glance); len(pl.model) < w.maxStates && w.rng.IntN(2) == 0 {
		pl = w.settle(w.split(pl), held, glance)
	}
	return pl
}

// changeStates sends a few rows to random states.
func (w *walker) changeStates(pl *plan) *plan {
	pl = pl.clone()
	for _, row := range w.someRows(pl) {
		setRow(pl.model, row, w.rng.IntN(len(pl.model)))
	}
	return pl
}

// fuse merges two states whose union loses little information, by the measure
// of the last evaluation.
func (w *walker) fuse(pl *plan, pairs int) *plan {
	type candidate struct {
		s, t int
		loss float64
	}
	var candidates []candidate
	own, union := make([]float64, len(pl.model)), make([]float64, w.actions*w.futures)
	for s := range own {
		own[s] = w.uncertainty(w.stateJoint(pl, s))
		for t := max(0, s-maxPartners); t < s; t++ {
			loss := w.uncertainty(floats.AddTo(union, w.stateJoint(pl, s), w.stateJoint(pl, t))) - own[s] - own[t]
			candidates = append(candidates, candidate{s, t, (loss + 1e-9) * math.Exp(0.5*w.rng.NormFloat64())})
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Compare(x.loss, y.loss) })
	sets, used := newPartition(len(own)), make([]bool, len(own))
	for _, c := range candidates {
		if pairs > 0 && !used[c.s] && !used[c.t] {
			sets.join(c.s, c.t)
			used[c.s], used[c.t], pairs = true, true, pairs-1
		}
	}
	return w.regroup(pl, sets.groups())
}

// maxPartners bounds the states that fuse compares with each one.
const maxPartners = 256

// uncertainty returns P(s)·H[Z|s,A] for a state given as P(s,a,z).
func (pr *problem) uncertainty(joint []float64) (sum float64) {
	for a := range pr.actions {
		cell := pr.cell(joint, 0, a)
		sum += stat.Entropy(cell) - stat.Entropy([]float64{floats.Sum(cell)})
	}
	return sum
}

// grow splits states. Past the cap it lets the new ones find their places, and
// then merges as many, which moves states to where they are needed most.
func (w *walker) grow(pl *plan) *plan {
	if w.maxStates == 1 || w.lossless() && len(pl.model) == w.maxStates {
		return pl
	}
	count := 1
	if !w.recursive {
		count += w.rng.IntN(min(maxSpare, (len(pl.model)+1)/2))
	}
	if room := w.maxStates - len(pl.model); room > 0 {
		count = min(count, room)
	}
	for range count {
		pl = w.split(pl)
	}
	if excess := len(pl.model) - w.maxStates; excess > 0 {
		return w.fuse(w.settle(pl, w.target, glance), excess)
	}
	return pl
}

// maxSpare is the most states by which grow exceeds the cap.
const maxSpare = 5

// split adds a state, and gives it the rows on one side of a state whose rows
// predict differently or, for a recursive plan, are reached differently.
func (w *walker) split(pl *plan) *plan {
	deviation, s := w.deviations(pl)
	threshold := 0.0
	if w.rng.IntN(3) == 0 {
		threshold = deviation[w.pick(floats.MulTo(make([]float64, len(deviation)), pl.model[s], pl.rowP))]
	}
	if w.recursive && w.rng.IntN(3) == 0 {
		for row := range deviation {
			deviation[row] = threshold + w.rng.NormFloat64()
		}
	}
	out := w.withTwin(pl, s)
	old, twin := out.model[s], out.model[len(pl.model)]
	for row := range old {
		source := row
		if row >= len(deviation) { // The twin's layer, a copy of that of s.
			source += s*w.records - len(deviation)
		}
		if deviation[source] > threshold {
			old[row], twin[row] = 0, old[row]
		}
	}
	return out
}

// deviations draws a state, in proportion to the variance within it of a random
// score. It returns how far each row's score lies from that state's mean.
func (w *walker) deviations(pl *plan) (deviation []float64, state int) {
	scores, rows := w.rowScores(pl), len(pl.rowP)
	means, variance := newTable(len(pl.model), w.actions), make([]float64, len(pl.model))
	mass, first, second := make([]float64, rows), make([]float64, rows), make([]float64, rows)
	for a, score := range scores {
		floats.MulTo(mass, pl.rowP, pl.policy[a])
		floats.MulTo(first, mass, score)
		floats.MulTo(second, first, score)
		for s, column := range pl.model {
			total := floats.Dot(column, mass) + unseen
			means[s][a] = floats.Dot(column, first) / total
			variance[s] += max(0, floats.Dot(column, second)-total*means[s][a]*means[s][a]) + 1e-9*total
		}
	}
	state, deviation = w.pick(variance), make([]float64, rows)
	for a, score := range scores {
		for row, p := range pl.policy[a] {
			deviation[row] += p * (score[row] - means[state][a])
		}
	}
	return deviation, state
}
