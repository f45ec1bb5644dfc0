package interactive

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/estimate"
)

// surprise is the share of each prediction that is spread over all futures. A
// solved or edited model may hold a future impossible, and then meet it.
const surprise = 1e-6

// scoreSteps is how many steps are scored at once, so that they stay in the cache.
const scoreSteps = 4096

// Score implements [agent.Learner]. The loss of a step is the mean, over the
// states that the agent may have drawn, of −log P(z|s,a).
func (l *learner) Score(ctx context.Context, lesson agent.Lesson) (*agent.Evaluation, error) {
	s, err := l.load(lesson.Snapshot, lesson.Recorded)
	if s == nil {
		return nil, err
	}
	j := newJudge(&s.Player)
	if len(s.Baseline) > 0 {
		j.baseline = newBaseline(s.Observations.Size(), s.Player.Future)
	}
	err = l.eachChunk(ctx, lesson.Episodes, &s.language, 0, func(h histories) (bool, error) {
		for i := range h.episodes {
			j.score(&h.episodes[i])
		}
		return false, nil
	})
	if err != nil || len(j.ledger.blocks) == 0 {
		return nil, err
	}
	total, information, interval := j.ledger.summary()
	steps := float64(total.steps)
	evaluation := &agent.Evaluation{PredictiveInformation: information, Interval: interval, LogLoss: total.loss / steps, Steps: total.steps}
	if j.baseline != nil {
		memoryless, markov := j.baseline.losses(s.Baseline)
		evaluation.Baselines = map[string]float64{agent.MemorylessBaseline: memoryless / steps, agent.MarkovBaseline: markov / steps}
	}
	return evaluation, nil
}

// A judge scores episodes one by one.
type judge struct {
	*player
	actions   int
	stateLoss []float64 // −log P(z|s,a), by action, future and state.
	// recordLoss holds the loss by record, action and future, or 0 until needed.
	// It is nil for a recursive player, or if it would be too large.
	recordLoss []float64
	ledger     ledger
	baseline   *baseline

	records          []int32
	buffer           []symbol
	losses           [scoreSteps]float64
	belief, previous []float64
}

func newJudge(p *player) *judge {
	actions, futures := p.Record.Alphabet.Actions, p.futures()
	j := &judge{
		player: p, actions: actions, ledger: ledger{futures: futures, length: 1},
		stateLoss: make([]float64, len(p.Prediction)), belief: make([]float64, p.States), previous: make([]float64, p.States),
	}
	for s := range p.States {
		for outcome, probability := range row(p.Prediction, s, actions*futures) {
			j.stateLoss[outcome*p.States+s] = max(-math.Log2((1-surprise)*probability+surprise/float64(futures)), 0)
		}
	}
	if cells := p.rows() * actions * futures; !p.Recursive && cells <= estimate.MaxCells {
		j.recordLoss = make([]float64, cells)
	}
	return j
}

// score adds the steps of an episode that have a record and a whole future.
func (j *judge) score(e *estimate.Episode) {
	all := futures(*e, j.Record.Alphabet.Observations, j.Future, &j.buffer)
	j.records = j.Record.Follow(*e, j.records)
	clear(j.belief)
	for first := j.Record.WarmUp(); first < len(all); first += scoreSteps {
		futures := all[first:min(first+scoreSteps, len(all))]
		losses := j.losses[:len(futures)]
		if j.recordLoss != nil {
			j.lookUp(e, first, futures, losses)
		} else {
			j.filter(e, first, futures, losses)
		}
		j.ledger.add(losses, futures)
		if j.baseline != nil {
			j.baseline.addSteps(e.Observations[first:], futures)
		}
	}
}

func (j *judge) lookUp(e *estimate.Episode, first int, futures []symbol, losses []float64) {
	known, width := j.recordLoss, j.ledger.futures
	outcomes, records, actions := j.actions*width, j.records[first:][:len(futures)], noActions[:]
	if e.Actions != nil {
		actions = e.Actions[first:]
	}
	actions, losses = actions[:len(futures)], losses[:len(futures)]
	for t, z := range futures {
		losses[t] = known[int(records[t])*outcomes+int(actions[t])*width+int(z)]
	}
	// Filling the gaps apart keeps the loop above in registers.
	for t, loss := range losses {
		if loss == 0 {
			v, outcome := int(records[t]), int(actions[t])*width+int(futures[t])
			if known[v*outcomes+outcome] == 0 {
				known[v*outcomes+outcome] = j.loss(row(j.Model, v, j.States), outcome)
			}
			losses[t] = known[v*outcomes+outcome]
		}
	}
}

var noActions [scoreSteps]symbol

// loss returns the mean loss over some states. An agent that has no state,
// because its model does not know the history, can only guess.
func (j *judge) loss(states []float64, outcome int) float64 {
	if slices.Max(states) == 0 {
		return math.Log2(float64(j.ledger.futures))
	}
	return floats.Dot(states, row(j.stateLoss, outcome, j.States))
}

// filter follows the distribution of a recursive agent's state, which episodes
// do not show. An action is evidence of the previous state that led to it.
func (j *judge) filter(e *estimate.Episode, first int, futures []symbol, losses []float64) {
	// faint keeps an action that the policy never takes from ruling out every state.
	const faint = 1e-9
	for t, z := range futures {
		v, a := int(j.records[first+t]), actionAt(e, first+t)
		j.belief, j.previous = j.previous, j.belief
		if !j.Recursive || slices.Max(j.previous) == 0 {
			clear(j.previous)
			j.previous[j.Start%j.stride()] = 1
		}
		clear(j.belief)
		for s, p := range j.previous {
			if p > faint*faint {
				r := v*j.stride() + s
				floats.AddScaled(j.belief, p*(j.Policy[r*j.actions+a]+faint), row(j.Model, r, j.States))
			}
		}
		if sum := floats.Sum(j.belief); sum > 0 {
			floats.Scale(1/sum, j.belief)
		}
		losses[t] = j.loss(j.belief, a*j.ledger.futures+int(z))
	}
}
