package theory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A plan is an agent as the search keeps and edits it: a column for each state
// or action, over rows numbered layer·records + record. Rows are weights.
// Plans are shared, so an edit starts from a copy.
type plan struct {
	model, policy [][]float64
	start         int

	// What its last evaluation found. An edited plan keeps rowP as a guide.
	rowP, stateP, joint []float64
	objective, entropy  float64
	converged           bool
}

// snapshot returns the current point as a plan.
func (e *evaluator) snapshot(converged bool) *plan {
	pt := e.now
	return &plan{
		model: pt.model.p.packed(e.states), policy: pt.policy.p.packed(e.actions), start: pt.start,
		rowP: pt.rowP.packed(1)[0], stateP: slices.Clone(pt.model.marginal[:e.states]), joint: slices.Clone(pt.joint),
		objective: pt.objective, entropy: pt.model.entropy(), converged: converged,
	}
}

func (pl *plan) clone() *plan {
	c := *pl
	c.model, c.policy = cloneTable(pl.model), cloneTable(pl.policy)
	return &c
}

// level is the difference in F, in nats, below which two plans are as good.
const level = 1e-10

// beats reports whether pl has the higher objective or, failing that, the
// simpler states.
func (pl *plan) beats(other *plan) bool {
	if math.Abs(pl.objective-other.objective) > level {
		return pl.objective > other.objective
	}
	return pl.entropy < other.entropy-1e-6
}

// regroup returns the plan in which state s has become group[s], or is gone if
// that is negative. Rows that become one are averaged by their probability.
func (pr *problem) regroup(pl *plan, group []int) *plan {
	states := slices.Max(group) + 1
	rows := pr.layers(states) * pr.records
	out := &plan{
		model: newTable(states, rows), policy: newTable(pr.actions, rows), start: pr.layerAfter(max(0, group[pl.start])),
		rowP: make([]float64, rows), stateP: make([]float64, states),
	}
	for s, g := range group {
		if g >= 0 {
			out.stateP[g] += pl.stateP[s]
		}
	}
	if !pr.recursive {
		for s, g := range group {
			if g >= 0 {
				floats.Add(out.model[g], pl.model[s])
			}
		}
		out.policy, out.rowP = cloneTable(pl.policy), pl.rowP
		return out
	}
	for layer, g := range group {
		for record := 0; g >= 0 && record < pr.records; record++ {
			from, to := layer*pr.records+record, g*pr.records+record
			weight := pl.rowP[from] + unseen
			out.rowP[to] += weight
			share := weight / out.rowP[to]
			for _, column := range slices.Concat(out.model, out.policy) {
				column[to] *= 1 - share
			}
			for s, next := range group {
				if next >= 0 {
					out.model[next][to] += share * pl.model[s][from]
				}
			}
			for a, column := range pl.policy {
				out.policy[a][to] += share * column[from]
			}
		}
	}
	return out
}

// keep returns the plan with only the states that pass.
func (pr *problem) keep(pl *plan, pass func(s int) bool) *plan {
	group, kept := make([]int, len(pl.model)), 0
	for s := range group {
		if group[s] = -1; pass(s) {
			group[s] = kept
			kept++
		}
	}
	return pr.regroup(pl, group)
}

// withTwin returns the plan with one more state, which nothing leads to and
// after which the agent does what it does after s. Only the columns of s and of
// its twin may be edited.
func (pr *problem) withTwin(pl *plan, s int) *plan {
	extend := func(column []float64) []float64 {
		if !pr.recursive {
			return column
		}
		return slices.Concat(column, column[s*pr.records:][:pr.records])
	}
	out := &plan{start: pl.start, rowP: extend(pl.rowP), stateP: append(slices.Clone(pl.stateP), 0)}
	for _, column := range pl.model {
		out.model = append(out.model, extend(column))
	}
	for _, column := range pl.policy {
		out.policy = append(out.policy, extend(column))
	}
	out.model[s] = slices.Clone(out.model[s])
	out.model = append(out.model, make([]float64, len(out.rowP)))
	return out
}

// setRow makes a row certain of one option.
func setRow(table [][]float64, row, option int) {
	for _, column := range table {
		column[row] = 0
	}
	table[option][row] = 1
}

// likeliest returns the option that a row favours.
func likeliest(table [][]float64, row int) int {
	best := 0
	for i, column := range table {
		if column[row] > table[best][row] {
			best = i
		}
	}
	return best
}

// blurred returns the table with the same weight added to every option, which
// lets a multiplicative step leave a deterministic row.
func blurred(table [][]float64, weight float64) [][]float64 {
	table = cloneTable(table)
	for _, column := range table {
		floats.AddConst(weight, column)
	}
	return table
}

// fromRows turns a public table into columns over the given layers. A table
// that is not recursive is repeated in each, and a nil row becomes uniform.
func (pr *problem) fromRows(table [][]float64, options, layers int) [][]float64 {
	out, given := newTable(options, layers*pr.records), max(1, len(table)/pr.records)
	for layer := range layers {
		for record := range pr.records {
			var row []float64
			if table != nil {
				row = table[record*given+layer%given]
			}
			sum := floats.Sum(row)
			for i, column := range out {
				if column[layer*pr.records+record] = 1 / float64(options); sum > 0 {
					column[layer*pr.records+record] = row[i] / sum
				}
			}
		}
	}
	return out
}

// toRows turns the first count columns into a public table.
func (pr *problem) toRows(c *columns, count int) [][]float64 {
	out := newTable(c.layers*pr.records, count)
	for record := range pr.records {
		for layer := range c.layers {
			row, from := out[record*c.layers+layer], c.data[layer*c.width+record:]
			for i := range row {
				row[i] = from[i*c.apart]
			}
		}
	}
	return out
}
