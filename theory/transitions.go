package theory

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// moves reports whether the process has any dynamics, which a table has not.
func (pr *problem) moves() bool {
	for i, edges := range pr.edges {
		if slices.ContainsFunc(edges, func(e Edge) bool { return e.Next != i/pr.actions }) {
			return true
		}
	}
	return !pr.open
}

// transitions returns P(symbol, next state | state, action) for the point last
// evaluated, whose tables are those of r.
func (e *evaluator) transitions(r *Result) (all []Transition) {
	weight, flow := make([]float64, len(e.siteP.whole(0))), make([]float64, e.symbols*e.states)
	for s := range e.states {
		weighMembers(weight, &e.siteP, &e.model, s)
		least := trace * floats.Sum(weight) // Skipping these keeps hard models fast.
		for a := range e.actions {
			clear(flow)
			policy, tried := e.policy.whole(a), !untried(r, s, a)
			for site, mass := range weight {
				if tried {
					mass *= policy[site]
				}
				if mass <= least {
					continue
				}
				for _, edge := range e.edges[site%e.siteP.width*e.actions+a] {
					to := flow[edge.Symbol*e.states:][:e.states]
					for next, p := range r.Model[r.Row(e.recordOf(edge.Next), s)] {
						to[next] += mass * edge.P * p
					}
				}
			}
			total := floats.Sum(flow)
			for i, mass := range flow {
				if mass > never*total {
					all = append(all, Transition{From: s, Action: a, Symbol: i / e.states, To: i % e.states, P: mass / total})
				}
			}
		}
	}
	return all
}
