package estimate

import (
	"cmp"
	"context"
	"fmt"
)

// challenge returns a machine if it has more evidence than the lags, on the same
// steps, and otherwise the lags. If their memory ends sharply, the full search
// runs only when a quick one finds something that they have missed.
func challenge(ctx context.Context, lags *Model, episodes []Episode, maxStates int, sharp bool) (*Model, error) {
	r := lags.Record
	if sharp && !lags.periodic() {
		quick, sample := induce(ctx, r.Alphabet, thin(episodes, exploreSteps, exploreSteps/4), stateLimit(r.Alphabet, maxStates), machineWork(episodes)/8)
		machine, err := FromCounts(ctx, count(sample.synchronise(quick, episodes), episodes, r.WarmUp()))
		if err != nil {
			return nil, err
		}
		if !machine.beats(lags) && !knowsMore(machine.Record, r, episodes) {
			return lags, nil
		}
	}
	machine, err := fitMachine(ctx, r.Alphabet, episodes, maxStates, r.WarmUp())
	if err != nil {
		return nil, err
	}
	// A few lags may predict a cycle just as well, but its states are its phases.
	phases := machine.States > lags.States && machine.periodic()
	if !phases && !machine.beats(lags) {
		return lags, nil
	}
	return FromCounts(ctx, count(machine.Record, episodes, 0))
}

// beats compares a machine with lags, each after paying for its structure.
func (m *Model) beats(lags *Model) bool {
	width := m.Record.width()
	wiring := wiringPrice(m.Counts.N[:m.States*width], width)
	return m.States > 1 && m.evidence-wiring-machinePrice > lags.evidence-price(lags.Record.terms())
}

// knowsMore reports whether a machine's state helps to predict beside the lags.
func knowsMore(machine, lags Record, episodes []Episode) bool {
	size := lags.Size() * lags.width()
	if size*machine.Machine.Recurrent > maxChosenCells {
		return true
	}
	without := table{alphabet: lags.Alphabet, n: make([]int64, size)}
	with := table{alphabet: lags.Alphabet, n: make([]int64, size*machine.Machine.Recurrent)}
	var states, records []int32
	for _, e := range thin(episodes, sweepSteps, pieceSteps) {
		states, records = machine.Follow(e, states), lags.Follow(e, records)
		for t, v := range records {
			if state := int(states[t]); v != NoRecord && state < machine.Machine.Recurrent {
				cell := int(v)*lags.width() + e.outcome(t, lags.Alphabet)
				without.n[cell]++
				with.n[state*size+cell]++
			}
		}
	}
	_, gain := with.refinement(without, func(i int) int { return i % without.rows() })
	return gain > machinePrice
}

// fitMachine infers a machine, and estimates it from step skip on.
func fitMachine(ctx context.Context, alphabet Alphabet, episodes []Episode, maxStates, skip int) (*Model, error) {
	if stateLimit(alphabet, 0) < 2 {
		return nil, fmt.Errorf("%w: a recursive record with %d observation symbols and %d actions; their product may be at most %d",
			ErrTooLarge, alphabet.Observations, alphabet.Actions, maxMachineEdges/2)
	}
	best, sample := induce(ctx, alphabet, episodes, stateLimit(alphabet, maxStates), machineWork(episodes))
	return FromCounts(ctx, count(sample.synchronise(best, episodes), episodes, skip))
}

// stateLimit returns the most states a machine may have; 0 wishes for no limit.
func stateLimit(alphabet Alphabet, wish int) int {
	return min(cmp.Or(wish, maxMachineStates), maxMachineStates, maxMachineEdges/(alphabet.Actions*alphabet.Observations))
}

// periodic reports whether nothing is chosen and every record has one outcome.
func (m *Model) periodic() bool { return certain(m.Counts.N, m.Record.width()) }
