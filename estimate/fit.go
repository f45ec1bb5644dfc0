package estimate

import (
	"context"
	"fmt"
)

// Auto leaves a window to be chosen from the data.
const Auto = -1

// Recursion says whether the record is the state of an inferred machine.
type Recursion int

// The choices of recursion.
const (
	// RecursionAuto uses a machine if the data favour it and no window is given.
	RecursionAuto Recursion = iota
	RecursionOff
	// RecursionOn always infers a machine, and ignores the windows.
	RecursionOn
)

// Settings say what is known of the record. [Automatic] knows nothing.
type Settings struct {
	// PastObservations and PastActions are window lengths, or [Auto].
	PastObservations, PastActions int
	Recursion                     Recursion
	// MaxStates bounds a machine's recurrent states. Zero leaves it to the data.
	MaxStates int
}

// Automatic returns the settings that leave every choice to the data.
func Automatic() Settings { return Settings{PastObservations: Auto, PastActions: Auto} }

// Fit chooses what the settings leave open and estimates the process.
func Fit(ctx context.Context, alphabet Alphabet, episodes []Episode, settings Settings) (*Model, error) {
	if settings.PastObservations == Auto {
		settings.PastObservations = 1
	}
	record, err := Windows(alphabet, settings.PastObservations, max(settings.PastActions, 0))
	if err != nil {
		return nil, err
	}
	counts, err := NewCounts(record)
	if err != nil {
		return nil, err
	}
	if err := counts.Add(episodes...); err != nil {
		return nil, err
	}
	if n := totalSteps(episodes, record.WarmUp()); n < MinSteps {
		return nil, fmt.Errorf("%w: %d usable steps, want at least %d", ErrTooLittle, n, MinSteps)
	}
	return FromCounts(ctx, counts)
}

// FromCounts estimates the process for the record that was counted. The counts
// may be empty. The model keeps them, so they must not change while it is used.
func FromCounts(ctx context.Context, counts *Counts) (*Model, error) {
	if err := counts.validate(); err != nil {
		return nil, err
	}
	r := counts.Record
	m := &Model{Record: r, Counts: counts, Estimator: BackOff, States: r.Size(), Table: make([]float64, len(counts.N))}
	for i, n := range counts.N {
		m.Table[i] = float64(n) + 0.5
	}
	for i := range r.Size() * r.Alphabet.Actions {
		p := row(m.Table, i, r.Alphabet.Observations)
		m.weight = append(m.weight, sum(p))
		normalise(p)
	}
	for v := range r.Size() {
		m.State = append(m.State, v)
	}
	return m, ctx.Err()
}
