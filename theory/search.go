package theory

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/perturb/perturb/theory/internal/markov"
	"github.com/perturb/perturb/theory/internal/parallel"
)

// The search runs rounds of independent walks. A walk climbs from a start, and
// then keeps disturbing its best plan and climbing again. Some walks start
// afresh, and others from the best plan so far. Work is counted rather than
// timed, and each walk has its own random stream, so threads change nothing.
const (
	walksPerRound = 8
	// baseWork is the work, in nanoseconds, given to a problem whose steps
	// cost baseCost. Larger problems get more, up to mostWork.
	baseWork, baseCost, mostWork = 4e8, 5e3, 3e9
	// patience is the number of fruitless moves that ends a walk.
	patience = 30
	// progress is the least gain, in nats, that counts as a new maximum.
	progress = 1e-6
	// startDoubt is goal.doubt during the search.
	startDoubt = 1e-3
)

var (
	glance = precision{gain: 1e-5, quiet: 1, steps: 6}
	rough  = precision{gain: 1e-6, quiet: 2, steps: 60}
	fine   = precision{gain: 1e-10, quiet: 3, steps: 400}
	exact  = precision{gain: 0, quiet: 12, steps: 20000}
)

// A search holds what all its walks share.
type search struct {
	*problem
	ctx      context.Context
	settings Settings
	target   goal
	// root is the plan with one state, and the policy if that is fixed.
	root    *plan
	cost    int // Of a step with every state in use.
	budget  int
	walkers []*walker
	team    *parallel.Team // Of the walkers.
}

// A walker is one thread of a search.
type walker struct {
	*search
	e   *evaluator
	rng *rand.Rand
}

func newSearch(ctx context.Context, pr *problem, s Settings) *search {
	sr := &search{problem: pr, ctx: ctx, settings: s, cost: pr.tableCost(pr.maxStates)}
	free := s.Policy == Optimal || s.Policy == Myopic
	sr.target = goal{
		lambda: s.Lambda, mu: s.Mu, fixedPolicy: !free || pr.actions == 1,
		stateSwaysPolicy: pr.recursive && s.Policy == Boltzmann,
	}
	sr.target.myopic = s.Policy == Myopic && !sr.target.fixedPolicy && !(pr.open && pr.future == 1)
	if pr.recursive {
		sr.target.doubt = startDoubt
	}
	if layers := pr.layers(pr.maxStates); !pr.open && (pr.recursive || !sr.target.fixedPolicy) {
		sr.cost += markov.Cost(pr.nodes*layers, len(pr.linkTo)*layers*layers)
	}
	sr.budget = int(s.Effort * min(mostWork, baseWork*math.Cbrt(max(1, float64(sr.cost)/baseCost))))

	// Large tables are shared among the threads, and small ones get a walk each.
	team := parallel.NewTeam(runtime.GOMAXPROCS(0))
	if pr.nodes > 4*job || sr.walks() == 1 {
		sr.walkers = []*walker{{search: sr, e: newEvaluator(ctx, pr, team)}}
		return sr
	}
	sr.team = team
	for range team.Workers() {
		sr.walkers = append(sr.walkers, &walker{search: sr, e: newEvaluator(ctx, pr, nil)})
	}
	return sr
}

// walks returns the number of walks in a round.
func (sr *search) walks() int { return max(1, min(walksPerRound, sr.budget/(1000*sr.cost))) }

// each runs numbered tasks on the walkers, each with its own random stream.
func (sr *search) each(first, count int, do func(w *walker, task int)) {
	sr.team.For(count, func(worker, task int) {
		w := sr.walkers[worker]
		w.rng = rand.New(rand.NewPCG(sr.settings.Seed, uint64(first+task)*0x9e3779b97f4a7c15))
		do(w, task)
	})
}

func (sr *search) spent() (work, evaluations int) {
	for _, w := range sr.walkers {
		work, evaluations = work+w.e.work, evaluations+w.e.evaluations
	}
	return work, evaluations
}

// run returns the best plan it finds, starting from warm too unless that is nil.
func (sr *search) run(warm *plan) *plan {
	var best *plan
	count := sr.walks()
	starts, sinceProgress, repeats := 0, 0, 0
	for round := 0; ; round++ {
		work, _ := sr.spent()
		settled := float64(sinceProgress) >= 16*sr.settings.Effort && float64(repeats) >= 6*sr.settings.Effort
		if round > 0 && (work >= sr.budget || settled || sr.ctx.Err() != nil) {
			return best
		}
		allowance := min(sr.budget-work, sr.budget/min(count, 3)) / count
		found := make([]*plan, count)
		sr.each(round*count, count, func(w *walker, task int) {
			limit := w.e.work + allowance
			switch {
			case task == 0 && round == 0 && warm != nil:
				found[task] = w.walk(w.settle(warm, sr.target, rough), limit)
			case task == count-1 && best != nil && (count > 1 || round%2 == 1):
				found[task] = w.walk(best, limit)
			default:
				found[task] = w.walk(w.sprout(starts+task), limit)
			}
		})
		starts += count
		for task, pl := range found {
			switch {
			case best == nil || pl.objective > best.objective+progress:
				sinceProgress, repeats = 0, 0
			case pl.objective > best.objective-progress && task < count-1:
				repeats++
			}
			sinceProgress++
			if best == nil || sr.prefers(pl, best) {
				best = pl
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

// walk disturbs and climbs until it runs out of patience, or its work reaches limit.
func (w *walker) walk(best *plan, limit int) *plan {
	best = w.simplify(w.settle(best, w.target, fine), fine)
	for failures := 0; failures < patience && w.e.work < limit && w.ctx.Err() == nil; failures++ {
		trial := w.settle(w.move(best), w.target, rough)
		if trial.objective < best.objective+level && (trial.objective < best.objective-100*progress || len(trial.model) >= len(best.model) && trial.converged) {
			continue
		}
		if trial = w.settle(trial, w.target, fine); !w.prefers(trial, best) {
			continue
		}
		if trial.objective > best.objective+progress {
			failures = 0
		}
		best = w.simplify(trial, fine)
	}
	return best
}

// settle returns the plan that pl leads to under g.
func (w *walker) settle(pl *plan, g goal, until precision) *plan {
	e := w.e
	until.steps = min(until.steps, max(100, w.budget/(2*w.cost)))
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
	if e.tracking() && accuracy == markov.Full {
		// A tracked distribution may linger where the plan no longer goes.
		e.load(pl, g)
		pl = e.snapshot(pl.converged && e.accurate)
	}
	return pl
}

// finish polishes the winner of a search and returns its result.
func (w *walker) finish(best *plan) *Result {
	best = w.simplify(w.settle(best, w.target, exact), exact)
	if w.target.stateSwaysPolicy {
		best = w.boltzmann(best)
	}
	result := w.e.describe(w.ordered(best), w.target)
	if !best.converged {
		result.Status = IterationLimit
	}
	return result
}
