package theory

import (
	"errors"
	"fmt"
)

// ErrInvalid is wrapped by every error that reports bad input.
var ErrInvalid = errors.New("theory: invalid input")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// A SizeError refuses a problem that is too large to enumerate.
type SizeError struct {
	What  string  // What was counted, in the plural.
	Size  float64 // How many there would be.
	Limit int
}

func (e *SizeError) Error() string {
	return fmt.Sprintf("theory: %.10g %s are too many to enumerate, the limit is %d", e.Size, e.What, e.Limit)
}

// Unwrap returns [ErrInvalid].
func (e *SizeError) Unwrap() error { return ErrInvalid }

// A RowError reports a state of a [World] whose transitions under one action
// do not sum to 1. A Sum of 0 means that the state has no way out.
type RowError struct {
	State, Action int
	Sum           float64
}

func (e *RowError) Error() string {
	return fmt.Sprintf("theory: transitions from state %d under action %d sum to %g, want 1", e.State, e.Action, e.Sum)
}

// Unwrap returns [ErrInvalid].
func (e *RowError) Unwrap() error { return ErrInvalid }
