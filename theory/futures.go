package theory

import "github.com/perturb/perturb/theory/internal/kernel"

// A future longer than one symbol depends on the later actions. outcomes[k]
// holds P(next k+1 symbols | node, s, a) in column a·symbols^(k+1) + z, and has
// a layer for each s if the state can sway those actions.

// futuresMatter reports whether the climb can change P(z|site,s,a).
func (e *evaluator) futuresMatter() bool {
	return e.future > 1 && e.actions > 1 && (!e.fixedPolicy || e.stateSwaysPolicy)
}

func (e *evaluator) futureLayers() int {
	if e.futuresMatter() {
		return e.layers
	}
	return 1
}

// predict lengthens the futures a symbol at a time, from the front.
func (e *evaluator) predict() {
	e.outcomes[0] = e.next
	layers, width := e.futureLayers(), e.siteP.width
	for k, count := 1, e.symbols; k < e.future; k, count = k+1, count*e.symbols {
		short, long := &e.outcomes[k-1], &e.outcomes[k]
		e.ahead.reshape(count, layers, e.nodes)
		for layer := range layers {
			for z := range count {
				e.average(e.ahead.at(z, layer)[:width], short, z, layer)
			}
		}
		long.reshape(e.actions*count*e.symbols, layers, e.nodes)
		e.alongEdges(long, count, func(p float64, long, ahead []float64, node, next int) {
			for at := 0; at < layers*width; at += width {
				long[at+node] += p * ahead[at+next]
			}
		})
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
	given := make([]float64, len(dst))
	for s := range e.states {
		kernel.Products(given, e.policy.at(0, layer), e.policy.apart, outcomes.at(z, s), apart, e.actions)
		kernel.AddProducts(dst, e.model.at(s, layer), 0, given, 0, 1)
	}
}

// alongEdges pairs, for each edge and each of count futures z, the column of
// long for the edge's action and symbol followed by z with column z of e.ahead.
func (e *evaluator) alongEdges(long *columns, count int, do func(p float64, long, ahead []float64, node, next int)) {
	for node := range e.nodes {
		for a := range e.actions {
			for _, edge := range e.edges[node*e.actions+a] {
				for z := range count {
					do(edge.P, long.at((a*e.symbols+edge.Symbol)*count+z, 0), e.ahead.at(z, 0), node, edge.Next)
				}
			}
		}
	}
}

// lookBack adds to the gains what each choice is worth to the futures of
// earlier steps that are still open. It runs predict in reverse: e.adjoint is
// ∂F/∂outcomes[k], and e.ahead is ∂F by the averages that went into it.
func (e *evaluator) lookBack() {
	width := e.siteP.width
	flow, worth, perVisit := make([]float64, width), make([]float64, width), make([]float64, width)
	// addFlow adds weight·p(s|site)·π(a|site), summed over layers, to a column of adjoint.
	addFlow := func(weight []float64, s, a, column int, scale float64) {
		for layer := range e.layers {
			kernel.Products(flow, weight[layer*width:], 0, e.policy.at(a, layer), 0, 1)
			kernel.Products(flow, flow, 0, e.model.at(s, layer), 0, 1)
			kernel.AddMix(e.adjoint.shared(column, s)[:width], flow, 0, scale)
		}
	}
	e.adjoint.reshape(e.actions*e.futures, e.layers, e.nodes)
	for s := range e.states {
		for a := range e.actions {
			for z, ratio := range e.cell(e.logRatio, s, a) {
				addFlow(e.siteP.data, s, a, a*e.futures+z, ratio)
			}
		}
	}
	for k, count := e.future-2, e.futures/e.symbols; k >= 0; k, count = k-1, count/e.symbols {
		e.ahead.reshape(count, e.layers, e.nodes)
		e.alongEdges(&e.adjoint, count, func(p float64, adjoint, ahead []float64, node, next int) {
			for at := 0; at < e.layers*width; at += width {
				ahead[at+next] += p * adjoint[at+node]
			}
		})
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
				addFlow(e.ahead.at(column%count, 0), s, column/count, column, 1)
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
