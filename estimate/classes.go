package estimate

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// grouping sorts records into classes with the same predictions. Classes are
// formed from the smoothed table, so that a rare record goes where its
// neighbours suggest, and judged on the raw counts.
type grouping struct {
	counts *Counts
	table  []float64
	prior  statePrior
	seen   []int // The records that occurred.
	// implied says that the table alone fixes the classes, having far fewer
	// parameters than records. Otherwise naming each record's class has a price.
	implied bool
}

// class is a set of records.
type class struct {
	members  []int
	n        []int64
	expected []float64 // The counts that the table expects.
	totals   []float64 // The same by action.
}

// classes returns the class of each record: as a rule, at the stage of merging
// with the highest evidence. Where data are few, no single difference may pay
// for a state although together they are certain, so there are two exceptions.
// Merges are undone while they hide differences that matter to a prediction. And
// a Markov chain, with a state for each symbol, competes at the price of one lag.
func (g *grouping) classes(ctx context.Context) (classOf []int, err error) {
	const useless = 0.002 // Nats a step.
	r := g.counts.Record
	for v := range r.Size() {
		if sum(row(g.counts.N, v, r.width())) > 0 {
			g.seen = append(g.seen, v)
		}
	}
	if len(g.seen) < 2 {
		return make([]int, r.Size()), nil
	}
	stages, best, err := g.merge(ctx)
	if err != nil {
		return nil, err
	}
	if least := useless * float64(g.counts.Steps()); g.unexplained(stages[best]) > max(lagPrice, least) {
		best = sort.Search(best, func(i int) bool { return g.unexplained(stages[i+1]) > least })
	}
	classOf = g.assign(stages[best])
	chain := len(r.ObservationLags) == 1 && len(r.ActionLags) == 0 && len(stages[0]) == len(g.seen)
	if chain && g.prior.evidence(g.counts.N)-lagPrice > g.pooled(classOf).evidence {
		return g.assign(stages[0]), nil
	}
	return classOf, nil
}

// unexplained returns the evidence that records differ within their classes.
func (g *grouping) unexplained(classes [][]int) float64 {
	r := g.counts.Record
	within, pooled := table{alphabet: r.Alphabet}, table{alphabet: r.Alphabet, n: make([]int64, len(classes)*r.width())}
	var classOf []int
	for c, members := range classes {
		for _, v := range members {
			if len(members) > 1 {
				counts := row(g.counts.N, v, r.width())
				within.n, classOf = append(within.n, counts...), append(classOf, c)
				addTo(row(pooled.n, c, r.width()), counts)
			}
		}
	}
	actions := r.Alphabet.Actions
	_, gain := within.refinement(pooled, func(i int) int { return classOf[i/actions]*actions + i%actions })
	return gain
}

// merge joins classes pairwise down to one, least loss of likelihood first. It
// returns the classes at each stage, and the stage with the highest evidence.
func (g *grouping) merge(ctx context.Context) (stages [][][]int, best int, _ error) {
	var classes []*class
	for _, members := range g.firstClasses() {
		classes = append(classes, g.newClass(members))
	}
	loss := make([][]float64, len(classes))
	scores := make([]float64, len(classes))
	for i, c := range classes {
		scores[i] = g.score(c)
		for _, d := range classes[:i] {
			loss[i] = append(loss[i], c.mergeLoss(d))
		}
	}
	highest := math.Inf(-1)
	for {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		if total := sum(scores); total >= highest {
			highest, best = total, len(stages)
		}
		var stage [][]int
		for _, c := range classes {
			if c != nil {
				stage = append(stage, c.members)
			}
		}
		stages = append(stages, stage)
		from, into := closest(loss)
		if from < 0 {
			return stages, best, nil
		}
		classes[into].absorb(classes[from])
		classes[from], loss[from] = nil, nil
		scores[into], scores[from] = g.score(classes[into]), 0
		for i, c := range classes {
			if c != nil && i != into {
				loss[max(i, into)][min(i, into)] = c.mergeLoss(classes[into])
			}
			if c != nil && i > from {
				loss[i][from] = math.Inf(1)
			}
		}
	}
}

// closest returns the place of the least finite loss, or -1.
func closest(loss [][]float64) (i, j int) {
	i, least := -1, math.Inf(1)
	for k, losses := range loss {
		for l, value := range losses {
			if value < least {
				i, j, least = k, l, value
			}
		}
	}
	return i, j
}

// score is a class's part of the evidence. A Chinese restaurant process gives a
// partition a probability proportional to Π (size−1)!.
func (g *grouping) score(c *class) float64 {
	score := g.prior.evidence(c.n) - statePrice
	if !g.implied {
		score += logGamma(float64(len(c.members)))
	}
	return score
}

// firstClasses gives each record a class of its own if they are few. Otherwise
// it keeps making a leader of the record that the leaders so far predict worst.
func (g *grouping) firstClasses() [][]int {
	const maxWork = 1 << 27
	r := g.counts.Record
	width := r.width()
	limit := min(max(128, 2*r.Alphabet.Observations), 1024)
	if len(g.seen) <= limit {
		return slices.Collect(slices.Chunk(g.seen, 1))
	}
	limit = min(limit, max(maxWork/(len(g.seen)*width), 16))
	expected := make([]float64, len(g.seen)*width)
	own, regret := make([]float64, len(g.seen)), make([]float64, len(g.seen))
	for i, v := range g.seen {
		g.addExpected(row(expected, i, width), v, 0)
		own[i] = floats.Dot(row(expected, i, width), logs(row(g.table, v, width)))
		regret[i] = math.Inf(1)
	}
	leaderOf := make([]int, len(g.seen))
	for leader := range limit {
		logP := logs(row(g.table, g.seen[floats.MaxIdx(regret)], width))
		for i := range g.seen {
			if loss := own[i] - floats.Dot(row(expected, i, width), logP); loss < regret[i] {
				regret[i], leaderOf[i] = loss, leader
			}
		}
	}
	members := make([][]int, limit)
	for i, v := range g.seen {
		members[leaderOf[i]] = append(members[leaderOf[i]], v)
	}
	return slices.DeleteFunc(members, func(m []int) bool { return m == nil })
}

// addExpected adds the counts that the table expects of record v, had each
// action been taken extra times more than it was.
func (g *grouping) addExpected(dst []float64, v int, extra float64) {
	alphabet := g.counts.Record.Alphabet
	for a := range alphabet.Actions {
		p := row(g.table, v*alphabet.Actions+a, alphabet.Observations)
		floats.AddScaled(row(dst, a, alphabet.Observations), float64(g.counts.Tried(v, a))+extra, p)
	}
}

func (g *grouping) newClass(members []int) *class {
	r := g.counts.Record
	c := &class{members: members, n: make([]int64, r.width()), expected: make([]float64, r.width())}
	for _, v := range members {
		addTo(c.n, row(g.counts.N, v, r.width()))
		g.addExpected(c.expected, v, 0)
	}
	for a := range r.Alphabet.Actions {
		c.totals = append(c.totals, sum(row(c.expected, a, r.Alphabet.Observations)))
	}
	return c
}

func (c *class) absorb(d *class) {
	c.members = slices.Concat(c.members, d.members)
	addTo(c.n, d.n)
	floats.Add(c.expected, d.expected)
	floats.Add(c.totals, d.totals)
}

// mergeLoss returns the expected log-likelihood lost by one prediction for both.
func (c *class) mergeLoss(d *class) float64 {
	mixing := func(p, q []float64) (total float64) {
		const negligible = 1e-3
		for i, a := range p {
			if b := q[i]; a > negligible && b > negligible {
				total += a*math.Log(1+b/a) + b*math.Log(1+a/b)
			}
		}
		return total
	}
	return mixing(c.totals, d.totals) - mixing(c.expected, d.expected)
}

// assign sends every record, seen or not, to the class that predicts it best,
// and numbers the classes by falling frequency.
func (g *grouping) assign(classes [][]int) []int {
	const trace = 1e-3 // Lets actions that were never taken break ties.
	r := g.counts.Record
	width := r.width()
	var logP [][]float64
	for _, members := range classes {
		p := make([]float64, width)
		for _, v := range members {
			g.addExpected(p, v, trace)
		}
		for a := range r.Alphabet.Actions {
			normalise(row(p, a, r.Alphabet.Observations))
		}
		logP = append(logP, logs(p))
	}
	classOf, steps := make([]int, r.Size()), make([]int64, len(classes))
	expected := make([]float64, width)
	place := func(v int) {
		clear(expected)
		g.addExpected(expected, v, trace)
		classOf[v] = bestPredictor(logP, expected)
	}
	for _, v := range g.seen {
		place(v)
		steps[classOf[v]] += sum(row(g.counts.N, v, width))
	}
	order := byFrequency(steps)
	logP = gatherRows(logP, order, 1)
	for v := range classOf {
		if sum(row(g.counts.N, v, width)) > 0 {
			classOf[v] = slices.Index(order, classOf[v])
		} else {
			place(v)
		}
	}
	return classOf
}

// pooled estimates one prediction for each class.
func (g *grouping) pooled(classOf []int) fitted {
	width, classes := g.counts.Record.width(), slices.Max(classOf)+1
	n, sizes := make([]int64, classes*width), make([]float64, classes)
	for _, v := range g.seen {
		addTo(row(n, classOf[v], width), row(g.counts.N, v, width))
		sizes[classOf[v]]++
	}
	f := fitted{estimator: Pooled, evidence: g.prior.evidence(n) - logGamma(float64(len(g.seen)+1)), alpha: math.Inf(1)}
	for _, size := range sizes {
		f.evidence += logGamma(max(size, 1))
	}
	f.p = gatherRows(g.prior.predict(n), classOf, width)
	return f
}
