package report

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/solve"
	"github.com/perturb/perturb/model"
)

// exact is what `solve` gives for a trial's settings.
type exact struct {
	figures *model.Figures // Nil if the world is not known, or was not solved.
	skipped bool           // It could be solved, but not quickly.
}

// information returns the exact predictive information, or nil.
func (e exact) information() *float64 {
	if e.figures == nil {
		return nil
	}
	return &e.figures.PredictiveInformation
}

func (e exact) sentence() string {
	if e.figures == nil {
		return ""
	}
	return fmt.Sprintf("Solved from the world's equations, the same settings give %s with %s.", bits(e.figures.PredictiveInformation), model.Count(e.figures.States, "state"))
}

// skippedNote tells how to get what was skipped.
const skippedNote = "Exact solutions that would have held up the report are left out; “orchestrator report --exact” adds them."

// exactBudget is the [solvingCost] that a report may spend: that of a chain of
// eight spins, or of six small worlds. Work is counted and not timed, so a busy
// machine writes the same report.
const (
	exactBudget = 1 << 14
	leastCost   = exactBudget / 6 // A search makes many starts, however small its world.
)

// solvingCost estimates the work of a search from the entries of its largest table.
func solvingCost(t *experiment.Trial) float64 {
	known, config := t.Environment.World, t.Agent.Interactive
	spec := known.Spec()
	symbols, actions := float64(spec.Observations[0].Choices()), 1.0
	if len(spec.Actions) > 0 {
		actions = float64(spec.Actions[0].Choices())
	}
	nodes := math.Pow(symbols, float64(max(known.Memory(), config.PastObservations.Value))) * math.Pow(actions, float64(config.PastActions.Value))
	states := 8.0
	if config.States.Given {
		states = float64(config.States.Value)
	}
	if known.Memory() < 0 {
		world, err := known.World()
		if err != nil {
			return math.Inf(1)
		}
		nodes *= float64(world.States)
	}
	if config.Recursive.Value || known.Memory() < 0 && !config.PastObservations.Given {
		nodes *= states
	}
	future := float64(config.Future)
	return max(leastCost, nodes*actions*math.Pow(symbols, future)*min(states, nodes)*future)
}

// solveSoon starts to solve some trials, the first of them first if the budget
// does not cover all, and returns a function that waits for the answers.
func (r *report) solveSoon(ctx context.Context, trials ...int) func() map[int]exact {
	answers, budget := make([]exact, len(trials)), float64(exactBudget)
	var group errgroup.Group
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, index := range trials {
		if r.dir.Manifest.Command != rundir.Run {
			break
		}
		t := r.experiment.Trial(index)
		if solve.Check(t) != nil {
			continue
		}
		cost := solvingCost(t)
		if answers[i].skipped = cost > budget && !r.options.Exact; answers[i].skipped {
			continue
		}
		budget -= cost
		group.Go(func() (err error) {
			defer rescue(&err)
			cores <- struct{}{}
			defer func() { <-cores }()
			file, err := solve.Trial(ctx, t)
			if err == nil {
				figures := file.Figures // A copy, so that the file is not kept alive.
				answers[i].figures = &figures
			}
			return err
		})
	}
	return func() map[int]exact {
		if err := group.Wait(); err != nil {
			r.caution("The world could not be solved for comparison: %s", cut(err.Error(), 500))
		}
		byTrial := map[int]exact{}
		for i, index := range trials {
			byTrial[index] = answers[i]
		}
		return byTrial
	}
}
