package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Limits on the additive model: its weights, and the products in one Hessian.
const (
	maxWeights     = 256
	maxHessianWork = 1 << 26
)

// logit is the model P(x | row) ∝ exp(Σ_f w[f][x]), where the features f of a
// row are a constant and the value of each term. The weights of symbol 0 are
// held at zero, and the rest have independent normal priors.
type logit struct {
	table
	free     int     // Weights per feature.
	used     []int   // The rows with counts.
	features [][]int // For each used row, where its features' weights start.
	w        []float64
}

// additive fits the logit model, and shrinks the counts towards it if they
// stray from it. Its evidence is −Inf where the model is too large to fit.
func (t table) additive() fitted {
	f := fitted{estimator: Additive, evidence: math.Inf(-1)}
	l := newLogit(t)
	if l == nil {
		return f
	}
	var w []float64
	// Effects of about one nat, then effects that make outcomes near certain.
	for _, precision := range []float64{1, 1.0 / 16} {
		if evidence := l.fit(precision); evidence > f.evidence {
			f.evidence, w = evidence, slices.Clone(l.w)
		}
	}
	if w == nil {
		return f
	}
	symbols := t.alphabet.Observations
	f.p = make([]float64, len(t.n))
	var features []int
	for i := range t.rows() {
		features = l.appendFeatures(features[:0], i)
		l.predict(row(f.p, i, symbols), w, features)
	}
	alpha, gain := spread(t.n, symbols, func(i int) []float64 { return row(f.p, i, symbols) })
	f.alpha = math.Inf(1)
	if gain > lagPrice {
		f.evidence, f.alpha = f.evidence+gain-lagPrice, alpha
		for i := range t.rows() {
			shrink(row(f.p, i, symbols), t.row(i), row(f.p, i, symbols), alpha)
		}
	}
	return f
}

func logitWeights(t table) int {
	features := 1
	for _, term := range t.terms {
		features += term.radix(t.alphabet)
	}
	return features * (t.alphabet.Observations - 1)
}

// logitFits reports whether the model has few weights, and is not just the table.
func logitFits(t table) bool {
	return len(t.terms) > 1 && t.alphabet.Observations > 1 && logitWeights(t) <= maxWeights
}

// newLogit returns nil if the model cannot or need not be fitted.
func newLogit(t table) *logit {
	if !logitFits(t) {
		return nil
	}
	l := &logit{table: t, free: t.alphabet.Observations - 1}
	for i := range t.rows() {
		if sum(t.row(i)) > 0 {
			l.used = append(l.used, i)
		}
	}
	features := len(t.terms) + 1
	if active := features * l.free; len(l.used) == 0 || len(l.used) > maxHessianWork/(active*active) {
		return nil
	}
	all := make([]int, 0, len(l.used)*features)
	for _, i := range l.used {
		all = l.appendFeatures(all, i)
		l.features = append(l.features, all[len(all)-features:])
	}
	l.w = make([]float64, logitWeights(t))
	return l
}

func (l *logit) appendFeatures(features []int, i int) []int {
	features = append(features, 0)
	first := 1
	for _, term := range l.terms {
		radix := term.radix(l.alphabet)
		features = append(features, (first+i%radix)*l.free)
		first, i = first+radix, i/radix
	}
	return features
}

func (l *logit) predict(p, w []float64, features []int) {
	const floor = 1e-15 // Keeps logarithms and Dirichlet means finite.
	clear(p)
	for _, f := range features {
		for x, weight := range w[f : f+l.free] {
			p[x+1] += weight
		}
	}
	top := slices.Max(p)
	for x := range p {
		p[x] = math.Exp(p[x]-top) + floor
	}
	normalise(p)
}

// posterior returns the log-likelihood of w less ½·precision·|w|².
func (l *logit) posterior(w []float64, precision float64) float64 {
	total := -precision / 2 * floats.Dot(w, w)
	p := make([]float64, l.free+1)
	for k, i := range l.used {
		l.predict(p, w, l.features[k])
		for x, count := range l.row(i) {
			if count > 0 {
				total += float64(count) * math.Log(p[x])
			}
		}
	}
	return total
}

// derivatives returns the gradient of the posterior, and minus its Hessian.
func (l *logit) derivatives(precision float64) (*mat.VecDense, *mat.SymDense) {
	size, free := len(l.w), l.free
	gradient, hessian := make([]float64, size), make([]float64, size*size)
	for i, w := range l.w {
		gradient[i], hessian[i*size+i] = -precision*w, precision
	}
	p := make([]float64, free+1)
	for k, i := range l.used {
		counts, features := l.row(i), l.features[k]
		total := float64(sum(counts))
		l.predict(p, l.w, features)
		for x := range free {
			expected := total * p[x+1]
			for _, f := range features {
				gradient[f+x] += float64(counts[x+1]) - expected
			}
			for y := range free {
				covariance := -expected * p[y+1]
				if x == y {
					covariance += expected
				}
				for j, f := range features {
					upper := hessian[(f+x)*size+y:]
					for _, g := range features[j:] {
						upper[g] += covariance
					}
				}
			}
		}
	}
	return mat.NewVecDense(size, gradient), mat.NewSymDense(size, hessian)
}

// fit moves l.w to the posterior's mode by Newton's method, and returns
// Laplace's approximation of the evidence, posterior − ½·ln det(H/precision).
func (l *logit) fit(precision float64) float64 {
	const tolerance, maxIterations = 0.01, 40
	posterior := l.posterior(l.w, precision)
	trial := make([]float64, len(l.w))
	for range maxIterations {
		gradient, hessian := l.derivatives(precision)
		var factor mat.Cholesky
		var step mat.VecDense
		if !factor.Factorize(hessian) || factor.SolveVecTo(&step, gradient) != nil {
			break
		}
		if mat.Dot(&step, gradient) < tolerance {
			return posterior - (factor.LogDet()-float64(len(l.w))*math.Log(precision))/2
		}
		for length := 1.0; length > 1e-3; length /= 2 {
			floats.AddScaledTo(trial, l.w, length, step.RawVector().Data)
			if value := l.posterior(trial, precision); value > posterior {
				posterior = value
				copy(l.w, trial)
				break
			}
		}
	}
	return math.Inf(-1)
}
