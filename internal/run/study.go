package run

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/internal/episode"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// curveRows is how much of a learning round is scored. That score is only a point
// on the learning curve, and these rows place it within about 0.002 bits.
const curveRows = 1 << 20

// study scores the snapshot that played a round, makes the next one unless the
// round was the evaluation, and stores both.
func (a *attempt) study(ctx context.Context, round int) error {
	learned := a.log.Learned
	learner, learns := a.agent.(agent.Learner)
	if !learns {
		return a.log.EndRound(nil, learned)
	}
	lessonOn := func(rows steps.Stream) agent.Lesson {
		return agent.Lesson{
			Snapshot: a.log.Learned.Snapshot, Episodes: a.episodes(rows),
			Round: round, Rounds: a.Rounds, Seed: episode.Seed(a.Seed, round, 0, episode.LessonRole),
		}
	}
	var evaluation *agent.Evaluation
	group, ctx := errgroup.WithContext(ctx)
	if len(learned.Snapshot) > 0 || round > a.Rounds {
		rows := a.log.Rows(round, round)
		if schema := a.log.Schema(); round <= a.Rounds {
			rows = schema.Head(rows, curveRows)
		}
		group.Go(func() (err error) {
			evaluation, err = learner.Score(ctx, lessonOn(rows))
			return a.slot.agent.blame(err)
		})
	}
	if round <= a.Rounds {
		a.status("%s: learning", a.roundName(round))
		first := round
		if learner.Replay() == agent.AllEpisodes {
			first = 1
		}
		group.Go(func() (err error) {
			learned, err = learner.Learn(ctx, lessonOn(a.log.Rows(first, round)))
			return a.slot.agent.blame(err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return a.log.EndRound(evaluation, learned)
}

// episodes yields logged rows as the agent sees them.
func (a *attempt) episodes(logged steps.Stream) space.Stream {
	schema := a.log.Schema()
	return func(yield func(*space.Episodes, error) bool) {
		for rows, err := range logged {
			if err != nil {
				yield(nil, err)
				return
			}
			chunk := schema.Episodes(rows)
			all := chunk.Observations
			chunk.Observations = nil
			for _, k := range a.observed {
				chunk.Observations = append(chunk.Observations, all[k])
			}
			if !yield(chunk, nil) {
				return
			}
		}
	}
}
