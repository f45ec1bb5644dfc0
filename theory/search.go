package theory

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/stat"

	"github.com/perturb/perturb/theory/internal/kernel"
	"github.com/perturb/perturb/theory/internal/markov"
	"github.com/perturb/perturb/theory/internal/parallel"
)

// The search runs rounds of independent walks. A walk climbs from a start, and
// then keeps disturbing its best plan and climbing again. Some walks start
// afresh, and others from the best plan so far. Work is counted rather than
// timed, and each walk has its own random stream, so threads change nothing.
const (
	walksPerRound = 8
	// patience is the number of fruitless moves that ends a walk.
	patience = 30
	// baseWork is the work, in nanoseconds, given to a problem whose steps
	// cost baseCost. Larger problems get more, up to mostWork.
	baseWork, baseCost, mostWork = 4e8, 5e3, 2e9
	// sharedCost is the least cost of a step that is worth sharing among threads.
	sharedCost = 5e5
	// progress is the least gain, in nats, that counts as a new maximum.
	progress = 1e-6
	// startDoubt is goal.doubt during the search.
	startDoubt = 1e-3
)

var (
	glance = precision{gain: 1e-5, quiet: 1, steps: 3}
	rough  = precision{gain: 1e-6, quiet: 2, steps: 60}
	fine   = precision{gain: 1e-10, quiet: 3, steps: 400}
	exact  = precision{gain: 1e-15, quiet: 12, steps: 10000}
)

// A search holds what all its walks share.
type search struct {
	*problem
	ctx      context.Context
	settings Settings
	target   goal
	// root is the plan with one state, and the policy if that is fixed.
	root *plan
	// unit scales the search's tolerances and annealing prices, so that a world
	// with little to predict is searched as well as any.
	unit            float64
	cost            int          // Of a step with every state in use.
	budget, reserve int          // The usual work, and the most if the result is in doubt.
	evaluators      []*evaluator // By worker of team.
	team            *parallel.Team
}

// A walker is one thread of a search.
type walker struct {
	*search
	target goal // Its own, since a curve has several at once.
	e      *evaluator
	rng    *rand.Rand
}

func newSearch(ctx context.Context, pr *problem, s Settings) *search {
	sr := &search{problem: pr, ctx: ctx, settings: s, unit: 1, cost: pr.tableCost(pr.maxStates)}
	free := s.Policy == Optimal || s.Policy == Myopic
	sr.target = goal{
		lambda: s.Lambda, mu: s.Mu, fixedPolicy: !free || pr.actions == 1,
		stateSwaysPolicy: pr.recursive && s.Policy == Boltzmann,
	}
	sr.target.myopic = s.Policy == Myopic && !sr.target.fixedPolicy && (!pr.open || pr.future > 1)
	if pr.recursive {
		sr.target.doubt = startDoubt
	}
	if layers := pr.layers(pr.maxStates); !pr.open && (pr.recursive || !sr.target.fixedPolicy) {
		sr.cost += markov.Cost(pr.nodes*layers, len(pr.linkTo)*layers*layers)
	}
	sr.settings.Effort = cmp.Or(s.Effort, 1)
	sr.budget = int(sr.settings.Effort * min(mostWork, baseWork*math.Cbrt(max(1, float64(sr.cost)/baseCost))))
	if s.Effort == 0 && sr.walks() > 1 && !sr.target.myopic { // Any fixed point is an answer.
		sr.reserve = int(min(mostReserve, reserveFactor*float64(sr.budget)))
	}

	// Large tables are shared among the threads, and small ones get a walk each.
	team := parallel.NewTeam(runtime.GOMAXPROCS(0))
	if pr.nodes > 4*job || sr.walks() == 1 && sr.cost > sharedCost {
		sr.evaluators = []*evaluator{newEvaluator(ctx, pr, team)}
		return sr
	}
	sr.team = team
	for range team.Workers() {
		sr.evaluators = append(sr.evaluators, newEvaluator(ctx, pr, nil))
	}
	return sr
}

// calibrate sets unit from what a lossless model of the nodes would predict.
func (sr *search) calibrate() {
	e := sr.evaluators[0]
	e.loadAs(sr.root, goal{fixedPolicy: true}, markov.Rough)
	outcomes, information := &e.outcomes[sr.future-1], stat.Entropy(e.futureP)
	log, weight := make([]float64, outcomes.width), make([]float64, outcomes.width)
	for column := range outcomes.count {
		kernel.Log(log, outcomes.at(column, 0))
		kernel.Products(log, log, 0, outcomes.at(column, 0), 0, 1)
		kernel.Products(weight, e.siteP.data, 0, e.policy.at(column/sr.futures, 0), 0, 1)
		information += kernel.Dot(weight, log)
	}
	sr.unit = min(max(5*information, 1e-4), 1)
}

// walks returns the number of walks in a round.
func (sr *search) walks() int { return max(1, min(walksPerRound, sr.budget/(1000*sr.cost))) }

// walker returns a thread's walker, aimed at the target and with the task's own
// random stream.
func (sr *search) walker(worker, task int) *walker {
	rng := rand.New(rand.NewPCG(sr.settings.Seed, uint64(task)*0x9e3779b97f4a7c15))
	return &walker{search: sr, target: sr.target, e: sr.evaluators[worker], rng: rng}
}

// each runs count tasks in parallel, with the random streams from first on.
func (sr *search) each(first, count int, do func(w *walker, task int)) {
	sr.team.For(count, func(worker, task int) { do(sr.walker(worker, first+task), task) })
}

func (sr *search) spent() (work, evaluations int) {
	for _, e := range sr.evaluators {
		work, evaluations = work+e.work, evaluations+e.evaluations
	}
	return work, evaluations
}

// run returns the best plan it finds, starting from warm too unless that is nil.
func (sr *search) run(warm *plan) *plan {
	var best *plan
	var ranks standings
	count := sr.walks()
	sinceProgress, repeats := 0, 0
	before, _ := sr.spent()
	for round := 0; ; round++ {
		work, _ := sr.spent()
		work -= before
		settled := work >= sr.budget/8 && float64(sinceProgress) >= 32*sr.settings.Effort && float64(repeats) >= 8*sr.settings.Effort
		if round > 0 && (work >= sr.budget || settled || sr.ctx.Err() != nil) {
			return sr.persist(best, &ranks, round*count, before+sr.reserve)
		}
		allowance := min(sr.budget-work, sr.budget/min(count, 3)) / count
		found := make([]*plan, count)
		resumed := best != nil && (count > 1 || round%2 == 1) // By the last walk.
		sr.each(round*count, count, func(w *walker, task int) {
			limit := w.e.work + allowance
			switch {
			case task == 0 && round == 0 && warm != nil:
				found[task] = w.walk(w.settle(warm, sr.target, rough), 0, limit)
			case task == count-1 && resumed:
				found[task] = w.walk(best, 0, limit)
			default:
				found[task] = w.walk(w.sprout(round*count+task), 0, limit)
			}
		})
		for task, pl := range found {
			switch {
			case best == nil || pl.objective > best.objective+progress*sr.unit:
				sinceProgress, repeats = 0, 0
			case pl.objective > best.objective-progress*sr.unit && task < count-1:
				repeats++
			}
			sinceProgress++
			if best == nil || sr.prefers(pl, best) {
				best = pl
			}
			if sr.reserve > 0 {
				ranks.add(sr, pl, task < count-1 || !resumed)
			}
		}
	}
}

// prefers is beats, except that a myopic plan must first be a fixed point.
func (sr *search) prefers(pl, other *plan) bool {
	if sr.target.myopic && pl.converged != other.converged {
		return pl.converged
	}
	return pl.beats(other)
}

// walk disturbs and climbs until it runs out of patience, or its work reaches
// limit. It moves on from a worse plan, too, if that loses about heat or less.
func (w *walker) walk(best *plan, heat float64, limit int) *plan {
	best = w.simplify(w.settle(best, w.target, fine), fine)
	here := best
	for failures := 0; failures < patience && w.e.work < limit && w.ctx.Err() == nil; failures++ {
		trial := w.settle(w.move(here), w.target, rough)
		if heat > 0 && trial.objective > here.objective-heat*w.rng.ExpFloat64() {
			here = trial
		}
		// A trial that is slightly behind may still win, by climbing on or by
		// doing as well with fewer states.
		promising := !trial.converged || len(trial.model) < len(best.model)
		if lead := (trial.objective - best.objective) / w.unit; lead < -1e-4 || lead < fine.gain && !promising {
			continue
		}
		if trial = w.settle(trial, w.target, fine); !w.prefers(trial, best) {
			continue
		}
		if trial.objective > best.objective+w.unit*progress {
			failures = -1
		}
		best = w.simplify(trial, fine)
		here = best
	}
	return best
}

// settle returns the plan that pl leads to under g, in steps that the budget allows.
func (w *walker) settle(pl *plan, g goal, until precision) *plan {
	until.steps = min(until.steps, max(250, w.budget/(2*w.cost)))
	until.gain, until.work = until.gain*w.unit, 4*until.steps*w.cost // A slow chain makes steps dear.
	return w.e.settle(pl, g, until)
}

// finish polishes the winner of a search and returns its result, and itself.
func (w *walker) finish(best *plan, until precision) (*Result, *plan) {
	best = w.simplify(w.settle(best, w.target, until), until)
	if w.target.stateSwaysPolicy {
		best = w.boltzmann(best)
	}
	return w.e.describe(w.ordered(best), w.target), best
}
