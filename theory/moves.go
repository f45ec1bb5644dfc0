package theory

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// move returns a random disturbance of pl, large enough to leave its maximum.
func (w *walker) move(pl *plan) *plan {
	kind := w.rng.Float64()
	switch {
	case kind < 0.1:
		pl = pl.clone()
		g := w.heated()
		g.loosen(pl, 0.1)
		return w.cool(pl, g)
	case kind < 0.6 && !w.target.fixedPolicy:
		pl = w.changeActions(pl)
	case kind < 0.7 && len(pl.model) > 1:
		pl = w.fuse(pl)
	case kind < 0.8 && len(pl.model) > 1:
		pl = w.changeStates(pl)
	default:
		pl = w.splitWithin(pl)
	}
	w.target.loosen(pl, 1e-3)
	return pl
}

// loosen blurs whatever the goal leaves soft.
func (g goal) loosen(pl *plan, weight float64) {
	if g.lambda > 0 {
		blur(pl.model, weight/float64(len(pl.model)))
	}
	if g.mu > 0 && !g.fixedPolicy {
		blur(pl.policy, weight)
	}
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
	w.target.loosen(pl, 1e-3)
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

// fuse merges a state, more often a rare one, with one that predicts much the same.
func (w *walker) fuse(pl *plan) *plan {
	weights := make([]float64, len(pl.model))
	for s, p := range pl.stateP {
		weights[s] = 1 / math.Sqrt(p+1e-6)
	}
	lost := w.pick(weights)
	for s := range weights {
		gap, _ := w.gap(w.stateJoint(pl, s), w.stateJoint(pl, lost))
		weights[s] = 1 / (gap*gap + 1e-4)
	}
	weights[lost] = 0
	sets := newPartition(len(weights))
	sets.join(lost, w.pick(weights))
	return w.regroup(pl, sets.groups())
}

// splitWithin is split, after making room if every state is in use.
func (w *walker) splitWithin(pl *plan) *plan {
	switch {
	case w.maxStates == 1:
		return pl.clone()
	case len(pl.model) < w.maxStates:
		return w.split(pl)
	case w.rng.IntN(2) == 0:
		return w.split(w.fuse(pl))
	}
	return w.split(w.settle(w.fuse(pl), w.target, glance))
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
