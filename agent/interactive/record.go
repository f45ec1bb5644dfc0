package interactive

import (
	"slices"

	"github.com/perturb/perturb/estimate"
)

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
	wanted.MaxStates = c.States.Value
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
