package theory

import "github.com/perturb/perturb/theory/internal/kernel"

// differentiate fills in the gains of pt, which must be the point last
// evaluated. F is stationary in P(s), P(a), P(z) and P(z|s,a), so they count
// as constants, and what remains is the gain now, through p(v), and through
// the futures of earlier steps.
func (e *evaluator) differentiate(pt *point) {
	if e.record == nil {
		e.modelGain, e.policyGain = pt.model.gain, pt.policy.gain
	}
	pt.bestStart = pt.start
	closed := e.loopMatters() && (e.recursive || !e.myopic)
	outcomes := &e.outcomes[e.future-1]
	e.blocks(e.siteP.width, func(worker, lo, n int) {
		// value(s,a) = Σ_z P(z|site,s,a)·log[P(z|s,a)/P(z)]
		value := e.scratch[worker]
		for s := range e.states {
			for a := range e.actions {
				kernel.Mix(value[(s*e.actions+a)*n:][:n], 0, outcomes.shared(a*e.futures, s)[lo:], outcomes.apart, e.cell(e.logRatio, s, a)...)
			}
		}
		e.contract(kernel.Products, value, lo, n, !e.fixedPolicy)
		if closed {
			e.setRewards(pt, lo, n)
		}
	})
	if closed {
		e.lookAhead(pt)
	}
	if e.futuresMatter() {
		e.lookBack()
	}
	if e.record != nil {
		e.collect(&pt.model.gain, &e.modelGain, e.states)
		if !e.fixedPolicy {
			e.collect(&pt.policy.gain, &e.policyGain, e.actions)
		}
	}
}

// contract turns the worth of each pair (s,a) into that of s, averaged over the
// policy, and that of a, averaged over the model.
func (e *evaluator) contract(products func(dst, a []float64, aStride int, b []float64, bStride, count int), value []float64, lo, n int, policy bool) {
	for layer := range e.layers {
		for s := range e.states {
			products(e.modelGain.at(s, layer)[lo:][:n], e.policy.at(0, layer)[lo:], e.policy.apart, value[s*e.actions*n:], n, e.actions)
		}
		for a := 0; policy && a < e.actions; a++ {
			products(e.policyGain.at(a, layer)[lo:][:n], e.model.at(0, layer)[lo:], e.model.apart, value[a*n:], e.actions*n, e.states)
		}
	}
}

// setRewards gives each site its share of F:
//
//	Σ_s p(s|v)·gain(s) − λ·KL[p(·|v) ‖ P(s)] − μ·KL[π(·|v) ‖ P(a)]
func (e *evaluator) setRewards(pt *point, lo, n int) {
	for layer := range e.layers {
		reward := e.siteReward.at(0, layer)[lo:][:n]
		kernel.Products(reward, e.model.at(0, layer)[lo:], e.model.apart, e.modelGain.at(0, layer)[lo:], e.modelGain.apart, e.states)
		charge := func(sites *columns, c *choice, price float64) {
			var crossEntropy [block]float64
			kernel.Mix(crossEntropy[:n], 0, sites.at(0, layer)[lo:], sites.apart, c.logMarginal[:c.options]...)
			kernel.AddMix(crossEntropy[:n], sites.at(c.options, layer)[lo:], 0, -1)
			kernel.AddMix(reward, crossEntropy[:n], 0, price)
		}
		charge(&e.model, &pt.model, e.lambda)
		charge(&e.policy, &pt.policy, e.mu)
	}
}
