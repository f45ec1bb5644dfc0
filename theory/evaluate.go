package theory

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
	"github.com/perturb/perturb/theory/internal/parallel"
)

const (
	// block is the number of rows worked on at once, so that they stay in cache.
	block = 256
	// job is the number of rows given to a thread at once. Sums are taken by
	// job and then in order, so they do not depend on the number of threads.
	job = 4 * block
)

// A goal is what one climb maximises, and what it may change.
type goal struct {
	lambda, mu              float64
	fixedModel, fixedPolicy bool
	// stateSwaysPolicy says that a fixed policy depends on the previous state.
	stateSwaysPolicy bool
	// myopic leaves out what an action is worth through other steps.
	myopic bool
	// doubt is the chance that a recursive agent starts in a random state. A
	// little makes F favour machines that recover from the wrong state.
	doubt float64
}

// A point is an agent under evaluation. Information is in nats.
type point struct {
	model, policy    choice
	start, bestStart int

	rowP                                           columns
	joint                                          []float64 // P(s,a,z), padded.
	information, modelComplexity, policyComplexity float64
	objective                                      float64
}

// An evaluator computes F and its gradient, and holds the memory for doing so.
// It serves one thread of the search, and may use several threads itself.
type evaluator struct {
	*problem
	goal
	ctx  context.Context
	team *parallel.Team
	// work estimates the nanoseconds spent, and so stands in for a clock.
	work, evaluations int

	states, layers      int
	now, trial          *point
	modelAim, policyAim columns // Where the last step led, before momentum.

	// The rest describes the point last evaluated.
	fresh, accurate bool    // Nothing is evaluated since load; the chain was solved as asked.
	model, policy   columns // By site, with the column of Σ p·log p.
	siteP           columns
	siteShare       columns // P(site|row), with hidden state.
	outcomes        []columns
	logRatio        []float64 // log[P(z|s,a)/P(z)], padded.
	futureP         []float64

	chain                       *markov.Chain
	chains                      map[int]*markov.Chain // By number of layers.
	accuracy                    markov.Accuracy       // Of the next solve of the chain.
	first, visits, reward, bias []float64             // By site, in the chain's numbering.

	modelGain, policyGain, siteReward columns // By site.
	pairs, ahead, adjoint             columns // Workspace for long futures.
	partial                           []float64
	scratch                           [][]float64 // By worker.
}

func newEvaluator(ctx context.Context, pr *problem, team *parallel.Team) *evaluator {
	return &evaluator{
		problem: pr, ctx: ctx, team: team, now: new(point), trial: new(point),
		chains: map[int]*markov.Chain{}, scratch: make([][]float64, team.Workers()), outcomes: make([]columns, pr.future),
	}
}

// load makes pl the current point and evaluates it exactly. Nothing that was
// computed before has any effect on what follows.
func (e *evaluator) load(pl *plan, g goal) { e.loadAs(pl, g, markov.Full) }

func (e *evaluator) loadAs(pl *plan, g goal, accuracy markov.Accuracy) {
	e.goal, e.fresh, e.accuracy = g, true, accuracy
	e.states, e.layers = len(pl.model), e.problem.layers(len(pl.model))
	widest := min(block, e.layers*kernel.Pad(max(e.nodes, e.records)))
	for i := range e.scratch {
		e.scratch[i] = zeroed(e.scratch[i], widest*(e.states*e.actions+1))
	}
	e.loadChoice(&e.now.model, &e.trial.model, &e.modelAim, pl.model, g.fixedModel)
	e.loadChoice(&e.now.policy, &e.trial.policy, &e.policyAim, pl.policy, g.fixedPolicy)
	e.now.start = pl.start
	cells := kernel.Pad(e.states * e.actions * e.futures)
	for _, pt := range []*point{e.now, e.trial} {
		pt.rowP.reshape(1, e.layers, e.records)
		pt.joint = zeroed(pt.joint, cells)
	}
	e.logRatio = zeroed(e.logRatio, cells)
	e.siteP.reshape(1, e.layers, e.nodes)
	e.siteReward.reshape(1, e.layers, e.nodes)
	if e.record != nil {
		e.model.reshape(e.states+1, e.layers, e.nodes)
		e.policy.reshape(e.actions+1, e.layers, e.nodes)
		e.modelGain.reshape(e.states, e.layers, e.nodes)
		e.policyGain.reshape(e.actions, e.layers, e.nodes)
		e.siteShare.reshape(1, e.layers, e.nodes)
	}
	e.loadChain()
	e.evaluate(e.now)
}

func (e *evaluator) loadChoice(now, trial *choice, aim *columns, table [][]float64, fixed bool) {
	now.reshape(len(table), e.layers, e.records)
	trial.reshape(len(table), e.layers, e.records)
	aim.resize(len(table), e.layers, e.records)
	for i, column := range table {
		now.p.unpack(i, column)
	}
	e.blocks(len(now.p.whole(0)), func(worker, lo, n int) { now.normalise(e.scratch[worker], lo, n) })
	if fixed {
		copy(trial.p.data, now.p.data)
	}
}

// blocks covers rows with calls of do, in parallel.
func (e *evaluator) blocks(rows int, do func(worker, lo, n int)) {
	if rows <= block {
		do(0, 0, rows)
		return
	}
	e.team.For((rows+job-1)/job, func(worker, j int) {
		for lo := j * job; lo < min(rows, (j+1)*job); lo += block {
			do(worker, lo, min(block, rows-lo))
		}
	})
}

// evaluate fills in the figures of pt, whose model and policy are set.
func (e *evaluator) evaluate(pt *point) {
	e.evaluations++
	e.work += e.tableCost(e.states)
	if e.record == nil {
		e.model, e.policy = pt.model.p, pt.policy.p
	} else {
		e.spread(&e.model, &pt.model.p)
		e.spread(&e.policy, &pt.policy.p)
	}
	if e.fresh || e.loopMatters() {
		e.occupy(pt)
	}
	e.weighRows(pt)
	if e.fresh || e.futuresMatter() {
		e.predict()
	}
	e.tally(pt)
	e.measure(pt)
	e.fresh = false
}

// loopMatters reports whether the climb can change p(v).
func (e *evaluator) loopMatters() bool { return !e.open && (e.recursive || !e.fixedPolicy) }

// spread copies a table from rows to sites.
func (e *evaluator) spread(sites, rows *columns) {
	for column := range sites.count {
		for layer := range e.layers {
			to, from := sites.at(column, layer), rows.at(column, layer)
			for n, record := range e.record {
				to[n] = from[record]
			}
		}
	}
}

// collect averages a table from sites to rows, over P(site|row).
func (e *evaluator) collect(rows, sites *columns, count int) {
	for column := range count {
		clear(rows.whole(column))
		for layer := range e.layers {
			to, from, share := rows.at(column, layer), sites.at(column, layer), e.siteShare.at(0, layer)
			for n, record := range e.record {
				to[record] += share[n] * from[n]
			}
		}
	}
}

// unseen is the weight of a site of probability zero, so that averages over
// such sites are still defined.
const unseen = 1e-30

func (e *evaluator) weighRows(pt *point) {
	if e.record == nil {
		copy(pt.rowP.data, e.siteP.data)
		return
	}
	clear(pt.rowP.data)
	for layer := range e.layers {
		rowP, siteP, share := pt.rowP.at(0, layer), e.siteP.at(0, layer), e.siteShare.at(0, layer)
		for n, record := range e.record {
			rowP[record] += siteP[n] + unseen
		}
		for n, record := range e.record {
			share[n] = (siteP[n] + unseen) / rowP[record]
		}
	}
}

// tally sums P(s,a,z) = Σ p(site)·p(s|site)·π(a|site)·P(z|site,s,a).
func (e *evaluator) tally(pt *point) {
	cells, width, outcomes := len(pt.joint), e.siteP.width, &e.outcomes[e.future-1]
	jobs := (width + job - 1) / job
	e.partial = zeroed(e.partial, jobs*cells)
	e.blocks(width, func(worker, lo, n int) {
		joint := e.partial[lo/job*cells:]
		flow, acting := e.scratch[worker][:n], e.scratch[worker][n:]
		for a := range e.actions {
			for layer := range e.layers {
				kernel.Products(acting[layer*n:][:n], e.siteP.at(0, layer)[lo:], 0, e.policy.at(a, layer)[lo:], 0, 1)
			}
			for s := range e.states {
				kernel.Products(flow, e.model.at(s, 0)[lo:], width, acting, n, e.layers)
				kernel.AddDots(e.cell(joint, s, a), flow, outcomes.shared(a*e.futures, s)[lo:], outcomes.apart)
			}
		}
	})
	copy(pt.joint, e.partial)
	for j := 1; j < jobs; j++ {
		kernel.AddMix(pt.joint, e.partial[j*cells:], 0, 1)
	}
}

// cell returns the entries for (s,a) in a table by state, action and future.
func (pr *problem) cell(table []float64, s, a int) []float64 {
	return table[(s*pr.actions+a)*pr.futures:][:pr.futures]
}

// measure derives the marginals and the terms of F from the joint table.
func (e *evaluator) measure(pt *point) {
	clear(pt.model.marginal)
	clear(pt.policy.marginal)
	e.futureP = zeroed(e.futureP, e.futures)
	for s := range e.states {
		for a := range e.actions {
			joint, ratio := e.cell(pt.joint, s, a), e.cell(e.logRatio, s, a)
			mass := floats.Sum(joint)
			pt.model.marginal[s] += mass
			pt.policy.marginal[a] += mass
			for z, p := range joint {
				e.futureP[z] += p
				ratio[z] = p / mass
			}
		}
	}
	for i := range e.states * e.actions {
		for z, p := range e.futureP {
			e.logRatio[i*e.futures+z] = (e.logRatio[i*e.futures+z] + kernel.Tiny) / (p + kernel.Tiny)
		}
	}
	kernel.Log(e.logRatio, e.logRatio)
	kernel.Log(pt.model.logMarginal, pt.model.marginal)
	kernel.Log(pt.policy.logMarginal, pt.policy.marginal)
	pt.information = max(0, kernel.Dot(pt.joint, e.logRatio))
	pt.modelComplexity = pt.model.complexity(pt.rowP.whole(0))
	pt.policyComplexity = pt.policy.complexity(pt.rowP.whole(0))
	pt.objective = pt.information - e.lambda*pt.modelComplexity - e.mu*pt.policyComplexity
}
