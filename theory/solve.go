package theory

import (
	"context"
	"errors"
)

// Solve searches for the agent that maximises the objective in p.
func Solve(ctx context.Context, p *Process, s Settings) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// Evaluate returns the exact figures of an agent in p, keeping its states as
// they are. Of the settings it reads Lambda, Mu and Future.
func Evaluate(p *Process, agent Agent, s Settings) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// Curve solves p at each λ, letting neighbouring solutions improve each other.
// The results are in the order of lambdas; s.Lambda is ignored.
func Curve(ctx context.Context, p *Process, s Settings, lambdas []float64) ([]*Result, error) {
	return nil, errors.ErrUnsupported
}

// UpdateModel returns p(s|v) ∝ P(s)·exp(−E_S/λ), one step from the agent.
func UpdateModel(p *Process, agent Agent, s Settings) ([][]float64, error) {
	return nil, errors.ErrUnsupported
}

// UpdatePolicy returns π(a|v) ∝ [π(a|v)^γ·P(a)^μ·exp(−E_A)]^(1/(μ+γ)), one step
// from the agent.
func UpdatePolicy(p *Process, agent Agent, s Settings, gamma float64) ([][]float64, error) {
	return nil, errors.ErrUnsupported
}
