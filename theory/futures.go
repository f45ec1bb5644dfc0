package theory

import "github.com/perturb/perturb/theory/internal/kernel"

// A future longer than one symbol depends on the later actions. outcomes[k]
// holds P(next k+1 symbols | node, s, a) in column a·symbols^(k+1) + z, and has
// a layer for each s if the state can sway those actions.

// futuresMatter reports whether the climb can change P(z|site,s,a).
func (e *evaluator) futuresMatter() bool {
	return e.future > 1 && e.actions > 1 && (!e.fixedPolicy || e.stateSwaysPolicy)
}

// predict lengthens the futures a symbol at a time, from the front.
func (e *evaluator) predict() {
	e.outcomes[0] = e.next
	layers, width := 1, e.siteP.width
	if e.futuresMatter() {
		layers = e.layers
		e.pair()
	}
	for k, count := 1, e.symbols; k < e.future; k, count = k+1, count*e.symbols {
		short, long := &e.outcomes[k-1], &e.outcomes[k]
		e.ahead.resize(count, layers, e.nodes)
		for layer := range layers {
			for z := range count {
				e.average(e.ahead.at(z, layer)[:width], short, z, layer)
			}
		}
		long.resize(e.actions*count*e.symbols, layers, e.nodes)
		for step, matrix := range e.onward {
			for layer := range layers {
				for z := range count {
					matrix.Multiply(long.at(step*count+z, layer)[:width], nil, e.ahead.at(z, layer), 0)
				}
			}
		}
	}
}

// average sets dst to the chance of future z from each site of a layer, before
// its state and action are drawn.
func (e *evaluator) average(dst []float64, outcomes *columns, z, layer int) {
	apart := outcomes.count / e.actions * outcomes.apart
	if outcomes.layers == 1 {
		kernel.Products(dst, e.policy.at(0, layer), e.policy.apart, outcomes.at(z, 0), apart, e.actions)
		return
	}
	clear(dst)
	for a := range e.actions {
		kernel.AddProducts(dst, e.pairs.at(a, layer), e.actions*e.pairs.apart, outcomes.at(z, 0)[a*apart:], outcomes.width, e.states)
	}
}

// pair sets column s·actions + a of e.pairs to p(s|site)·π(a|site).
func (e *evaluator) pair() {
	e.pairs.resize(e.states*e.actions, e.layers, e.nodes)
	for i := range e.pairs.count {
		kernel.Products(e.pairs.whole(i), e.model.whole(i/e.actions), 0, e.policy.whole(i%e.actions), 0, 1)
	}
}

// linkSymbols makes the matrices that lengthen and shorten futures.
func (pr *problem) linkSymbols() {
	from, to := make([][]int32, pr.actions*pr.symbols), make([][]int32, pr.actions*pr.symbols)
	chances := make([][]float64, len(from))
	for i, edges := range pr.edges {
		for _, e := range edges {
			step := i%pr.actions*pr.symbols + e.Symbol
			from[step], to[step] = append(from[step], int32(i/pr.actions)), append(to[step], int32(e.Next))
			chances[step] = append(chances[step], e.P)
		}
	}
	matrix := func(rows, columns []int32, values []float64) *kernel.Sparse {
		m, places := kernel.NewSparse(pr.nodes, rows, columns)
		for i, place := range places {
			m.Values[place] = values[i]
		}
		return m
	}
	for step, values := range chances {
		pr.onward, pr.backward = append(pr.onward, matrix(from[step], to[step], values)), append(pr.backward, matrix(to[step], from[step], values))
	}
}

// lookBack adds to the gains what each choice is worth to the futures of
// earlier steps that are still open. It runs predict in reverse: e.adjoint is
// ∂F/∂outcomes[k], and e.ahead is ∂F by the averages that went into it.
func (e *evaluator) lookBack() {
	width := e.siteP.width
	flow, worth, perVisit := make([]float64, width), make([]float64, width), make([]float64, width)
	e.adjoint.reshape(e.actions*e.futures, e.layers, e.nodes)
	for s := range e.states {
		for a := range e.actions {
			kernel.Products(flow, e.siteP.data, width, e.pairs.whole(s*e.actions+a), width, e.layers)
			for z, ratio := range e.cell(e.logRatio, s, a) {
				kernel.AddMix(e.adjoint.shared(a*e.futures+z, s)[:width], flow, 0, ratio)
			}
		}
	}
	for k, count := e.future-2, e.futures/e.symbols; k >= 0; k, count = k-1, count/e.symbols {
		e.ahead.reshape(count, e.layers, e.nodes)
		for step, matrix := range e.backward {
			for layer := range e.layers {
				for z := range count {
					sum := e.ahead.at(z, layer)[:width]
					matrix.Multiply(sum, sum, e.adjoint.at(step*count+z, layer), 0)
				}
			}
		}
		short := &e.outcomes[k]
		for layer := range e.layers {
			for n, p := range e.siteP.at(0, layer)[:e.nodes] {
				perVisit[n] = 1 / (p + unseen)
			}
			for s := range e.states {
				for a := range e.actions {
					kernel.Products(worth, e.ahead.at(0, layer), e.ahead.apart, short.shared(a*count, s), short.apart, count)
					kernel.Products(worth, worth, 0, perVisit, 0, 1)
					if short.layers > 1 {
						kernel.AddProducts(e.modelGain.at(s, layer)[:width], e.policy.at(a, layer), 0, worth, 0, 1)
					}
					if !e.myopic && !e.fixedPolicy {
						kernel.AddProducts(e.policyGain.at(a, layer)[:width], e.model.at(s, layer), 0, worth, 0, 1)
					}
				}
			}
		}
		if k == 0 {
			return
		}
		e.adjoint.reshape(e.actions*count, e.layers, e.nodes)
		for s := range e.states {
			for column := range e.adjoint.count {
				kernel.AddProducts(e.adjoint.shared(column, s)[:width], e.ahead.whole(column%count), width, e.pairs.whole(s*e.actions+column/count), width, e.layers)
			}
		}
	}
}

// rowOutcomes returns P(z|row,a) in column a·futures + z, for the point last
// evaluated.
func (e *evaluator) rowOutcomes() *columns {
	outcomes := &e.outcomes[e.future-1]
	if e.record == nil && e.layers == 1 {
		return outcomes
	}
	sites := new(columns)
	sites.reshape(outcomes.count, e.layers, e.nodes)
	for column := range outcomes.count {
		for layer := range e.layers {
			if dst := sites.at(column, layer)[:sites.width]; outcomes.layers == 1 {
				copy(dst, outcomes.at(column, 0))
			} else {
				kernel.Products(dst, e.model.at(0, layer), e.model.apart, outcomes.at(column, 0), outcomes.width, e.states)
			}
		}
	}
	if e.record == nil {
		return sites
	}
	rows := new(columns)
	rows.reshape(outcomes.count, e.layers, e.records)
	e.collect(rows, sites, rows.count)
	return rows
}
