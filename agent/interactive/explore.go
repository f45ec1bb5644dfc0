package interactive

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory"
)

const (
	// draws is the number of worlds drawn from the posterior in each round.
	draws = 4
	// drawnCells bounds histories × actions × observations over all the draws.
	drawnCells = 1 << 16
	// sureTries is the number of tries from which a draw would differ too little
	// from the estimate to be worth solving.
	sureTries = 500
	// curiosity weighs an action that has not been tried against the policy as a
	// whole. It falls with the square root of the tries.
	curiosity = 0.5
	// leastProbing is the share of steps in which a learning round acts
	// uniformly, so that it can still tell the effect of an action from that of
	// the history that usually leads to it.
	leastProbing = 0.04
	// blindProbing is that share for a model whose counts are not at hand.
	blindProbing = 0.2
)

// probe returns the policy for the next learning round. It is posterior
// sampling: the mean of the best policies for a few worlds that the data allow,
// so that an action is tried about as often as it may be the best one. Actions
// seldom tried get a bonus, because the posterior borrows from other histories
// and may be too sure of them.
func (e *evidence) probe(ctx context.Context, p *player) ([]float64, error) {
	actions := p.Record.Alphabet.Actions
	if actions == 1 {
		return nil, nil
	}
	s := e.settings
	s.Effort, s.Warm = e.effort(drawEffort), e.warm(p, s)
	source := rand.NewPCG(s.Seed, 1)
	policy, policies := slices.Clone(p.Policy), 1.0
	for draw, cells, unsure := 0, 0, e.unsure(); unsure && draw < draws && len(e.estimate.Table) <= drawnCells; draw++ {
		s.Seed = source.Uint64()
		world := e.loop(e.estimate.Sample(source))
		if cells += len(world.Edges) * world.Symbols; cells > drawnCells {
			break
		}
		result, err := theory.Solve(ctx, world, s)
		if err != nil {
			return nil, err
		}
		for v, best := range result.Policy {
			floats.Add(row(policy, v, actions), best)
		}
		policies++
	}
	for pair := range policy {
		tries := float64(e.counts.Tried(pair/actions, pair%actions))
		policy[pair] = policy[pair]/policies + (leastProbing+curiosity/math.Sqrt(1+tries))/float64(actions)
	}
	return policy, nil
}

// unsure reports whether any action still lacks tries after a history that matters.
func (e *evidence) unsure() bool {
	actions := e.shown.Alphabet.Actions
	for v, share := range e.counts.Frequencies() {
		for a := range actions {
			if share > 0.01/float64(e.shown.Size()) && e.counts.Tried(v, a) < sureTries {
				return true
			}
		}
	}
	return false
}

// probing returns the weights of the actions in a learning round.
func (p *player) probing() []float64 {
	if len(p.Probing) > 0 {
		return p.Probing
	}
	weights := slices.Clone(p.Policy)
	floats.Scale(1-blindProbing, weights)
	floats.AddConst(blindProbing/float64(p.Record.Alphabet.Actions), weights)
	return weights
}
