package theory

import (
	"iter"
	"math"
	"slices"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
)

const (
	// tie is the gain that a hard row needs in order to change.
	tie = 1e-11
	// firstGamma, leastGamma and mostGamma bound the damping of soft steps.
	firstGamma, leastGamma, mostGamma = 0.25, 1e-4, 1e6
	// hardRetries is how many smaller sets of hard changes are tried after one fails.
	hardRetries = 4
	// A climb along a narrow ridge ends when crawlSteps gain less than crawlGain.
	crawlSteps, crawlGain = 200, 1e-9
)

// A precision says when a climb may stop.
type precision struct {
	gain  float64 // Steps that gain less than this, in nats, are quiet.
	quiet int     // This many quiet steps in a row end the climb.
	steps int     // So does this many steps,
	work  int     // or, unless it is zero, this much work.
}

// steps counts until a climb must give up.
func (e *evaluator) steps(until precision) iter.Seq[int] {
	return func(yield func(int) bool) {
		began := e.work
		for i := 0; i < until.steps && (until.work == 0 || e.work-began < until.work) && e.ctx.Err() == nil && yield(i); i++ {
		}
	}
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
	e.blocks(rows, func(worker, lo, n int) {
		move := func(to, from *choice, aim *columns, price, gamma float64) {
			if price > 0 {
				to.softStep(from, aim, price, gamma, by.momentum, e.scratch[worker], lo, n)
				return
			}
			wins[lo/job] = max(wins[lo/job], to.hardStep(from, by.inertia, e.scratch[worker], lo, n))
		}
		if !e.fixedModel {
			move(&e.trial.model, &e.now.model, &e.modelAim, e.lambda, modelGamma)
		}
		if !e.fixedPolicy {
			move(&e.trial.policy, &e.now.policy, &e.policyAim, e.mu, by.gamma)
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

// settle returns the plan that pl leads to under g.
func (e *evaluator) settle(pl *plan, g goal, until precision) *plan {
	accuracy := markov.Rough
	if until.gain <= fine.gain {
		accuracy = markov.Full
	}
	e.begin(pl, g, accuracy)
	if g.myopic && !g.fixedPolicy {
		pl = e.snapshot(e.drift(until))
	} else {
		pl = e.snapshot(e.climb(until))
	}
	if e.tracking() && accuracy == markov.Full && e.ctx.Err() == nil {
		// A tracked distribution may linger where the plan no longer goes.
		e.load(pl, g)
		pl = e.snapshot(pl.converged && e.accurate)
	}
	return pl
}

// begin loads pl and rounds the rows that must be hard: to their likeliest
// option or, among options about as likely, the most gainful.
func (e *evaluator) begin(pl *plan, g goal, accuracy markov.Accuracy) {
	e.loadAs(pl, g, accuracy)
	e.differentiate(e.now)
	if g.hardModel() && !e.now.model.isHard() || g.hardPolicy() && !e.now.policy.isHard() {
		e.step(stride{gamma: mostGamma, inertia: 10})
		e.evaluate(e.trial)
		e.accept(false)
	}
}

// A pace adapts the stride of a climb to what became of its last steps.
type pace struct {
	stride
	// least keeps γ clear of where steps last failed, since steps at the edge
	// of stability leave no room for momentum.
	least        float64
	run, retries int // Steps since the last failure, and failed sets of hard changes.
}

func newPace() pace { return pace{stride: stride{gamma: firstGamma, inertia: tie}, least: leastGamma} }

func (p *pace) succeed() {
	p.run++
	p.least = max(leastGamma, 0.99*p.least)
	p.gamma, p.momentum = max(p.least, 0.8*p.gamma), float64(p.run-1)/float64(p.run+2)
}

// fail shortens the stride after a step in which hard rows won this much.
func (p *pace) fail(won float64) {
	switch {
	case won > 0 && p.retries < hardRetries:
		p.retries, p.inertia = p.retries+1, (p.inertia+won)/2
	case won > 0:
		p.inertia = math.MaxFloat32
	case p.momentum > 0:
		p.gamma = max(2*p.gamma, 0.003)
		p.least = min(p.gamma, 1)
	default:
		p.gamma = max(4*p.gamma, 0.01)
	}
	p.run, p.momentum = 0, 0
}

// climb takes steps that do not lower F, and reports whether it ran out of them
// before the limit. Soft rows take damped steps with Nesterov's momentum. Hard
// rows all change at once or, failing that, only those with most to gain.
func (e *evaluator) climb(until precision) (converged bool) {
	rounding := 2e-15 * (1 + e.lambda + e.mu) * (1 + math.Sqrt(float64(e.nodes))/16)
	by, quiet, released := newPace(), 0, e.now.objective
	milestone := math.Inf(-1)
	for step := range e.steps(until) {
		if step%crawlSteps == 0 {
			if e.now.objective < milestone+crawlGain {
				return true
			}
			milestone = e.now.objective
		}
		won := e.step(by.stride)
		if won == 0 && !e.anySoft() && e.trial.start == e.now.start {
			quiet = until.quiet
		} else if gain := e.try(rounding, by.momentum == 0 && won == 0); gain >= -rounding {
			if quiet++; gain > rounding && gain*(1+by.gamma) > until.gain {
				quiet = 0
			}
			by.succeed()
		} else {
			by.fail(won)
		}
		if quiet < until.quiet && by.gamma < mostGamma {
			continue
		}
		// Hard rows that were held back get another chance if anything has changed.
		if by.inertia == tie || e.now.objective <= released+max(until.gain, rounding) {
			return true
		}
		by, quiet, released = newPace(), 0, e.now.objective
	}
	return false
}

// try evaluates the trial, accepts it unless F falls by more than rounding, and
// returns the gain. If a plain step fails, the estimate of F may be at fault.
func (e *evaluator) try(rounding float64, plain bool) float64 {
	e.evaluate(e.trial)
	tracking := e.tracking()
	if tracking {
		e.differentiate(e.trial)
	}
	gain := e.trial.objective - e.now.objective
	switch {
	case gain >= -rounding:
		e.accept(tracking)
	case plain:
		if tracking {
			e.evaluate(e.now)
			e.differentiate(e.now)
		}
		e.now.bestStart = e.now.start
	}
	return gain
}

// drift iterates the myopic equations, which climb nothing, and reports whether
// they reached a fixed point. Steps shorten while the policy swings back.
func (e *evaluator) drift(until precision) (converged bool) {
	by := stride{gamma: 1, inertia: tie}
	var last []float64
	for range e.steps(until) {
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
