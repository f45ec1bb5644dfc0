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
	r := counts.Record
	m := &Model{Record: r, Counts: counts}
	prior := newStatePrior(counts.N, r.Alphabet.Observations)
	if r.Machine != nil {
		m.fromMachine(prior)
		return m, nil
	}
	best := table{r.Alphabet, r.terms(), counts.N}.smooth()
	m.adopt(best)
	g := grouping{counts: counts, table: m.Table, prior: prior, implied: best.estimator == Additive && math.IsInf(best.alpha, 1)}
	var err error
	if m.State, err = g.classes(ctx); err != nil {
		return nil, err
	}
	m.States = slices.Max(m.State) + 1
	if pooled := g.pooled(m.State); pooled.evidence > best.evidence {
		m.adopt(pooled)
	}
	return m, nil
}

// fromMachine estimates each recurrent state from its own counts, and each
// transient state as the mixture of them that it believes in.
func (m *Model) fromMachine(prior statePrior) {
	machine, width := m.Record.Machine, m.Record.width()
	cut := machine.Recurrent * width
	n := m.Counts.N
	p := machine.withBeliefs(prior.predict(n[:cut]))
	m.adopt(fitted{Pooled, prior.evidence(n[:cut]) + logLikelihood(n[cut:], p[cut:]), p, 1})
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
		m.weight[i] = float64(sum(row(m.Counts.N, i, symbols))) + min(max(f.alpha, 1), maxBorrowed)
	}
}
