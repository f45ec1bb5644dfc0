package estimate

import (
	"context"
	"math"
	"slices"
)

// FromCounts estimates the process for the record that was counted. The counts
// may be empty. The model keeps them, so they must not change while it is used.
func FromCounts(ctx context.Context, counts *Counts) (*Model, error) {
	if err := counts.validate(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m := &Model{Record: counts.Record, Counts: counts}
	if m.Record.Machine != nil {
		m.fromMachine()
		return m, nil
	}
	best, classOf, err := fromLags(ctx, counts)
	if err != nil {
		return nil, err
	}
	m.adopt(best)
	m.State, m.States = classOf, slices.Max(classOf)+1
	return m, nil
}

// fromLags returns the estimate of highest evidence, and each record's class.
func fromLags(ctx context.Context, counts *Counts) (best fitted, classOf []int, err error) {
	r := counts.Record
	best = table{r.Alphabet, r.terms(), counts.N}.smooth()
	if core := r.without(best.idle); core.Size() < r.Size() {
		return fromCore(ctx, counts, core)
	}
	g := grouping{
		counts: counts, table: best.p, prior: newStatePrior(counts.N, r.Alphabet.Observations),
		implied: best.estimator == Additive && math.IsInf(best.alpha, 1),
	}
	if classOf, err = g.classes(ctx); err != nil {
		return fitted{}, nil, err
	}
	if pooled := g.pooled(classOf); pooled.evidence > best.evidence {
		best = pooled
	}
	return best, classOf, nil
}

// fromCore estimates a record through a shorter one that holds all that matters.
// A window that is too long then costs nothing, however rare its values are.
func fromCore(ctx context.Context, counts *Counts, core Record) (fitted, []int, error) {
	width, coreOf := core.width(), counts.Record.project(core)
	short := count(core, nil, 0)
	for v, c := range coreOf {
		addTo(row(short.N, c, width), row(counts.N, v, width))
	}
	best, classOf, err := fromLags(ctx, short)
	if err != nil {
		return fitted{}, nil, err
	}
	best.p = gatherRows(best.p, coreOf, width)
	return best, gatherRows(classOf, coreOf, 1), nil
}

// without returns the record less some of its lags.
func (r Record) without(terms []term) Record {
	keep := func(lags []int, action bool) []int {
		return slices.DeleteFunc(slices.Clone(lags), func(lag int) bool { return slices.Contains(terms, term{action, lag}) })
	}
	r.ObservationLags, r.ActionLags = keep(r.ObservationLags, false), keep(r.ActionLags, true)
	return r
}

// fromMachine estimates each recurrent state from its own counts, and each
// transient state as the mixture of them that it believes in.
func (m *Model) fromMachine() {
	machine, width := m.Record.Machine, m.Record.width()
	cut := machine.Recurrent * width
	n := m.Counts.N
	prior := newStatePrior(n, m.Record.Alphabet.Observations)
	p := machine.withBeliefs(prior.predict(n[:cut]))
	m.adopt(fitted{estimator: Pooled, evidence: prior.evidence(n[:cut]) + logLikelihood(n[cut:], p[cut:]), p: p, alpha: 1})
	m.States = machine.Recurrent
	var logP [][]float64
	for s := range machine.States {
		if s < machine.Recurrent {
			logP, m.State = append(logP, logs(row(p, s, width))), append(m.State, s)
		} else {
			m.State = append(m.State, bestPredictor(logP, row(p, s, width)))
		}
	}
}

// adopt makes an estimate the model's table.
func (m *Model) adopt(f fitted) {
	// Borrowed evidence must not stop a sampler from trying what it has not.
	const maxBorrowed = 8
	symbols := m.Record.Alphabet.Observations
	// Shrinking level by level can leave less for a surprise than the data could
	// ever rule out, so every row keeps half a step's worth of it.
	surprise := 0.5 / float64(m.Counts.Steps()+1)
	for i, p := range f.p {
		f.p[i] = (1-surprise)*p + surprise/float64(symbols)
	}
	m.Table, m.Estimator, m.evidence = f.p, f.estimator, f.evidence
	m.weight = make([]float64, len(f.p)/symbols)
	for i := range m.weight {
		own := float64(sum(row(m.Counts.N, i, symbols)))
		m.weight[i] = own + min(max(f.alpha, 1), own+2, maxBorrowed)
	}
}
