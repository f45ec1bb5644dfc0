package theory

import "context"

// Curve solves p at each λ, letting neighbouring solutions improve each other.
// The results are in the order of lambdas; s.Lambda is ignored.
func Curve(ctx context.Context, p *Process, s Settings, lambdas []float64) ([]*Result, error) {
	results := make([]*Result, len(lambdas))
	for i, lambda := range lambdas {
		s.Lambda = lambda
		var err error
		if results[i], err = Solve(ctx, p, s); err != nil {
			return nil, err
		}
	}
	return results, nil
}
