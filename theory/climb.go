package theory

import (
	"math"
	"slices"

	"github.com/perturb/perturb/theory/internal/kernel"
)

const (
	// tie is the gain that a hard row needs in order to change.
	tie = 1e-11
	// firstGamma, leastGamma and mostGamma bound the damping of soft steps.
	firstGamma, leastGamma, mostGamma = 0.25, 1e-4, 1e6
	// hardRetries is how many smaller sets of hard changes are tried after one fails.
	hardRetries = 4
)

// A precision says when a climb may stop.
type precision struct {
	gain  float64 // Steps that gain less than this, in nats, are quiet.
	quiet int     // This many quiet steps in a row end the climb.
	steps int     // So does this many steps.
}

// A stride says how boldly to step.
type stride struct {
	gamma, momentum float64 // Of soft rows.
	inertia         float64 // Of hard rows.
}

func (g goal) hardModel() bool  { return g.lambda == 0 && !g.fixedModel }
func (g goal) hardPolicy() bool { return g.mu == 0 && !g.fixedPolicy }
func (g goal) anySoft() bool    { return g.lambda > 0 && !g.fixedModel || g.mu > 0 && !g.fixedPolicy }

// step sets e.trial to one step from e.now. It returns the most gain that any
// hard row won by changing.
func (e *evaluator) step(by stride) (won float64) {
	modelGamma := by.gamma
	if !e.recursive {
		// The model's own step is exact, and is damped only as a last resort.
		modelGamma = max(0, by.gamma-2)
	}
	rows := len(e.now.rowP.whole(0))
	wins := make([]float64, (rows+job-1)/job)
	e.blocks(rows, func(_, lo, n int) {
		move := func(to, from *choice, price, gamma float64) {
			if price > 0 {
				to.softStep(from, price, gamma, by.momentum, lo, n)
				return
			}
			wins[lo/job] = max(wins[lo/job], to.hardStep(from, by.inertia, lo, n))
		}
		if !e.fixedModel {
			move(&e.trial.model, &e.now.model, e.lambda, modelGamma)
		}
		if !e.fixedPolicy {
			move(&e.trial.policy, &e.now.policy, e.mu, by.gamma)
		}
	})
	e.trial.start = e.now.bestStart
	return slices.Max(wins)
}

// accept makes the trial, which must be the point last evaluated, current.
func (e *evaluator) accept(differentiated bool) {
	if !differentiated {
		e.differentiate(e.trial)
	}
	e.now, e.trial = e.trial, e.now
}

// tracking reports whether p(v) is only approximate, so that F needs the
// correction that comes with the gradient.
func (e *evaluator) tracking() bool { return e.loopMatters() && !e.chain.Exact() }

// begin loads pl and rounds the rows that must be hard: to their likeliest
// option or, among options about as likely, the most gainful.
func (e *evaluator) begin(pl *plan, g goal) {
	e.load(pl, g)
	e.differentiate(e.now)
	if g.hardModel() && !e.now.model.isHard() || g.hardPolicy() && !e.now.policy.isHard() {
		e.step(stride{gamma: mostGamma, inertia: 10})
		e.evaluate(e.trial)
		e.accept(false)
	}
}

// climb takes steps that do not lower F, and reports whether it ran out of them
// before the limit. Soft rows take damped steps with Nesterov's momentum. Hard
// rows all change at once or, failing that, only those with most to gain.
func (e *evaluator) climb(until precision) (converged bool) {
	by := stride{gamma: firstGamma, inertia: tie}
	rounding := 2e-15 * (1 + e.lambda + e.mu)
	run, quiet, retries, released := 0, 0, 0, e.now.objective
	for range until.steps {
		if e.ctx.Err() != nil {
			return false
		}
		by.momentum = max(0, float64(run-1)/float64(run+2))
		won := e.step(by)
		if won == 0 && !e.anySoft() && e.trial.start == e.now.start {
			quiet = until.quiet
		} else {
			e.evaluate(e.trial)
			tracking := e.tracking()
			if tracking {
				e.differentiate(e.trial)
			}
			gain := e.trial.objective - e.now.objective
			switch {
			case gain >= -rounding:
				e.accept(tracking)
				if quiet++; gain*(1+by.gamma) > max(until.gain, rounding) {
					quiet = 0
				}
				run, by.gamma = run+1, max(leastGamma, 0.85*by.gamma)
			case won > 0:
				if retries++; retries > hardRetries {
					by.inertia = math.MaxFloat32
				} else {
					by.inertia = (by.inertia + won) / 2
				}
				run = 0
			case by.momentum > 0:
				run, by.gamma = 0, 2*by.gamma
			default:
				run, by.gamma = 0, max(4*by.gamma, 0.01)
				e.now.bestStart = e.now.start
				if tracking { // The fault may lie with the current estimate of F.
					e.evaluate(e.now)
					e.differentiate(e.now)
				}
			}
		}
		if quiet < until.quiet && by.gamma < mostGamma {
			continue
		}
		if by.inertia == tie || e.now.objective <= released+max(until.gain, rounding) {
			return true
		}
		by = stride{gamma: firstGamma, inertia: tie}
		run, quiet, retries, released = 0, 0, 0, e.now.objective
	}
	return false
}

// drift iterates the myopic equations, which climb nothing, and reports whether
// they reached a fixed point. Steps shorten while the policy swings back.
func (e *evaluator) drift(until precision) (converged bool) {
	by := stride{gamma: 1, inertia: tie}
	var last []float64
	for range until.steps {
		if e.ctx.Err() != nil {
			return false
		}
		won := e.step(by)
		swing, shift := e.movement(&e.trial.policy, &e.now.policy), e.movement(&e.trial.model, &e.now.model)
		size := kernel.Dot(swing, swing)*(1+by.gamma)*(1+by.gamma) + kernel.Dot(shift, shift)
		e.evaluate(e.trial)
		e.accept(false)
		if size < max(until.gain/1000, 1e-22) && won == 0 {
			return true
		}
		if last != nil && kernel.Dot(swing, last) < 0 {
			by.gamma = min(2*by.gamma, 100)
		} else {
			by.gamma = max(0.9*by.gamma, 0.02)
		}
		last = swing
	}
	return false
}

// movement returns the change in each probability, times √p(row).
func (e *evaluator) movement(to, from *choice) []float64 {
	rowP := e.now.rowP.whole(0)
	change := make([]float64, to.options*len(rowP))
	for i := range to.options {
		after, before := to.p.whole(i), from.p.whole(i)
		for row, p := range rowP {
			change[i*len(rowP)+row] = math.Sqrt(p) * (after[row] - before[row])
		}
	}
	return change
}
