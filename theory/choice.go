package theory

import (
	"math"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// A choice is a distribution for each row, the model or the policy, with what
// is needed to step away from it.
type choice struct {
	options int
	// p has a column for each option, and then one of Σ p·log p.
	p columns
	// gain is ∂F/∂p over p(row), leaving out the price of complexity. Only
	// differences within a row mean anything.
	gain                  columns
	marginal, logMarginal []float64
}

func (c *choice) reshape(options, layers, records int) {
	c.options = options
	c.p.reshape(options+1, layers, records)
	c.gain.resize(options, layers, records)
	c.marginal, c.logMarginal = zeroed(c.marginal, kernel.Pad(options)), zeroed(c.logMarginal, kernel.Pad(options))
}

// The methods that follow work on the n rows from lo, with logits as scratch.

// normalise turns weights into probabilities, none of them quite zero.
func (c *choice) normalise(logits []float64, lo, n int) {
	for i := range c.options {
		kernel.Log(logits[i*n:][:n], c.p.at(i, 0)[lo:])
	}
	c.softmax(logits, lo, n)
}

func (c *choice) softmax(logits []float64, lo, n int) {
	p := c.p.data[lo:]
	kernel.Softmax(p, c.p.apart, logits, n, c.options)
	kernel.Products(c.p.at(c.options, 0)[lo:][:n], p, c.p.apart, logits, n, c.options)
}

// complexity returns the mutual information between row and option, in nats.
func (c *choice) complexity(rowP []float64) float64 {
	return max(0, kernel.Dot(rowP, c.p.whole(c.options))+c.entropy())
}

func (c *choice) entropy() float64 { return -kernel.Dot(c.marginal, c.logMarginal) }

// softStep sets
//
//	p ∝ [from.p^γ · marginal^price · exp(gain)]^(1/(price+γ))
//
// and then carries on past that, by momentum times the way from where the last
// step aimed, which aim remembers.
func (c *choice) softStep(from *choice, aim *columns, price, gamma, momentum float64, logits []float64, lo, n int) {
	scale := 1 / (price + gamma)
	for i := range c.options {
		aim, logit := aim.at(i, 0)[lo:][:n], logits[i*n:][:n]
		if momentum > 0 {
			kernel.Mix(logit, 0, aim, 0, -momentum)
		} else {
			clear(logit)
		}
		if offset := price * scale * from.logMarginal[i]; gamma > 0 {
			kernel.Log(aim, from.p.at(i, 0)[lo:])
			kernel.Mix(aim, offset, aim, 0, gamma*scale)
			kernel.AddMix(aim, from.gain.at(i, 0)[lo:], 0, scale)
		} else {
			kernel.Mix(aim, offset, from.gain.at(i, 0)[lo:], 0, scale)
		}
		kernel.AddMix(logit, aim, 0, 1+momentum)
	}
	c.softmax(logits, lo, n)
}

// hardStep makes each row certain of the option with the greatest
// gain + inertia·p. It returns the most gain that any row won by changing.
func (c *choice) hardStep(from *choice, inertia float64, logits []float64, lo, n int) (won float64) {
	for row := range n {
		gain, p := from.gain.data[lo+row:], from.p.data[lo+row:]
		best, held, top := 0, 0, math.Inf(-1)
		for i := range c.options {
			logits[i*n+row] = kernel.Floor
			if value := gain[i*from.gain.apart] + inertia*p[i*from.p.apart]; value > top {
				best, top = i, value
			}
			if p[i*from.p.apart] > p[held*from.p.apart] {
				held = i
			}
		}
		logits[best*n+row] = 0
		if best != held && (lo+row)%c.p.width < c.p.length {
			won = max(won, gain[best*from.gain.apart]-gain[held*from.gain.apart])
		}
	}
	c.softmax(logits, lo, n)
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
