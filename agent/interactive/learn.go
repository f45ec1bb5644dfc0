package interactive

import (
	"context"
	"errors"
	"math"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

// sampleSteps is how many of its first steps a live learner holds to choose its
// bins and its record. Later steps are only counted, so memory is bounded.
const sampleSteps = 1 << 20

// Learn implements [agent.Learner]. For a recording, a lesson before the last
// round gives only a snapshot to be scored: no model file and no proposal.
func (l *learner) Learn(ctx context.Context, lesson agent.Lesson) (agent.Learned, error) {
	previous, err := l.load(lesson.Snapshot, lesson.Recorded)
	if err != nil {
		return agent.Learned{}, err
	}
	if previous == nil {
		previous = new(snapshot)
	}
	s := &study{learner: l, lesson: lesson, previous: previous}
	if previous.Counts != nil || previous.Inherited {
		err = s.read(ctx, &previous.language, lesson.Episodes)
	} else {
		err = l.findBins(lesson.Episodes, lesson.Recorded, func(lang *language, stream space.Stream) error { return s.read(ctx, lang, stream) })
	}
	var learned agent.Learned
	if err == nil {
		learned, err = s.conclude(ctx)
	}
	for _, kind := range []error{estimate.ErrInvalid, estimate.ErrTooLarge, estimate.ErrTooLittle, estimate.ErrConstant} {
		if errors.Is(err, kind) {
			err = invalid("%w", err)
		}
	}
	return learned, refusal(err)
}

// A study is one call of Learn.
type study struct {
	*learner
	lesson   agent.Lesson
	previous *snapshot
	language *language

	// The episodes go into sample until the record is chosen, and into tally
	// from then on. The estimate is nil while it lags behind the tally.
	sample   histories
	sampled  int
	tally    *tally
	estimate *estimate.Model
	baseline *baseline
	choice   *choice
	// settled says that more episodes would not change the record or the bins.
	settled bool
}

func (s *study) last() bool { return s.lesson.Round >= s.lesson.Rounds }

// read takes in the episodes, and leaves the estimate.
func (s *study) read(ctx context.Context, lang *language, stream space.Stream) (err error) {
	if err := s.config.checkSize(lang.sizes(), maxHistories, maxCells); err != nil {
		return err
	}
	s.language, s.baseline = lang, newBaseline(lang.Observations.Size(), s.config.Future)
	counted := 0
	if p := s.previous; p.Counts != nil {
		if p.Player.Future != s.config.Future {
			return invalid("the snapshot was made for a future of %d, and the settings have %d", p.Player.Future, s.config.Future)
		}
		s.tally, s.settled = p.Counts, true
		copy(s.baseline.counts, p.Baseline)
		if s.Replay() == agent.AllEpisodes {
			counted = p.Round
		}
	}
	err = s.eachChunk(ctx, stream, lang, counted, func(h histories) (bool, error) {
		err := s.add(ctx, h)
		return s.tally == nil, err
	})
	if err != nil {
		return err
	}
	if s.tally == nil {
		s.settled = s.Replay() == agent.NewEpisodes
		if err := s.chooseRecord(ctx); err != nil {
			return err
		}
	}
	if s.estimate == nil {
		if s.estimate, err = estimate.FromCounts(ctx, s.tally.counts()); err != nil {
			return err
		}
		s.estimate.Future = s.config.Future
	}
	return nil
}

func (s *study) add(ctx context.Context, h histories) error {
	if s.tally == nil {
		n, limit := 0, s.sampleLimit()
		for ; n < len(h.episodes) && s.sampled < limit; n++ {
			s.sampled += h.episodes[n].Steps()
		}
		s.baseline.add(h.episodes[:n])
		s.sample = histories{append(s.sample.episodes, h.episodes[:n]...), append(s.sample.terminated, h.terminated[:n]...)}
		if h = (histories{h.episodes[n:], h.terminated[n:]}); len(h.episodes) == 0 {
			return nil
		}
		s.settled = true
		if err := s.chooseRecord(ctx); err != nil {
			return err
		}
	}
	s.estimate = nil
	s.tally.addEnds(h)
	return s.baseline.addBeside(s.tally.counts(), h.episodes)
}

func (s *study) sampleLimit() int {
	switch {
	case s.lesson.Recorded:
		return math.MaxInt
	case s.Replay() == agent.NewEpisodes:
		return 0
	}
	return sampleSteps
}

// conclude solves the estimate, and returns the snapshot and the model file.
func (s *study) conclude(ctx context.Context) (learned agent.Learned, err error) {
	last := s.last()
	e, err := s.newEvidence()
	if err != nil {
		return learned, err
	}
	next := &snapshot{language: *s.language, Round: s.lesson.Round, Baseline: s.baseline.counts, Inherited: s.previous.Inherited}
	if s.settled && !s.lesson.Recorded {
		next.Counts = s.tally
	} else {
		next.Prior, next.Choice = s.previous.Prior, s.choice
	}

	var file *model.File
	if s.lesson.Recorded {
		file, err = e.describeRecording(ctx, last)
	} else {
		file, err = e.chooseAgent(ctx, &s.previous.Player, last)
	}
	if err != nil {
		return learned, err
	}
	if next.Player, err = newPlayer(file, &file.Solution); err != nil {
		return learned, err
	}
	if !s.lesson.Recorded && !last && s.config.steers() {
		if next.Player.Probing, err = e.probe(ctx, &next.Player); err != nil {
			return learned, err
		}
	}
	if last || !s.lesson.Recorded {
		if learned.Model, err = file.Marshal(); err != nil {
			return learned, err
		}
	}
	learned.Snapshot, err = next.encode()
	return learned, err
}
