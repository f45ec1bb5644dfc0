package theory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// With a fixed policy and no recursion, the best p(s|v) follows from P(s,a,z)
// alone. A curve is therefore traced on that small table, and the large one is
// only scratch.
const (
	// So many splits in a row that gain less than traceProgress end the work at
	// one λ. Local maxima are many only once every state is in use.
	roomyPatience, crowdedPatience, traceProgress = 2, 5, 1e-3
	// A model of fewer than smallTable entries gets more patience, as that is cheap.
	smallTable = 2048
	// traceBlock rows are worked on at once. It is no power of two, as columns
	// that far apart evict each other from the cache.
	traceBlock = 9 * kernel.Lanes
	// leastLambda keeps 1/λ finite; the model is hard long before.
	leastLambda = 1e-12
)

var (
	tracing    = precision{gain: 3e-5, steps: 20}
	unrivalled = math.Inf(-1)
)

// A code is a model given by P(s,a,z), with a row for each state.
type code struct {
	joint     [][]float64
	objective float64
}

// A bottleneck holds P(a,z|v) and P(v,a,z), with a column for each (a,z).
type bottleneck struct {
	given, flow   columns
	rowP, futureP []float64
}

// bottleneck returns the tables of the point last evaluated.
func (e *evaluator) bottleneck() *bottleneck {
	b := &bottleneck{rowP: slices.Clone(e.now.rowP.whole(0)), futureP: slices.Clone(e.futureP)}
	outcomes := e.rowOutcomes()
	b.given.reshape(outcomes.count, 1, e.records)
	b.flow.reshape(outcomes.count, 1, e.records)
	for c := range outcomes.count {
		kernel.Products(b.given.whole(c), outcomes.whole(c), 0, e.now.policy.p.whole(c/e.futures), 0, 1)
		kernel.Products(b.flow.whole(c), b.given.whole(c), 0, b.rowP, 0, 1)
	}
	return b
}

// A tracer is a walker on codes.
type tracer struct {
	*walker
	*bottleneck
	model          columns   // p(s|v) of the last step.
	weights, aim   []float64 // Of the next step, with and without momentum.
	logits, scores []float64 // Scratch.
}

// weigh fills a buffer with a row for each state: log P(s), and then the
// log[P(z|s,a)/P(z)]/λ whose mean over P(a,z|v) is the rest of its logit. It
// also returns I[{S,A};Z] − λ·H[S].
func (t *tracer) weigh(buffer []float64, joint [][]float64) (weights []float64, objective float64) {
	lambda, width := max(t.target.lambda, leastLambda), 1+t.given.count
	weights = zeroed(buffer, kernel.Pad(len(joint)*width))
	for s, state := range joint {
		row := weights[s*width:]
		for a := range t.actions {
			cell := t.cell(state, 0, a)
			mass := floats.Sum(cell) + kernel.Tiny
			row[0] += mass
			for z, p := range cell {
				row[1+a*t.futures+z] = (p/mass + kernel.Tiny) / (t.futureP[z] + kernel.Tiny)
			}
		}
	}
	kernel.Log(weights, weights)
	for s, state := range joint {
		row := weights[s*width:][:width]
		for c, p := range state {
			objective += p * (row[1+c] + lambda*row[0])
			row[1+c] /= lambda
		}
	}
	return weights, objective
}

// assign sets t.model from the weights, and joint from that. It returns H[S|V].
func (t *tracer) assign(joint [][]float64, weights []float64) (doubt float64) {
	states, width := len(joint), 1+t.given.count
	t.model.resize(states, 1, t.records)
	t.logits = slices.Grow(t.logits[:0], (states+1)*traceBlock)[:(states+1)*traceBlock]
	for lo := 0; lo < len(t.rowP); lo += traceBlock {
		n := min(traceBlock, len(t.rowP)-lo)
		model, negentropy := t.model.data[lo:], t.logits[states*n:][:n]
		for s := range states {
			kernel.Mix(t.logits[s*n:][:n], weights[s*width], t.given.data[lo:], t.given.apart, weights[s*width+1:][:width-1]...)
		}
		kernel.Softmax(model, t.model.apart, t.logits, n, states)
		kernel.Products(negentropy, model, t.model.apart, t.logits, n, states)
		doubt -= kernel.Dot(negentropy, t.rowP[lo:])
	}
	for s, state := range joint {
		clear(state)
		kernel.AddDots(state, t.model.whole(s), t.flow.data, t.flow.apart)
	}
	return doubt
}

// climb returns the code that joint leads to, in steps with momentum. It gives up
// once a few more steps like the last would not reach the rival objective.
func (t *tracer) climb(joint [][]float64, until precision, rival float64) code {
	best, trial := code{cloneTable(joint), unrivalled}, code{joint: cloneTable(joint)}
	t.aim, _ = t.weigh(t.aim, joint)
	t.weights = append(t.weights[:0], t.aim...)
	run := 0
	for range t.e.steps(until) {
		t.e.evaluations++
		doubt := t.assign(trial.joint, t.weights)
		t.weights, trial.objective = t.weigh(t.weights, trial.joint)
		trial.objective += t.target.lambda * doubt
		gain := trial.objective - best.objective
		if gain < 0 && run > 1 {
			copy(t.weights, t.aim)
			run = 0
			continue
		}
		if best, trial = trial, best; gain < until.gain*t.unit || best.objective+5*gain < rival {
			break
		}
		momentum := float64(run) / (float64(run) + 1.5)
		kernel.Mix(t.aim, 0, t.aim, 0, -momentum)
		kernel.AddMix(t.aim, t.weights, 0, 1+momentum)
		t.weights, t.aim, run = t.aim, t.weights, run+1
	}
	return best
}

// expand sets t.model to that of a code, and returns its P(s,a,z).
func (t *tracer) expand(c code) [][]float64 {
	joint := cloneTable(c.joint)
	t.weights, _ = t.weigh(t.weights, joint)
	t.assign(joint, t.weights)
	return joint
}

// split cuts so many states in two across a random direction. They are drawn in
// proportion to their variance along it.
func (t *tracer) split(c code, count int) [][]float64 {
	joint := t.expand(c)
	direction := make([]float64, t.given.count)
	for i := range direction {
		direction[i] = t.rng.NormFloat64()
	}
	n := len(t.rowP)
	t.scores = zeroed(t.scores, 2*n)
	score, work := t.scores[:n], t.scores[n:]
	kernel.Mix(score, 0, t.given.data, t.given.apart, direction...)
	kernel.Products(work, score, 0, score, 0, 1)
	kernel.Products(work, work, 0, t.rowP, 0, 1)
	mean, variance := make([]float64, len(joint)), make([]float64, len(joint))
	kernel.AddDots(variance, work, t.model.data, t.model.apart)
	for s, state := range joint {
		mass := floats.Sum(state) + unseen
		mean[s] = floats.Dot(state, direction) / mass
		variance[s] = max(0, variance[s]-mass*mean[s]*mean[s]) + 1e-9*mass
	}
	for range count {
		s := t.pick(variance)
		cut := mean[s] + 0.3*t.rng.NormFloat64()*math.Sqrt(variance[s]/(floats.Sum(joint[s])+unseen))
		variance[s] = 0
		for row, p := range t.model.whole(s) {
			work[row] = p * (0.5 + math.Copysign(0.5, score[row]-cut))
		}
		twin := make([]float64, len(direction))
		kernel.AddDots(twin, work, t.flow.data, t.flow.apart)
		for i, p := range twin {
			joint[s][i] = max(0, joint[s][i]-p)
		}
		joint = append(joint, twin)
	}
	return joint
}

// improve merges states that have drawn together. It then splits states, and
// past the cap merges as many, for as long as that pays.
func (t *tracer) improve(joint [][]float64) code {
	best := t.climb(joint, tracing, unrivalled)
	if _, fewer := t.gather(best.joint, 0.03, false); len(fewer) < len(joint) {
		rival := best.objective - tracing.gain*t.unit
		if trial := t.climb(fewer, tracing, rival); trial.objective > rival {
			best = trial
		}
	}
	crowded := min(max(crowdedPatience, smallTable*crowdedPatience/(len(t.rowP)*t.maxStates)), patience)
	for failures := 0; t.maxStates > 1 && t.ctx.Err() == nil; failures++ {
		if failures >= crowded || failures >= roomyPatience && len(best.joint) < t.maxStates {
			break
		}
		joint := t.split(best, t.splits(len(best.joint)))
		if excess := len(joint) - t.maxStates; excess > 0 {
			joint = t.climb(joint, precision{steps: 3}, unrivalled).joint
			joint = sumGroups(joint, t.unions(joint, excess))
		}
		trial := t.climb(joint, tracing, best.objective)
		lead := (trial.objective - best.objective) / t.unit
		if lead > traceProgress {
			failures = -1
		}
		if lead > tracing.gain || lead > 0 && len(joint) == len(best.joint) {
			best = trial
		}
	}
	return best
}

func sumGroups(rows [][]float64, group []int) [][]float64 {
	sums := newTable(slices.Max(group)+1, len(rows[0]))
	for i, g := range group {
		floats.Add(sums[g], rows[i])
	}
	return sums
}

// plan returns the model of a code, with the fixed policy.
func (t *tracer) plan(c code) *plan {
	t.expand(c)
	return &plan{model: t.model.packed(len(c.joint)), policy: t.root.policy}
}
