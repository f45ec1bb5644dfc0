package theory

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// rare is the probability below which a state does not count.
	rare = 1e-6
	// never is the probability below which something happens only on the way
	// from the start, if at all.
	never = 1e-9
	// mergeCost is the most that F may fall when equivalent states merge.
	mergeCost = 1e-7
)

// simplify merges the states that count as one and drops those that do nothing.
// States that are merely close are merged if the climb then recovers all of F.
func (w *walker) simplify(pl *plan, until precision) *plan {
	try := func(simpler *plan, cost float64) bool {
		if w.ctx.Err() != nil {
			return false
		}
		simpler = w.settle(simpler, w.target, until)
		if simpler.objective < pl.objective-cost*(1+w.target.lambda+w.target.mu) || w.target.myopic && pl.converged && !simpler.converged {
			return false
		}
		pl = simpler
		return true
	}
	if slices.Min(pl.stateP) < rare {
		if !try(w.keep(pl, func(s int) bool { return pl.stateP[s] >= rare }), level) {
			for s := len(pl.model) - 1; s >= 0; s-- {
				if pl.stateP[s] < rare {
					try(w.keep(pl, func(other int) bool { return other != s }), level)
				}
			}
		}
	}
	if w.recursive {
		for s := len(pl.model) - 1; s > 0; s-- {
			for other := 0; other < s && s < len(pl.model); other++ {
				if groups := w.closure(pl, other, s); groups != nil && try(w.forget(w.regroup(pl, groups)), mergeCost) {
					break
				}
			}
		}
		return pl
	}
	for _, rule := range []struct{ tolerance, cost float64 }{{1e-2, level}, {1e-4, mergeCost}, {1e-8, mergeCost}} {
		if simpler := w.merged(pl, rule.tolerance); simpler != nil {
			try(simpler, rule.cost)
		}
	}
	return pl
}

// stateJoint returns P(s,a,z) for one state.
func (pr *problem) stateJoint(pl *plan, s int) []float64 {
	return pl.joint[s*pr.actions*pr.futures:][:pr.actions*pr.futures]
}

// stateJoints returns P(s,a,z) with a row for each state.
func (pr *problem) stateJoints(pl *plan) [][]float64 {
	cells := pr.actions * pr.futures
	return slices.Collect(slices.Chunk(pl.joint[:len(pl.model)*cells], cells))
}

// agree reports whether two states, given as P(s,a,z), predict alike for every
// action that both take, and whether there is such an action.
func (pr *problem) agree(x, y []float64, tolerance float64) (alike, overlap bool) {
	for a := range pr.actions {
		p, q := pr.cell(x, 0, a), pr.cell(y, 0, a)
		pMass, qMass := floats.Sum(p), floats.Sum(q)
		if pMass == 0 || qMass == 0 || pr.actions > 1 && (pMass <= rare*floats.Sum(x) || qMass <= rare*floats.Sum(y)) {
			continue
		}
		overlap = true
		for z := range p {
			if math.Abs(p[z]/pMass-q[z]/qMass) > tolerance {
				return false, true
			}
		}
	}
	return true, overlap
}

// merged returns a plan that is not recursive with its equivalent states made
// one, or nil if that would not lower H[S].
//
// If both tables are hard, a state is only a name for one class of records for
// each action. H[S] is then least when the likeliest classes share the first
// name, the next likeliest the second, and so on; so states are taken apart by
// action first.
func (w *walker) merged(pl *plan, tolerance float64) *plan {
	parts := 1
	if w.target.lambda == 0 && !slices.ContainsFunc(slices.Concat(pl.policy...), func(p float64) bool { return p > never && p < 1-never }) {
		parts = w.actions
	}
	units := newTable(len(pl.model)*parts, w.actions*w.futures)
	for i, unit := range units {
		if parts == 1 {
			copy(unit, w.stateJoint(pl, i))
		} else if cell := w.cell(pl.joint, i/parts, i%parts); floats.Sum(cell) > never {
			copy(w.cell(unit, 0, i%parts), cell)
		}
	}
	class, units := w.gather(units, tolerance, true)
	group, units := w.gather(units, tolerance, false)
	mass := make([]float64, len(units))
	for g, unit := range units {
		mass[g] = floats.Sum(unit)
	}
	if len(units) > w.maxStates || len(units) >= len(pl.model) && stat.Entropy(mass) > pl.entropy-1e-6 {
		return nil
	}
	out := &plan{model: newTable(len(units), w.records), policy: pl.policy}
	for row := range w.records {
		part := likeliest(pl.policy[:parts], row)
		for s, column := range pl.model {
			out.model[group[class[s*parts+part]]][row] += column[row]
		}
	}
	return out
}

// gather adds each unit, likeliest first, to the first group that it agrees
// with, on at least one action if overlap is set.
func (pr *problem) gather(units [][]float64, tolerance float64, overlap bool) (group []int, sums [][]float64) {
	group, order, mass := make([]int, len(units)), make([]int, len(units)), make([]float64, len(units))
	for i, unit := range units {
		mass[i] = -floats.Sum(unit)
	}
	floats.ArgsortStable(mass, order)
	for rank, i := range order {
		group[i] = slices.IndexFunc(sums, func(sum []float64) bool {
			alike, shared := pr.agree(units[i], sum, tolerance)
			return alike && (shared || !overlap || mass[rank] == 0)
		})
		if group[i] < 0 {
			group[i], sums = len(sums), append(sums, make([]float64, len(units[i])))
		}
		floats.Add(sums[group[i]], units[i])
	}
	return group, sums
}

// closure returns the grouping that results if recursive states s and t count
// as one, and so their successors too; or nil if some then predict differently.
func (pr *problem) closure(pl *plan, s, t int) []int {
	sets := newPartition(len(pl.model))
	sets.join(s, t)
	for changed := true; changed; {
		changed = false
		for x := range sets {
			for y := range x {
				if sets[x] != sets[y] {
					continue
				}
				if alike, _ := pr.agree(pr.stateJoint(pl, x), pr.stateJoint(pl, y), 1e-3); !alike {
					return nil
				}
				for record := range pr.records {
					if u, v := x*pr.records+record, y*pr.records+record; pl.rowP[u] > never && pl.rowP[v] > never {
						changed = sets.join(likeliest(pl.model, u), likeliest(pl.model, v)) || changed
					}
				}
			}
		}
	}
	return sets.groups()
}

// forget makes the successor uniform in the rows that never occur. The next
// climb then chooses them afresh, for how soon they lead to the right state.
func (pr *problem) forget(pl *plan) *plan {
	for row, p := range pl.rowP {
		if p < never {
			for _, column := range pl.model {
				column[row] = 1
			}
		}
	}
	return pl
}

// A partition gives each state the least member of its set.
type partition []int

func newPartition(n int) partition {
	p := make(partition, n)
	for i := range p {
		p[i] = i
	}
	return p
}

// join unites two sets, and reports whether they were apart.
func (p partition) join(x, y int) bool {
	low, high := min(p[x], p[y]), max(p[x], p[y])
	for i := range p {
		if p[i] == high {
			p[i] = low
		}
	}
	return low != high
}

// groups numbers the sets from 0.
func (p partition) groups() []int {
	group, count := make([]int, len(p)), 0
	for i, least := range p {
		if group[i] = group[least]; least == i {
			group[i] = count
			count++
		}
	}
	return group
}

// ordered numbers the states by falling probability, and then by what they predict.
func (pr *problem) ordered(pl *plan) *plan {
	coarse := func(x, y float64) int { return cmp.Compare(math.Round(y/1e-7), math.Round(x/1e-7)) }
	order := []int(newPartition(len(pl.model)))
	slices.SortStableFunc(order, func(s, t int) int {
		return cmp.Or(coarse(pl.stateP[s], pl.stateP[t]), slices.CompareFunc(pr.stateJoint(pl, s), pr.stateJoint(pl, t), coarse))
	})
	group := make([]int, len(order))
	for place, s := range order {
		group[s] = place
	}
	out := pr.regroup(pl, group)
	out.converged = pl.converged
	return out
}
