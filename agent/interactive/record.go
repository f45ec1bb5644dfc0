package interactive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perturb/perturb/estimate"
)

// A choice is a record, and the number of steps from which it was chosen.
type choice struct {
	Record estimate.Record `json:"record"`
	Steps  int             `json:"steps"`
}

// chooseRecord settles what the settings leave open, and counts the sample. The
// counts of an inherited model are added if they are of the same record.
func (s *study) chooseRecord(ctx context.Context) error {
	record, err := s.findRecord(ctx)
	if err != nil {
		return err
	}
	var counts *estimate.Counts
	if s.estimate != nil {
		counts = s.estimate.Counts
	} else if counts, err = estimate.NewCounts(record); err != nil {
		return err
	} else if err := counts.Add(s.sample.episodes...); err != nil {
		return err
	}
	s.tally = &tally{Record: counts.Record, N: counts.N}
	s.tally.addEnds(s.sample)
	s.sample = histories{}
	if prior := s.previous.Prior; prior != nil && sameRecord(prior.Record, counts.Record) {
		s.estimate = nil
		return counts.Merge(&estimate.Counts{Record: counts.Record, N: prior.N})
	}
	return nil
}

// A recording is refused if its windows would give a large model of which it can
// fill next to nothing.
const modestHistories, historiesPerStep = 1 << 16, 16

// findRecord either leaves an estimate, or returns the record to be counted.
//
// An inherited record is kept for as long as it rests on more data. A search is
// repeated only when the data have doubled, and when its answer is final, so that
// many rounds cost little more than one.
func (s *study) findRecord(ctx context.Context) (estimate.Record, error) {
	sizes := s.language.sizes()
	wanted := s.config.memory(sizes)
	given, err := estimate.Windows(sizes, max(wanted.PastObservations, 0), max(wanted.PastActions, 0))
	switch prior, earlier := s.previous.Prior, s.previous.Choice; {
	case err != nil:
		return given, err
	case s.lesson.Recorded && given.Size() > max(modestHistories, historiesPerStep*s.sampled):
		return given, fmt.Errorf("%w: %d steps for windows of %d histories; shorten agent.past_observations or agent.past_actions, or leave them on auto",
			estimate.ErrTooLittle, s.sampled, given.Size())
	case s.lesson.Recorded:
		return given, s.fitRecording(ctx, wanted)
	case prior != nil && s.config.admits(prior.Record) && prior.counts().Steps() > int64(s.sampled):
		return prior.Record, nil
	case s.config.fixesRecord(sizes):
		return given, nil
	case earlier != nil && earlier.Record.Alphabet == sizes && s.sampled < 2*earlier.Steps && !s.settled && !s.last():
		s.choice = earlier
		return earlier.Record, nil
	}
	if s.estimate, err = estimate.Fit(ctx, sizes, s.sample.episodes, wanted); errors.Is(err, estimate.ErrTooLittle) {
		return given, nil
	}
	for err == nil && sizes.Actions > 1 && s.config.steers() && misleads(s.estimate) {
		// Give up the gaps, first those between observations.
		r := s.estimate.Record
		if wanted.PastObservations == estimate.Auto {
			wanted.PastObservations = max(unbroken(r.ObservationLags), 1)
		} else {
			wanted.PastActions = unbroken(r.ActionLags)
		}
		s.estimate, err = estimate.Fit(ctx, sizes, s.sample.episodes, wanted)
	}
	if err == nil {
		s.choice = &choice{s.estimate.Record, s.sampled}
	}
	return given, err
}

func (s *study) fitRecording(ctx context.Context, wanted estimate.Settings) (err error) {
	wanted.MaxStates = s.config.States.Value
	if s.estimate, err = estimate.Fit(ctx, s.language.sizes(), s.sample.episodes, wanted); err != nil {
		return err
	}
	if err = estimate.Varies(s.sample.episodes); err != nil && len(s.config.Edges) > 0 {
		err = fmt.Errorf("%w (all fall into one bin of the edges given)", err)
	}
	return err
}

// misleads reports whether a policy cannot be planned on an estimate. Its closed
// loop shortens the gaps between lags if they are too many to follow. That does
// little harm to a small record, such as that of a dead time. In a large one, or
// one whose histories mostly never occur, the loop leads where the world does not.
func misleads(m *estimate.Model) bool {
	const smallCells = 1 << 13
	seen := slices.DeleteFunc(m.Counts.Frequencies(), func(p float64) bool { return p == 0 })
	return !m.ExactLoop() && (len(m.Table) > smallCells || 2*len(seen) < m.Record.Size())
}

// unbroken returns how many of the lags are 1, 2, 3 and so on.
func unbroken(lags []int) (n int) {
	for n < len(lags) && lags[n] == n+1 {
		n++
	}
	return n
}

func sameRecord(a, b estimate.Record) bool {
	if a.Machine != nil && b.Machine != nil {
		return a.Alphabet == b.Alphabet && slices.Equal(a.Machine.Start, b.Machine.Start) && slices.Equal(a.Machine.Next, b.Machine.Next)
	}
	return a.Alphabet == b.Alphabet && a.Machine == b.Machine &&
		slices.Equal(a.ObservationLags, b.ObservationLags) && slices.Equal(a.ActionLags, b.ActionLags)
}

// maxLengthenedCells bounds the counts of a record that is lengthened for the
// sake of a long future.
const maxLengthenedCells = 1 << 14

// memory returns what the settings say of the record to be counted.
//
// A future of several steps depends on the present history even after part of
// it has left the window. So given windows are counted longer, by the rest of
// the future, and the extra symbols are hidden from the agent.
func (c *Config) memory(sizes estimate.Alphabet) estimate.Settings {
	wanted := estimate.Automatic()
	wanted.Future = c.Future
	switch {
	case c.Recursive.Value:
		wanted.Recursion = estimate.RecursionOn
		return wanted
	case c.Recursive.Given:
		wanted.Recursion = estimate.RecursionOff
	}
	for extra := c.Future - 1; ; extra-- {
		if c.PastObservations.Given {
			wanted.PastObservations = c.PastObservations.Value + extra
		}
		if c.PastActions.Given && sizes.Actions > 1 {
			wanted.PastActions = c.PastActions.Value + extra
		}
		record, err := estimate.Windows(sizes, max(wanted.PastObservations, 0), max(wanted.PastActions, 0))
		if extra == 0 || err == nil && record.Size()*sizes.Actions*sizes.Observations <= maxLengthenedCells {
			return wanted
		}
	}
}

// shown returns the part of a counted record that the agent sees.
func (c *Config) shown(counted estimate.Record) estimate.Record {
	keep := func(lags []int, given bool, window int) []int {
		return slices.DeleteFunc(slices.Clone(lags), func(lag int) bool { return given && lag > window })
	}
	counted.ObservationLags = keep(counted.ObservationLags, c.PastObservations.Given, c.PastObservations.Value)
	counted.ActionLags = keep(counted.ActionLags, c.PastActions.Given, c.PastActions.Value)
	return counted
}

// admits reports whether the settings allow a record.
func (c *Config) admits(r estimate.Record) bool {
	if r.Machine != nil {
		return c.Recursive.Value || !c.Recursive.Given && !c.PastObservations.Given && !c.PastActions.Given
	}
	seen, done := r.Span()
	return !c.Recursive.Value &&
		(!c.PastObservations.Given || seen == c.PastObservations.Value && seen == len(r.ObservationLags)) &&
		(!c.PastActions.Given || done == c.PastActions.Value && done == len(r.ActionLags))
}
