package estimate

import (
	"errors"
	"fmt"
)

// Symbol numbers an observation or an action, from 0.
type Symbol = uint16

// Limits of size.
const (
	// MaxSymbols bounds each alphabet.
	MaxSymbols = 1 << 16
	// MaxLag is the furthest a record looks back.
	MaxLag = 64
	// MaxCells bounds records × actions × observations. The records alone are
	// bounded by [theory.MaxRecords].
	MaxCells = 1 << 23
	// MinSteps is the least number of steps that Fit accepts.
	MinSteps = 10
)

// Errors that the caller's input can cause. They arrive wrapped with details.
var (
	ErrInvalid   = errors.New("invalid input")
	ErrTooLarge  = errors.New("record too large")
	ErrTooLittle = errors.New("too few rows")
	ErrConstant  = errors.New("the observation is constant")
)

// Episode is one unbroken history. Step t takes Actions[t] after seeing
// Observations[t], and the world answers with Observations[t+1].
type Episode struct {
	Observations []Symbol
	// Actions is one shorter than Observations. It may be nil when there is
	// only one action.
	Actions []Symbol
}

// Steps returns the number of actions taken.
func (e Episode) Steps() int { return max(len(e.Observations)-1, 0) }

// slice returns the steps from one up to another.
func (e Episode) slice(from, to int) Episode {
	if e.Actions != nil {
		e.Actions = e.Actions[from:to]
	}
	e.Observations = e.Observations[from : to+1]
	return e
}

// Alphabet gives the number of distinct symbols of each kind. A process that
// is only watched has one action.
type Alphabet struct {
	Observations int `json:"observations"`
	Actions      int `json:"actions"`
}

func (a Alphabet) validate() error {
	if min(a.Observations, a.Actions) < 1 || max(a.Observations, a.Actions) > MaxSymbols {
		return fmt.Errorf("%w: %d observation symbols and %d action symbols, want 1 to %d of each",
			ErrInvalid, a.Observations, a.Actions, MaxSymbols)
	}
	return nil
}

// check reports the first episode that is ragged or leaves the alphabet.
func (a Alphabet) check(episodes []Episode) error {
	for i, e := range episodes {
		if len(e.Actions) != e.Steps() && (a.Actions > 1 || e.Actions != nil) {
			return fmt.Errorf("%w: episode %d has %d observations and %d actions, want %d actions",
				ErrInvalid, i, len(e.Observations), len(e.Actions), e.Steps())
		}
		if top := largest(e.Observations); top >= a.Observations {
			return fmt.Errorf("%w: episode %d has observation %d, want less than %d", ErrInvalid, i, top, a.Observations)
		}
		if top := largest(e.Actions); top >= a.Actions {
			return fmt.Errorf("%w: episode %d has action %d, want less than %d", ErrInvalid, i, top, a.Actions)
		}
	}
	return nil
}

func largest(symbols []Symbol) int {
	// Four at a time is three times faster than slices.Max, and every step passes here.
	var top Symbol
	for ; len(symbols) >= 4; symbols = symbols[4:] {
		top = max(top, max(max(symbols[0], symbols[1]), max(symbols[2], symbols[3])))
	}
	for _, x := range symbols {
		top = max(top, x)
	}
	return int(top)
}

// Varies returns an error wrapping [ErrConstant] if the episodes hold fewer
// than two different observations. [Fit] accepts such data, because a live
// learner may meet them and must go on; a recording like that is a mistake.
func Varies(episodes []Episode) error {
	first, rows := -1, 0
	for _, e := range episodes {
		for _, x := range e.Observations {
			if first >= 0 && int(x) != first {
				return nil
			}
			first = int(x)
			rows++
		}
	}
	return fmt.Errorf("%w: all %d rows have the same value, so there is nothing to predict", ErrConstant, rows)
}

// totalSteps counts the steps that have at least skip steps before them.
func totalSteps(episodes []Episode, skip int) int {
	n := 0
	for _, e := range episodes {
		n += max(e.Steps()-skip, 0)
	}
	return n
}
