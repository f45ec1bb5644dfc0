package theory

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/perturb/perturb/theory/internal/parallel"
)

// Solve searches for the agent that maximises the objective in p. F has local
// maxima, so the result is the best found with the effort allowed.
func Solve(ctx context.Context, p *Process, s Settings) (*Result, error) {
	sr, err := prepare(ctx, p, s)
	if err != nil {
		return nil, err
	}
	result, _ := sr.solve(sr.warmStart())
	if err := sr.conclude(result); err != nil {
		return nil, err
	}
	return result, nil
}

// solve searches at the target, starting from warm too unless that is nil. It
// returns nothing if it is cancelled.
func (sr *search) solve(warm *plan) (*Result, *plan) {
	best := sr.enumerate()
	if best == nil {
		best = sr.run(warm)
	}
	if sr.ctx.Err() != nil {
		return nil, nil
	}
	return sr.walker(0, 0).finish(best, exact)
}

// conclude records the work done, unless it was cut short.
func (sr *search) conclude(results ...*Result) error {
	if err := sr.ctx.Err(); err != nil {
		return err
	}
	for _, r := range results {
		_, r.Iterations = sr.spent()
	}
	return nil
}

// prepare checks the input and sets up its search.
func prepare(ctx context.Context, p *Process, s Settings) (*search, error) {
	s.Policy = cmp.Or(s.Policy, Optimal)
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if err := s.validate(p); err != nil {
		return nil, err
	}
	if !s.Recursive {
		s.States = min(s.States, p.Records())
	}
	pr, err := newProblem(p, s.Future, s.States, s.Recursive)
	if err != nil {
		return nil, err
	}
	sr := newSearch(ctx, pr, s)
	var policy [][]float64
	switch s.Policy {
	case Constant:
		row := make([]float64, pr.actions)
		row[s.Action] = 1
		policy = slices.Repeat([][]float64{row}, pr.records)
	case Given:
		policy = s.Table
	}
	sr.root = pr.planOf(&Agent{Policy: policy}, 1)
	if s.Policy == Boltzmann {
		sr.root = sr.walker(0, 0).boltzmann(sr.root)
	}
	sr.calibrate()
	return sr, nil
}

func (pr *problem) planOf(a *Agent, states int) *plan {
	layers := pr.layers(states)
	pl := &plan{model: pr.fromRows(a.Model, states, layers), policy: pr.fromRows(a.Policy, pr.actions, layers)}
	if a.Recursive {
		pl.start = a.Start
	}
	return pl
}

// warmStart returns Settings.Warm as a plan, or nil.
func (sr *search) warmStart() *plan {
	warm := sr.settings.Warm
	if warm == nil {
		return nil
	}
	pl := sr.planOf(warm, warm.states())
	if len(pl.model) > sr.maxStates { // More states than records.
		pl.model = sr.identity()
	}
	if sr.target.fixedPolicy {
		for a, column := range sr.root.policy {
			pl.policy[a] = slices.Repeat(column, sr.layers(len(pl.model)))
		}
	}
	return sr.target.loosened(pl, 1e-6)
}

// Climb returns what the agent becomes in at most the given number of steps,
// none of which lowers F, or of myopic steps if s.Policy is [Myopic]. Unlike
// [Solve] it stays at the nearest maximum, and keeps the states as they are.
// Of the other settings it reads Lambda, Mu and Future.
func Climb(ctx context.Context, p *Process, agent Agent, s Settings, steps int) (*Result, error) {
	e, pl, err := evaluatorFor(p, agent, s)
	if err != nil {
		return nil, err
	}
	e.ctx = ctx
	g, until := goal{lambda: s.Lambda, mu: s.Mu, fixedPolicy: p.Actions == 1, myopic: s.Policy == Myopic}, exact
	until.steps = steps
	pl = e.settle(pl, g, until)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := e.describe(pl, g)
	result.Iterations = e.evaluations
	return result, nil
}

// Evaluate returns the exact figures of an agent in p, keeping its states as
// they are. Its rows are weights, and a row of zeros is uniform. Of the
// settings it reads Lambda, Mu and Future.
func Evaluate(p *Process, agent Agent, s Settings) (*Result, error) {
	e, pl, err := evaluatorFor(p, agent, s)
	if err != nil {
		return nil, err
	}
	pl.converged = true
	result := e.describe(pl, goal{lambda: s.Lambda, mu: s.Mu})
	result.Iterations = 1
	return result, nil
}

func evaluatorFor(p *Process, agent Agent, s Settings) (*evaluator, *plan, error) {
	if err := cmp.Or(p.Validate(), s.validateObjective()); err != nil {
		return nil, nil, err
	}
	if err := agent.validate(p, false); err != nil {
		return nil, nil, err
	}
	pr, err := newProblem(p, s.Future, agent.states(), agent.Recursive)
	if err != nil {
		return nil, nil, err
	}
	return newEvaluator(context.Background(), pr, parallel.NewTeam(runtime.GOMAXPROCS(0))), pr.planOf(&agent, agent.states()), nil
}

// UpdateModel returns p(s|v) ∝ P(s)·exp(−E_S/λ), one step from the agent, or at
// λ = 0 the state of least E_S. For a recursive agent, E_S includes the
// look-ahead.
func UpdateModel(p *Process, agent Agent, s Settings) ([][]float64, error) {
	e, pl, err := evaluatorFor(p, agent, s)
	if err != nil {
		return nil, err
	}
	e.load(pl, goal{lambda: s.Lambda, mu: s.Mu, fixedPolicy: true, stateSwaysPolicy: agent.Recursive})
	e.differentiate(e.now)
	e.step(stride{inertia: tie})
	return e.rows(&e.trial.model.p, e.states), nil
}

// UpdatePolicy returns π(a|v) ∝ [π(a|v)^γ·P(a)^μ·exp(−E_A)]^(1/(μ+γ)), one step
// from the agent, or at μ = 0 the action of least E_A. E_A includes the
// look-ahead unless s.Policy is [Myopic]. In an open process γ = 1 never lowers
// F, whereas γ = 0, the equation for a maximum, may swing for ever.
func UpdatePolicy(p *Process, agent Agent, s Settings, gamma float64) ([][]float64, error) {
	if !isWeight(gamma) {
		return nil, invalid("gamma is %g, want a finite number of at least 0", gamma)
	}
	e, pl, err := evaluatorFor(p, agent, s)
	if err != nil {
		return nil, err
	}
	e.load(pl, goal{lambda: s.Lambda, mu: s.Mu, fixedModel: true, myopic: s.Policy == Myopic})
	e.differentiate(e.now)
	e.step(stride{gamma: gamma, inertia: tie})
	return e.rows(&e.trial.policy.p, e.actions), nil
}
