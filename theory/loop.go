package theory

import (
	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
)

// maxCachedEdges bounds the chains that are kept for other numbers of layers.
const maxCachedEdges = 1 << 16

func (e *evaluator) loadChain() {
	if e.open {
		return
	}
	if e.chains[e.layers] == nil {
		if e.chain != nil && len(e.chain.P) > maxCachedEdges {
			clear(e.chains)
		}
		e.chains[e.layers] = e.newChain(e.layers)
	}
	e.chain = e.chains[e.layers]
	e.chain.Reset()
	e.chain.Team = e.team
	sites := kernel.Pad(e.layers * e.nodes)
	e.first, e.visits = zeroed(e.first, sites), zeroed(e.visits, sites)
	e.reward, e.bias = zeroed(e.reward, sites), zeroed(e.bias, sites)
}

// occupy finds the long-run probability of each site under pt.
func (e *evaluator) occupy(pt *point) {
	if e.open {
		e.siteP.unpack(0, e.start)
		e.accurate = true
		return
	}
	e.blocks(e.nodes, func(_, lo, n int) { e.weighEdges(lo, n) })
	for layer := range e.layers {
		weight := e.doubt / float64(e.layers)
		if layer == pt.start {
			weight += 1 - e.doubt
		}
		for n, p := range e.start[:e.nodes] {
			e.first[layer*e.nodes+n] = weight * p
		}
	}
	e.accurate = e.chain.Stationary(e.visits, e.first, e.accuracy)
	e.accuracy = markov.Track
	e.siteP.unpack(0, e.visits)
	e.chargeChain()
}

func (e *evaluator) chargeChain() {
	e.work += e.chain.Work
	e.chain.Work = 0
}

// weighEdges sets the probabilities of the edges from count nodes in each layer.
func (e *evaluator) weighEdges(lo, count int) {
	actions, apart := e.actions, e.policy.apart
	for layer := range e.layers {
		policy, model := e.policy.at(0, layer), e.model.at(0, layer)
		weights := e.chain.P[layer*e.layers*len(e.linkTo):]
		for n := lo; n < lo+count; n++ {
			first, degree := int(e.links[n]), int(e.links[n+1]-e.links[n])
			out := weights[first*e.layers:][:degree*e.layers]
			for link := range degree {
				sum := 0.0
				for a, p := range e.linkP[(first+link)*actions:][:actions] {
					sum += p * policy[a*apart+n]
				}
				if !e.recursive {
					out[link] = sum
					continue
				}
				for s := range e.layers {
					out[s*degree+link] = sum * model[s*apart+n]
				}
			}
		}
	}
}

// lookAhead adds to the gains what each choice is worth through the sites it
// leads to: the expected bias b of the next site, where
//
//	b = reward − F + P·b
func (e *evaluator) lookAhead(pt *point) {
	e.siteReward.pack(e.reward, 0)
	pt.objective += e.chain.Bias(e.bias, e.reward, e.visits)
	e.chargeChain()
	e.blocks(e.siteP.width, func(worker, lo, n int) {
		value, actions := e.scratch[worker], e.actions
		for s := range e.layers {
			for a, matrix := range e.after {
				matrix.Multiply(value[(s*actions+a)*n:][:n], nil, e.bias[s*e.nodes:], lo)
			}
		}
		if e.recursive {
			e.contract(kernel.AddProducts, value, lo, n, !e.myopic && !e.fixedPolicy)
			return
		}
		for a := range actions {
			kernel.AddMix(e.policyGain.at(a, 0)[lo:][:n], value[a*n:], 0, 1)
		}
	})
	if e.recursive {
		pt.bestStart = e.bestLayer(pt.start)
	}
}

// bestLayer returns the previous state that it is best to start from.
func (e *evaluator) bestLayer(current int) int {
	value := func(layer int) (sum float64) {
		for n, p := range e.start[:e.nodes] {
			sum += p * e.bias[layer*e.nodes+n]
		}
		return sum
	}
	best, top := current, value(current)+1e-6
	for layer := range e.layers {
		if v := value(layer); v > top {
			best, top = layer, v
		}
	}
	return best
}
