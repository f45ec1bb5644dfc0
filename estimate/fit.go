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
	// Future becomes the model's. It has no say in any choice.
	Future int
}

// Automatic returns the settings that leave every choice to the data.
func Automatic() Settings { return Settings{PastObservations: Auto, PastActions: Auto} }

// Fit chooses what the settings leave open and estimates the process. Time is
// at most linear in the steps.
func Fit(ctx context.Context, alphabet Alphabet, episodes []Episode, settings Settings) (*Model, error) {
	if settings.Recursion == RecursionOn {
		settings.PastObservations, settings.PastActions = 0, 0
	}
	record, err := settings.givenRecord(alphabet, episodes)
	if err != nil {
		return nil, err
	}
	if settings.Recursion == RecursionOn {
		return fitMachine(ctx, alphabet, episodes, settings.MaxStates, 0)
	}
	openObservations := settings.PastObservations == Auto && alphabet.Observations > 1
	openActions := settings.PastActions == Auto && alphabet.Observations > 1 && alphabet.Actions > 1
	sharp := false
	if openObservations || openActions {
		if record, sharp, err = chooseLags(ctx, record, episodes, settings); err != nil {
			return nil, err
		}
	}
	lags, err := fitLags(ctx, record, episodes, settings.Future)
	open := settings.Recursion == RecursionAuto && openObservations && (openActions || alphabet.Actions == 1)
	if err != nil || !open || record.width() > maxMachineWidth {
		return lags, err
	}
	return challenge(ctx, lags, episodes, settings.MaxStates, sharp)
}

// givenRecord checks the input, and returns the windows that are not open.
func (s Settings) givenRecord(alphabet Alphabet, episodes []Episode) (Record, error) {
	if s.Recursion < RecursionAuto || s.Recursion > RecursionOn || s.MaxStates < 0 {
		return Record{}, fmt.Errorf("%w: recursion %d with at most %d states", ErrInvalid, s.Recursion, s.MaxStates)
	}
	given := func(window int) int {
		if window == Auto {
			return 0
		}
		return window
	}
	record, err := Windows(alphabet, given(s.PastObservations), given(s.PastActions))
	if err != nil {
		return Record{}, err
	}
	if s.PastObservations == Auto {
		// Finding no memory because none could be looked for would be a false answer.
		if _, err := Windows(alphabet, 1, given(s.PastActions)); err != nil {
			return Record{}, err
		}
	}
	if err := alphabet.check(episodes); err != nil {
		return Record{}, err
	}
	if n := totalSteps(episodes, record.WarmUp()); n < MinSteps {
		return Record{}, fmt.Errorf("%w: %d steps to learn from, want at least %d; learning starts at row %d of each episode",
			ErrTooLittle, n, MinSteps, record.WarmUp()+2)
	}
	return record, nil
}

// count returns the counts of checked episodes, from step skip on or later.
func count(r Record, episodes []Episode, skip int) *Counts {
	counts := &Counts{Record: r, N: make([]int64, r.Size()*r.width())}
	counts.add(episodes, max(skip, r.WarmUp()))
	return counts
}

// fitLags also counts the symbols in the gaps, for the nodes of the process.
func fitLags(ctx context.Context, r Record, episodes []Episode, future int) (*Model, error) {
	m, err := FromCounts(ctx, count(r, episodes, 0))
	if err != nil {
		return nil, err
	}
	m.Future = future
	if nodes := m.nodes(); nodes.Size() > r.Size() {
		m.visits = count(nodes, episodes, r.WarmUp()).Frequencies()
	}
	return m, nil
}
