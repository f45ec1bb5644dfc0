package theory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
)

// trace is the probability below which a reported one is zero: the solver's
// own floor, and nothing that the problem asked for.
const trace = 1e-20

// describe evaluates pl exactly, at the prices of g, and returns all about it.
func (e *evaluator) describe(pl *plan, g goal) *Result {
	e.load(pl, goal{lambda: g.lambda, mu: g.mu, fixedPolicy: e.actions == 1})
	pt := e.now
	r := &Result{Status: Converged}
	if !pl.converged || !e.accurate {
		r.Status = IterationLimit
	}
	r.Terms = Terms{
		PredictiveInformation: pt.information / math.Ln2,
		ModelComplexity:       pt.modelComplexity / math.Ln2,
		PolicyComplexity:      pt.policyComplexity / math.Ln2,
		Objective:             pt.objective / math.Ln2,
		StatisticalComplexity: max(0, pt.model.entropy()) / math.Ln2,
	}
	r.Agent = Agent{Model: e.rows(&pt.model.p, e.states), Policy: e.rows(&pt.policy.p, e.actions), Recursive: e.recursive, Start: pt.start}
	r.RowP = slices.Concat(e.rows(&pt.rowP, 1)...)
	r.StateP, r.ActionP = flush(slices.Clone(pt.model.marginal[:e.states])), flush(slices.Clone(pt.policy.marginal[:e.actions]))
	for _, p := range r.StateP {
		if p >= rare {
			r.States++
		}
	}
	outcomes := e.rowOutcomes()
	e.describePredictions(r, outcomes)
	e.explain(r, outcomes)
	if e.moves() {
		r.Transitions = e.transitions(r)
	}
	if !e.open {
		if e.recursive || g.lambda == 0 {
			r.Machine = e.machine(r)
		}
		r.MixingTime = e.mixingTime()
	}
	return r
}

// rows returns the first count columns as a public table of probabilities.
func (pr *problem) rows(c *columns, count int) [][]float64 {
	table := pr.toRows(c, count)
	for _, row := range table {
		flush(row)
	}
	return table
}

func flush(p []float64) []float64 {
	for i, x := range p {
		if x < trace {
			p[i] = 0
		}
	}
	return p
}

// untried reports whether action a is never taken in state s. What would come
// of it is then averaged over all that lead to s, whatever they do.
func untried(r *Result, s, a int) bool {
	return r.StateActionP[s][a] <= max(never*r.StateP[s], 100*trace)
}

// weighMembers sets weight in proportion to P(row|s) or P(site|s). Members that
// never occur count equally, if s has no others, and all do if it has none.
func weighMembers(weight []float64, p, model *columns, s int) {
	clear(weight)
	for layer := range p.layers {
		to, member := weight[layer*p.width:], model.at(s, layer)
		for i, mass := range p.at(0, layer)[:p.length] {
			if to[i] = (mass + unseen) * member[i]; member[i] < trace {
				to[i] *= unseen
			}
		}
	}
}

func (e *evaluator) describePredictions(r *Result, outcomes *columns) {
	pt, tails := e.now, e.futures/e.symbols
	r.StateActionP = newTable(e.states, e.actions)
	weight := make([]float64, len(pt.rowP.whole(0)))
	for s := range e.states {
		prediction, next := newTable(e.actions, e.futures), newTable(e.actions, e.symbols)
		for a, future := range prediction {
			mass := floats.Sum(e.cell(pt.joint, s, a))
			r.StateActionP[s][a] = mass
			if copy(future, e.cell(pt.joint, s, a)); untried(r, s, a) {
				weighMembers(weight, &pt.rowP, &pt.model.p, s)
				clear(future)
				kernel.AddDots(future, weight, outcomes.at(a*e.futures, 0), outcomes.apart)
			}
			floats.Scale(1/floats.Sum(future), future)
			for x := range next[a] {
				next[a][x] = floats.Sum(future[x*tails:][:tails])
			}
			r.EntropyRate += mass * max(0, stat.Entropy(next[a])) / math.Ln2
		}
		flush(r.StateActionP[s])
		r.Prediction, r.NextSymbol = append(r.Prediction, prediction), append(r.NextSymbol, next)
	}
}

// explain splits the gain of each action into its three terms.
func (e *evaluator) explain(r *Result, outcomes *columns) {
	pt := e.now
	var control, exploration, lookAhead columns
	for _, c := range []*columns{&control, &exploration, &lookAhead} {
		c.reshape(e.actions, e.layers, e.records)
	}
	if !e.fixedPolicy {
		e.differentiate(pt)
	}
	n := len(pt.rowP.whole(0))
	log, mean, ratios := make([]float64, n), make([]float64, n), make([]float64, e.states)
	for a := range e.actions {
		gain, surprise := control.whole(a), exploration.whole(a)
		for z, p := range e.futureP {
			outcome := outcomes.whole(a*e.futures + z)
			kernel.Log(log, outcome)
			kernel.Mix(log, -math.Log(p+kernel.Tiny), log, 0, 1)
			kernel.AddProducts(surprise, outcome, 0, log, 0, 1)
			for s := range ratios {
				ratios[s] = math.Log(r.Prediction[s][a][z]+kernel.Tiny) - math.Log(p+kernel.Tiny)
			}
			kernel.Mix(log, 0, pt.model.p.data, pt.model.p.apart, ratios...)
			kernel.AddProducts(gain, outcome, 0, log, 0, 1)
		}
		if e.loopMatters() && !e.fixedPolicy || e.futuresMatter() {
			floats.SubTo(lookAhead.whole(a), pt.policy.gain.whole(a), gain)
			kernel.AddProducts(mean, lookAhead.whole(a), 0, pt.policy.p.whole(a), 0, 1)
		}
		for row := range gain {
			gain[row], surprise[row] = max(0, surprise[row]-gain[row])/math.Ln2, max(0, surprise[row])/math.Ln2
		}
	}
	for a := range e.actions {
		floats.Sub(lookAhead.whole(a), mean)
	}
	floats.Scale(1/math.Ln2, lookAhead.data)
	r.Control, r.Exploration, r.LookAhead = e.toRows(&control, e.actions), e.toRows(&exploration, e.actions), e.toRows(&lookAhead, e.actions)
}

// mixingTime takes the slower of two starts: the reset, which may be too evenly
// spread to show a slow mode, and the likeliest site. It spoils e.visits.
func (e *evaluator) mixingTime() int {
	fromReset := e.chain.MixingTime(e.first, e.visits)
	clear(e.first)
	e.first[floats.MaxIdx(e.visits)] = 1
	e.chain.Stationary(e.visits, e.first, markov.Full)
	return max(fromReset, e.chain.MixingTime(e.first, e.visits))
}

func (e *evaluator) machine(r *Result) *Machine {
	m := &Machine{Start: r.Start, Recurrent: r.States}
	if e.recursive {
		m.Next = make([][]int, e.states)
		for s := range m.Next {
			for record := range e.records {
				m.Next[s] = append(m.Next[s], floats.MaxIdx(r.Model[r.Row(record, s)]))
			}
		}
	}
	return m
}
