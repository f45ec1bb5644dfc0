package theory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Annealing runs between these prices. Below the first, soft rows are as good
// as hard; above the second, they no longer depend on the record.
const coldest, hottest = 1e-3, 1e4

// sprout returns the numbered start, climbed roughly at the target. The first
// is the most dependable, as a large problem has time for no other.
func (w *walker) sprout(number int) *plan {
	pl, g, states := w.root.clone(), w.target, w.maxStates
	if number == 0 {
		g.lambda, g.mu = min(max(g.lambda, coldest*w.unit), 0.01*w.unit), 0.05*w.unit
	} else {
		g = w.heated()
		states = max(1+w.rng.IntN(w.maxStates), 1+w.rng.IntN(w.maxStates))
		if !g.fixedPolicy {
			pl.policy = w.drawPolicy()
		}
		if w.target.mu == 0 && number%2 == 1 { // The best may be like no soft policy.
			g.mu = 0
		}
	}
	// Holding the policy while the model grows keeps the starts unlike.
	growing := g
	growing.fixedPolicy = g.fixedPolicy || number%4 != 0
	switch {
	case w.lossless():
		pl.model = w.identity()
		g.fixedModel = true
	case w.recursive && number%3 != 2:
		pl = w.settle(w.imitate(pl, states), growing, glance)
	default:
		pl = w.settle(pl, growing, glance)
		for len(pl.model) < states && w.ctx.Err() == nil {
			for range min(states-len(pl.model), 1+len(pl.model)/3) {
				pl = w.split(pl)
			}
			pl = w.settle(pl, growing, glance)
		}
	}
	return w.cool(pl, g)
}

// heated returns the target with random prices, at which rows are soft.
func (w *walker) heated() goal {
	g := w.target
	draw := func() float64 { return 0.003 * w.unit * math.Pow(100, w.rng.Float64()) }
	g.lambda, g.mu = min(draw(), max(3*g.lambda, 0.03*w.unit)), draw()
	return g
}

// cool climbs at the prices of g, and then at prices ever closer to the target.
func (w *walker) cool(pl *plan, g goal) *plan {
	toward := func(price, target float64) float64 {
		if price == target {
			return price
		}
		return min(max(min(max(target, coldest*w.unit), hottest), price/5), price*5)
	}
	for {
		next := g
		next.lambda, next.mu = toward(g.lambda, w.target.lambda), toward(g.mu, w.target.mu)
		if (next.lambda == g.lambda || g.fixedModel) && (next.mu == g.mu || g.fixedPolicy) {
			return w.settle(pl, w.target, rough)
		}
		pl, g = w.settle(pl, g, precision{gain: 1e-5, quiet: 2, steps: 20}), next
	}
}

// drawPolicy returns a random policy of one of several kinds.
func (w *walker) drawPolicy() [][]float64 {
	policy, kind := newTable(w.actions, w.records), w.rng.IntN(4)
	low, high := w.rng.IntN(w.actions), w.rng.IntN(w.actions)
	var score []float64
	if kind == 0 {
		score = w.rowScores(w.root)[0]
	}
	pivot := w.rng.IntN(w.records)
	for row := range w.records {
		switch {
		case kind == 0 && score[row] > score[pivot], kind == 1 && w.rng.IntN(2) == 0:
			setRow(policy, row, high)
		case kind <= 1:
			setRow(policy, row, low)
		default:
			setRow(policy, row, w.rng.IntN(w.actions))
		}
	}
	// Some stay deterministic: where an action is a trap, any blur ends up in it.
	return blurred(policy, []float64{0, 0.003, 0.03, 0.3}[w.rng.IntN(4)])
}

// lossless reports whether the best model is known: a state for each record.
func (w *walker) lossless() bool {
	return w.target.lambda == 0 && !w.recursive && w.maxStates == w.records
}

func (pr *problem) identity() [][]float64 {
	model := newTable(pr.records, pr.records)
	for record := range model {
		model[record][record] = 1
	}
	return model
}

// enumerate returns the best of all plans where there are few enough to try,
// and otherwise nil.
func (sr *search) enumerate() *plan {
	g := sr.target
	g.fixedModel = true
	switch {
	case !sr.walker(0, 0).lossless():
		return nil
	case g.fixedPolicy:
		return &plan{model: sr.identity(), policy: sr.root.policy}
	case g.mu > 0 || g.myopic || math.Pow(float64(sr.actions), float64(sr.records))*float64(sr.cost) > float64(2*sr.budget):
		return nil
	}
	// Each task fixes the first record's action, and counts through the others.
	found := make([]*plan, sr.actions)
	sr.each(0, sr.actions, func(w *walker, first int) {
		pl := &plan{model: sr.identity(), policy: newTable(sr.actions, sr.records)}
		for code := range power(sr.actions, sr.records-1) {
			for record, digits := 0, code*sr.actions+first; record < sr.records; record, digits = record+1, digits/sr.actions {
				setRow(pl.policy, record, digits%sr.actions)
			}
			if w.e.load(pl, g); found[first] == nil || w.e.now.objective > found[first].objective+level {
				found[first] = w.e.snapshot(true)
			}
			if sr.ctx.Err() != nil {
				return
			}
		}
	})
	best := found[0]
	for _, pl := range found {
		if pl.beats(best) {
			best = pl
		}
	}
	return best
}

// nodeScores returns a random linear function of the distribution of the next
// depth steps, by first action and node. Nodes that behave alike score alike.
func (w *walker) nodeScores(depth int) [][]float64 {
	scores, later := newTable(w.actions, w.nodes), make([]float64, w.nodes)
	value, carry := make([]float64, w.actions*w.symbols), make([]float64, w.actions*w.symbols)
	for step := range depth {
		for i := range value {
			value[i], carry[i] = w.rng.NormFloat64(), w.rng.NormFloat64()
		}
		if step > 0 {
			clear(later)
			for _, column := range scores {
				floats.AddScaled(later, 1/float64(w.actions), column)
			}
		}
		for node := range w.nodes {
			for a, column := range scores {
				sum := 0.0
				for _, edge := range w.edges[node*w.actions+a] {
					i := a*w.symbols + edge.Symbol
					sum += edge.P * (value[i] + carry[i]*later[edge.Next])
				}
				column[node] = sum
			}
		}
	}
	return scores
}

// depth returns how far ahead to look when telling nodes apart. A recursive
// state must also carry what later states will need.
func (w *walker) depth() int {
	if w.recursive {
		return w.future + w.rng.IntN(8)
	}
	return w.future
}

// rowScores is nodeScores, averaged over the hidden state of each row of pl.
func (w *walker) rowScores(pl *plan) [][]float64 {
	scores, layers := w.nodeScores(w.depth()), w.layers(len(pl.model))
	if w.record == nil {
		for a := range scores {
			scores[a] = slices.Repeat(scores[a], layers)
		}
		return scores
	}
	w.e.load(pl, w.target)
	for a, column := range scores {
		w.e.policyGain.unpack(a, slices.Repeat(column, layers))
	}
	w.e.collect(&w.e.now.policy.gain, &w.e.policyGain, w.actions)
	return w.e.now.policy.gain.packed(w.actions)
}

// imitate returns a recursive plan that tracks the process itself: it sorts the
// nodes into classes that behave alike, and sets p(s|v) to the chance of the
// class given the class before and the record. Where the process can be
// followed exactly from its records, this is already the exact machine.
func (w *walker) imitate(pl *plan, states int) *plan {
	w.e.load(pl, w.target)
	nodeP := w.e.siteP.packed(1)[0]
	class, states := w.classify(nodeP, states)
	out := &plan{model: newTable(states, states*w.records)}
	for _, column := range pl.policy {
		out.policy = append(out.policy, slices.Repeat(column, states))
	}
	for node, p := range nodeP {
		for a, column := range pl.policy {
			for _, edge := range w.edges[node*w.actions+a] {
				out.model[class[edge.Next]][class[node]*w.records+w.recordOf(edge.Next)] += p * column[w.recordOf(node)] * edge.P
			}
		}
	}
	out.model = blurred(out.model, 1e-9)
	return out
}

// classify sorts the nodes into at most the given number of classes, around
// centres that are drawn far from one another.
func (w *walker) classify(nodeP []float64, most int) (class []int, classes int) {
	var scores [][]float64
	for range 4 {
		scores = append(scores, w.nodeScores(w.depth())...)
	}
	class = make([]int, w.nodes)
	nearest, weight := slices.Repeat([]float64{math.Inf(1)}, w.nodes), slices.Clone(nodeP)
	for ; classes < most && (classes == 0 || floats.Sum(weight) > 1e-10); classes++ {
		centre := w.pick(weight)
		for node := range class {
			distance := 0.0
			for _, column := range scores {
				distance += (column[node] - column[centre]) * (column[node] - column[centre])
			}
			if distance < nearest[node] {
				class[node], nearest[node], weight[node] = classes, distance, nodeP[node]*distance
			}
		}
	}
	return class, classes
}

// pick draws an index in proportion to its weight.
func (w *walker) pick(weights []float64) int {
	left := w.rng.Float64() * floats.Sum(weights)
	for i, weight := range weights {
		if left -= weight; left < 0 {
			return i
		}
	}
	return w.rng.IntN(len(weights))
}
