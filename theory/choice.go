package theory

import (
	"github.com/perturb/perturb/theory/internal/kernel"
)

// A choice is a distribution for each row, the model or the policy, with what
// is needed to step away from it.
type choice struct {
	options int
	// p has a column for each option, and then one of Σ p·log p.
	p, log columns
	// gain is ∂F/∂p over p(row), leaving out the price of complexity. Only
	// differences within a row mean anything.
	gain columns
	// aim holds the logits of the step that led here, before momentum.
	aim                   columns
	marginal, logMarginal []float64
}

func (c *choice) load(table [][]float64, layers, records int) {
	c.reshape(len(table), layers, records)
	for i, column := range table {
		c.p.unpack(i, column)
		kernel.Log(c.log.whole(i), c.p.whole(i))
	}
	c.normalise(0, len(c.p.whole(0)))
}

func (c *choice) reshape(options, layers, records int) {
	c.options = options
	// A second column keeps the distance between columns the same in all four.
	c.p.reshape(options+1, layers, records)
	c.log.reshape(max(options, 2), layers, records)
	c.gain.reshape(max(options, 2), layers, records)
	c.aim.reshape(max(options, 2), layers, records)
	c.marginal, c.logMarginal = zeroed(c.marginal, kernel.Pad(options)), zeroed(c.logMarginal, kernel.Pad(options))
}

// normalise derives everything from the logits in c.log, for n rows from lo.
func (c *choice) normalise(lo, n int) {
	p, log, apart := c.p.data[lo:], c.log.data[lo:], c.p.apart
	kernel.Softmax(p, log, n, apart, c.options)
	kernel.Products(p[c.options*apart:][:n], p, apart, log, apart, c.options)
}

// complexity returns the mutual information between row and option, in nats.
func (c *choice) complexity(rowP []float64) float64 {
	return max(0, kernel.Dot(rowP, c.p.whole(c.options))+c.entropy())
}

func (c *choice) entropy() float64 { return -kernel.Dot(c.marginal, c.logMarginal) }

// softStep sets n rows from lo to
//
//	p ∝ [from.p^γ · marginal^price · exp(gain)]^(1/(price+γ))
//
// and then carries on past that, by momentum times the last such move.
func (c *choice) softStep(from *choice, price, gamma, momentum float64, lo, n int) {
	scale := 1 / (price + gamma)
	for i := range c.options {
		at := i*c.p.apart + lo
		aim, log := c.aim.data[at:][:n], c.log.data[at:][:n]
		kernel.Mix(aim, price*scale*from.logMarginal[i], from.gain.data[at:], 0, scale)
		if gamma > 0 {
			kernel.AddMix(aim, from.log.data[at:], 0, gamma*scale)
		}
		kernel.Mix(log, 0, aim, 0, 1+momentum)
		if momentum > 0 {
			kernel.AddMix(log, from.aim.data[at:], 0, -momentum)
		}
	}
	c.normalise(lo, n)
}

// hardStep makes each of n rows from lo certain of the option with the greatest
// gain + inertia·p. It returns the most gain that any row won by changing.
func (c *choice) hardStep(from *choice, inertia float64, lo, n int) (won float64) {
	apart := c.p.apart
	gain, p := from.gain.data, from.p.data
	for row := lo; row < lo+n; row++ {
		best, held, top := row, row, gain[row]+inertia*p[row]
		for at := row; at < c.options*apart; at += apart {
			c.log.data[at] = kernel.Floor
			if value := gain[at] + inertia*p[at]; value > top {
				best, top = at, value
			}
			if p[at] > p[held] {
				held = at
			}
		}
		c.log.data[best] = 0
		if row%c.p.width < c.p.length {
			won = max(won, gain[best]-gain[held])
		}
	}
	c.normalise(lo, n)
	return won
}

// isHard reports whether every row is certain of one option.
func (c *choice) isHard() bool {
	for layer := range c.p.layers {
		for _, negentropy := range c.p.at(c.options, layer)[:c.p.length] {
			if negentropy < -1e-15 {
				return false
			}
		}
	}
	return true
}
