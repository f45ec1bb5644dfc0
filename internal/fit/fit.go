// Package fit has the interactive learner study a recording. Start with [Run].
//
// Two studies run side by side. One sees only the earlier rows, down to which
// levels and bins there are, and is scored on the later ones. The other sees
// everything, and gives the model and the proposal.
package fit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/table"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// Result is what was learned from a recording.
type Result struct {
	Spec    environment.Spec // The recording's channels.
	Learned agent.Learned
	// Evaluation is nil if nothing is held out, or nothing held out can be scored.
	Evaluation *agent.Evaluation

	Steps   int // In unbroken histories.
	Missing int // Rows that broke a history.
	// Unseen counts the held-out rows that are not scored, because they hold a
	// level or label that no earlier row has.
	Unseen int

	excerpt *space.Episodes
}

// Run learns from a recording, whose last rows, to the share heldOut, are also
// used to judge a model that was made without them.
func Run(ctx context.Context, recording *table.Recording, s *Settings, heldOut float64) (*Result, error) {
	split := recording.Split(1 - heldOut)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result Result
	var judging sync.WaitGroup
	var unjudged error
	if heldOut > 0 {
		judging.Go(func() { result.Evaluation, result.Unseen, unjudged = judge(ctx, recording, s, split) })
	}
	err := result.learn(ctx, recording, s, split)
	if err != nil {
		cancel()
	}
	judging.Wait()
	switch {
	case err != nil: // A fault of the whole is one of the part too, and is the one to tell.
		return nil, err
	case errors.Is(unjudged, transport.ErrInvalid):
		return nil, fmt.Errorf("in the first %d rows, which are all that is left once %.3g%% are held out: %w; lower --held-out, to 0 for a model without an evaluation", split, 100*heldOut, unjudged)
	case unjudged != nil:
		return nil, unjudged
	}
	return &result, nil
}

// keepContinuous takes the levels off numbers that the learner is told to group,
// so that a value which first appears in a held-out row still has its bin. A
// setting without a name is for channels with levels only if none is continuous.
func keepContinuous(channels space.Space, columns []table.Column, grouped func(name string) bool) {
	all := grouped("") && !slices.ContainsFunc(channels, func(c space.Channel) bool { return !c.Discrete() })
	for i := range channels {
		if columns[i].Declared == nil && (all || grouped(channels[i].Name)) {
			channels[i].Levels = nil
		}
	}
}

// study is a learner that is to see only the first rows of a recording.
type study struct {
	agent.Learner
	observations, actions space.Space
	episodes              *space.Episodes
	gaps                  table.Gaps
}

func newStudy(ctx context.Context, recording *table.Recording, s *Settings, rows int) (*study, error) {
	var st study
	st.observations, st.actions = recording.Declare(rows)
	keepContinuous(st.observations, recording.Observations, s.bins)
	keepContinuous(st.actions, recording.Actions, s.levels)
	st.episodes, st.gaps = recording.Episodes(st.observations, st.actions, 0, rows)
	if len(st.episodes.Pieces) == 0 {
		return nil, transport.Errorf(transport.ErrInvalid, "too few rows: among %d, no two with readings follow each other in an episode", rows)
	}
	section, err := settings.From(s.Agent)
	if err != nil {
		return nil, err
	}
	setup := agent.Setup{Observations: st.observations, Actions: st.actions}
	if setup.Config, err = section.MarshalJSON(); err != nil {
		return nil, err
	}
	if err := setup.Validate(); err != nil {
		return nil, transport.Errorf(transport.ErrInvalid, "%w", err)
	}
	opened, err := interactive.Open(ctx, setup)
	if err != nil {
		return nil, err
	}
	st.Learner = opened.(agent.Learner)
	return &st, nil
}

// lesson returns a lesson of a round. The learner leaves the proposal and the
// model file to the last of two.
func (s *Settings) lesson(round int, episodes *space.Episodes) agent.Lesson {
	return agent.Lesson{Episodes: space.StreamOf(episodes), Round: round, Rounds: 2, Seed: s.Seed, Recorded: true}
}

func (r *Result) learn(ctx context.Context, recording *table.Recording, s *Settings, split int) error {
	st, err := newStudy(ctx, recording, s, recording.Rows)
	if err != nil {
		return err
	}
	r.Spec = environment.Spec{Observations: st.observations, Actions: st.actions}
	r.Steps, r.Missing = st.episodes.Rows()-len(st.episodes.Pieces), st.gaps.Missing
	from := max(0, min(split, recording.Rows-excerptRows))
	r.excerpt, _ = recording.Episodes(st.observations, st.actions, from, min(from+excerptRows, recording.Rows))
	r.Learned, err = st.Learn(ctx, s.lesson(2, st.episodes))
	return err
}

func judge(ctx context.Context, recording *table.Recording, s *Settings, split int) (_ *agent.Evaluation, unseen int, _ error) {
	st, err := newStudy(ctx, recording, s, split)
	if err != nil {
		return nil, 0, err
	}
	learned, err := st.Learn(ctx, s.lesson(1, st.episodes))
	if err != nil {
		return nil, 0, err
	}
	later, gaps := recording.Episodes(st.observations, st.actions, split, recording.Rows)
	lesson := s.lesson(2, later)
	lesson.Snapshot = learned.Snapshot
	evaluation, err := st.Score(ctx, lesson)
	return evaluation, gaps.Unseen, err
}
