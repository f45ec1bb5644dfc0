package interactive

import (
	"context"
	"math"
	"slices"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/theory"
)

// Bounds on the length of the episodes that a policy is planned for.
const shortestPlan, longestSparsePlan = 20, 100

// freshStarts is how often a round should begin anew, by a reset or because the
// system has forgotten its past, to show what a policy does on average.
const freshStarts = 10

// steer solves the closed loop. If that takes much of an episode to forget
// its start, its long run is one that the agent never lives to see, and may well
// rest on transitions that only smoothing allows. The loop is then solved with
// episodes of their real length or, if those are few, for a livelier policy.
//
// An estimate of many nodes and few steps is full of such traps, which also make it
// slow to solve. It is planned for short episodes from the outset.
func (e *evidence) steer(ctx context.Context, s theory.Settings) (model.Solution, error) {
	const fewNodes, stepsPerPair = 128, 100
	p, length := e.loop(e.estimate), max(e.tally.episodeLength(), shortestPlan)
	if p.Actions == 1 || !e.config.steers() {
		return e.solve(ctx, p, s)
	}
	patience := float64(e.header.Data.Steps) / float64(e.rounds) / freshStarts
	few := length > patience && len(e.tally.Ends) == 0 && s.Policy == theory.Optimal && s.Mu > 0
	if nodes := len(p.Start); nodes > fewNodes && nodes <= 1<<13 && e.header.Data.Steps < int64(stepsPerPair*len(p.Edges)) {
		e.truncation = 1 / min(length, longestSparsePlan)
		p, patience = e.loop(e.estimate), min(patience, 0.5/e.truncation)
	}
	solution, err := e.solve(ctx, p, s)
	if err == nil && few {
		solution, err = e.enliven(ctx, p, s, solution, int(max(patience, shortestPlan)))
	}
	if err == nil && e.truncation == 0 && float64(solution.MixingTime) > max(length/2, shortestPlan) {
		e.truncation = 1 / length
		solution, err = e.solve(ctx, e.loop(e.estimate), s)
	}
	if e.truncation > 0 {
		solution.EpisodeLength = int(math.Round(1 / e.truncation))
	}
	return solution, err
}

// enliven returns a policy that forgets its past within so many steps, or about
// as fast as the system can. The long run favours one that holds each reading
// for ages, which in a few episodes shows one reading and predicts nothing. To
// hold a reading the action must follow the history, so a higher μ ends that.
func (e *evidence) enliven(ctx context.Context, p *theory.Process, s theory.Settings, best model.Solution, patience int) (model.Solution, error) {
	mu, tried := s.Mu, []model.Solution{best}
	s.Effort, s.Warm = e.effort(roundEffort), nil
	for _, s.Mu = range []float64{0.05, 0.15, 0.4, 1} {
		if s.Mu <= mu || best.MixingTime <= patience {
			continue
		}
		var err error
		if best, err = e.solve(ctx, p, s); err != nil {
			return best, err
		}
		best.Settings.Mu, best.Settings.PlanningMu = mu, s.Mu
		best.Figures.Objective += (s.Mu - mu) * best.Figures.PolicyComplexity
		tried = append(tried, best)
	}
	if best.MixingTime > patience {
		patience = 2 * best.MixingTime
	}
	return tried[slices.IndexFunc(tried, func(t model.Solution) bool { return t.MixingTime <= patience })], nil
}
