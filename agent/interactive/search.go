package interactive

import (
	"context"
	"math"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/theory"
)

// An effort says how hard the solver searches a small estimate and a large one;
// see [theory.Settings]. A small one soon shows all its maxima. A large one is
// mostly noise and smoothing, so its best maximum is worth little more than a good one.
type effort struct{ small, large float64 }

var (
	finalEffort     = effort{1, 0.3}
	recordingEffort = effort{0.1, 0.3}
	roundEffort     = effort{0.03, 0.01}
	drawEffort      = effort{0.01, 0.005}
)

func (e *evidence) effort(of effort) float64 {
	const smallCells = 1 << 9
	if len(e.estimate.Table) <= smallCells && e.settings.Future == 1 {
		return of.small
	}
	return of.large
}

// warm returns an earlier player as a place to start from, if it can be one.
func (e *evidence) warm(p *player, s theory.Settings) *theory.Agent {
	if p.Recursive || p.States == 0 || !sameRecord(p.Record, e.shown) {
		return nil
	}
	earlier := p.agent()
	if p.States > s.States {
		earlier.Model = nil
	}
	return earlier
}

// solve returns the solution of an estimated process.
func (e *evidence) solve(ctx context.Context, p *theory.Process, s theory.Settings) (model.Solution, error) {
	search := solveToRest
	switch {
	case e.shown.Machine != nil:
		search = e.solveMachine
	case e.spared > 0:
		if s.States = min(s.States, e.spared); s.Warm != nil && len(s.Warm.Model) > 0 && len(s.Warm.Model[0]) > s.States {
			s.Warm = &theory.Agent{Policy: s.Warm.Policy}
		}
	case e.byData && s.Future > 1:
		search = e.solveSparingly
	}
	result, err := search(ctx, p, s)
	if err != nil {
		return model.Solution{}, err
	}
	return e.solution(result, s), nil
}

// solveToRest judges convergence by what an estimate can tell. The solver asks
// for the last digit, and in a large table runs out of steps long after the gains
// have sunk far below the error of sampling.
func solveToRest(ctx context.Context, p *theory.Process, s theory.Settings) (*theory.Result, error) {
	const climbs, steps, rest = 4, 30, negligible / 10
	result, err := theory.Solve(ctx, p, s)
	for i := 0; i < climbs && err == nil && result.Status == theory.IterationLimit && s.Policy == theory.Optimal; i++ {
		before := result
		if result, err = theory.Climb(ctx, p, before.Agent, s, steps); err != nil {
			return nil, err
		}
		if result.Iterations += before.Iterations; result.Objective < before.Objective+rest {
			before.Status = theory.Converged
			return before, nil
		}
	}
	return result, err
}

// negligible is a difference in bits that decides nothing.
const negligible = 1e-3

// solveMachine keeps a machine's states as the model. The solver alone would
// join those that predict alike, though the machine needs them to find its next
// state. Only a price or a cap that costs information gets a coarser model.
func (e *evidence) solveMachine(ctx context.Context, p *theory.Process, s theory.Settings) (*theory.Result, error) {
	machine := e.shown.Machine
	own := make([]int, machine.States)
	for state := range own {
		own[state] = state
	}
	whole := theory.Agent{Model: hardModel(own, machine.States), Policy: s.Table}
	fits := !e.config.States.Given || machine.Recurrent <= e.config.States.Value
	if s.Lambda == 0 && fits && s.Policy == theory.Given {
		return theory.Evaluate(p, whole, s)
	}
	coarse, err := solveToRest(ctx, p, s)
	if err != nil || !fits {
		return coarse, err
	}
	whole.Policy = coarse.Policy
	kept, err := theory.Evaluate(p, whole, s)
	if err != nil {
		return nil, err
	}
	kept.Status, kept.Iterations = coarse.Status, coarse.Iterations
	if s.Lambda > 0 && (kept.PredictiveInformation > coarse.PredictiveInformation+negligible || kept.Objective < min(coarse.Objective, 0)) {
		e.passedOver = kept
		return coarse, nil
	}
	return kept, nil
}

// solveSparingly adds states for as long as they gain more than the Bayesian
// information criterion charges. It serves futures above 1, for which the
// estimate does not say how many states the data support.
func (e *evidence) solveSparingly(ctx context.Context, p *theory.Process, s theory.Settings) (*theory.Result, error) {
	most := s.States
	// A state's futures follow from the one-step estimate, so they are far less free than their number.
	steps := max(float64(e.header.Data.Steps), 2)
	price := float64(s.Future*(p.Symbols-1)) * math.Log2(steps) / (2 * steps)
	s.Effort, s.Warm = min(s.Effort, recordingEffort.small), nil
	full, err := solveToRest(ctx, p, s)
	if err != nil {
		return nil, err
	}
	score := func(r *theory.Result) float64 { return r.PredictiveInformation - price*float64(r.States) }
	best := full
	for s.States = 1; s.States < min(most, full.States) && full.PredictiveInformation-price*float64(s.States) > score(best); s.States += 1 + s.States/8 {
		result, err := solveToRest(ctx, p, s)
		if err != nil {
			return nil, err
		}
		if score(result) > score(best) {
			best = result
		}
	}
	e.spared = max(best.States, 1)
	return best, nil
}
