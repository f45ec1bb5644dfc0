package theory

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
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

// fuse merges pairs of states, by the measure of the last evaluation.
func (w *walker) fuse(pl *plan, pairs int) *plan {
	return w.regroup(pl, w.unions(w.stateJoints(pl), pairs))
}

// unions groups the states, given as P(s,a,z), so as to join so many pairs whose
// union loses little information.
func (w *walker) unions(joint [][]float64, pairs int) (group []int) {
	type candidate struct {
		s, t int
		loss float64
	}
	candidates := make([]candidate, 0, len(joint)*min(len(joint)/2, maxPartners))
	// A state or union is followed by its P(s,a), so that one call takes every logarithm.
	cells := w.actions * w.futures
	p, log := make([]float64, kernel.Pad(cells+w.actions)), make([]float64, kernel.Pad(cells+w.actions))
	uncertainty := func() float64 { // P(s)·H[Z|s,A]
		for a := range w.actions {
			p[cells+a] = floats.Sum(w.cell(p, 0, a))
		}
		kernel.Log(log, p)
		floats.Scale(-1, log[:cells])
		return kernel.Dot(p, log)
	}
	own := make([]float64, len(joint))
	for s, state := range joint {
		copy(p, state)
		own[s] = uncertainty()
		for t := max(0, s-maxPartners); t < s; t++ {
			floats.AddTo(p[:cells], state, joint[t])
			candidates = append(candidates, candidate{s, t, (uncertainty() - own[s] - own[t] + 1e-9) * (0.3 + w.rng.Float64())})
		}
	}
	sets := newPartition(len(joint))
	for ; pairs > 0 && len(candidates) > 0; pairs-- {
		best := slices.MinFunc(candidates, func(x, y candidate) int { return cmp.Compare(x.loss, y.loss) })
		sets.join(best.s, best.t)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.s == best.s || c.s == best.t || c.t == best.s || c.t == best.t })
	}
	return sets.groups()
}

// maxPartners bounds the states that unions compares with each one.
const maxPartners = 256

// grow splits states. Past the cap it lets the new ones find their places, and
// then merges as many, which moves states to where they are needed most.
func (w *walker) grow(pl *plan) *plan {
	if w.maxStates == 1 || w.lossless() && len(pl.model) == w.maxStates {
		return pl
	}
	for range w.splits(len(pl.model)) {
		pl = w.split(pl)
	}
	if excess := len(pl.model) - w.maxStates; excess > 0 {
		return w.fuse(w.settle(pl, w.target, glance), excess)
	}
	return pl
}

// maxSpare is the most states by which a move exceeds the cap.
const maxSpare = 5

// splits draws how many of so many states to split at once.
func (w *walker) splits(states int) int {
	count := 1
	if !w.recursive {
		count += w.rng.IntN(min(maxSpare, (states+1)/2))
	}
	if room := w.maxStates - states; room > 0 {
		return min(count, room)
	}
	return count
}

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
