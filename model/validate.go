package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits of size.
const (
	MaxLag     = 64        // The furthest a record looks back.
	MaxFutures = 1 << 12   // The most different futures.
	MaxStates  = 1<<16 - 1 // Transient ones included.
)

// sumTolerance lets probabilities be typed with three decimals.
const sumTolerance = 2e-3

// Validate reports the first fault in the file, by the path of its key. The
// other methods expect a valid file.
func (f *File) Validate() error {
	switch {
	case f.Format != Format:
		return fmt.Errorf("format is %q, want %q", f.Format, Format)
	case f.Version < 1 || f.Version > Version:
		return fmt.Errorf("version is %d, want 1 to %d", f.Version, Version)
	case len(f.Observations.Variables) == 0:
		return errors.New("observations.variables is empty, want at least one")
	}
	if err := cmp.Or(within("observations", f.Observations.Validate()), within("actions", f.Actions.Validate())); err != nil {
		return err
	}
	if f.Future < 1 || f.Future > MaxLag || f.Future > 1 && math.Pow(float64(f.Observations.Size()), float64(f.Future)) > MaxFutures {
		return fmt.Errorf("future is %d, want at least 1, and at most %d different futures", f.Future, MaxFutures)
	}
	if err := within("record", f.validateRecord()); err != nil {
		return err
	}
	if err := f.validateSolution(&f.Solution); err != nil || f.Proposal == nil {
		return err
	}
	return within("proposal", f.validateProposal())
}

// Futures returns the number of different futures.
func (f *File) Futures() int { return int(math.Pow(float64(f.Observations.Size()), float64(f.Future))) }

// within puts a key before the path with which an error begins.
func within(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s.%w", key, err)
}

// each validates the items of a list.
func each[T any](key string, items []T, validate func(*T) error) error {
	for i := range items {
		if err := validate(&items[i]); err != nil {
			return fmt.Errorf("%s[%d].%w", key, i, err)
		}
	}
	return nil
}

func length(key string, got, want int) error {
	if got != want {
		return fmt.Errorf("%s has %d entries, want %d", key, got, want)
	}
	return nil
}

func below(key string, limit int, values ...int) error {
	for _, value := range values {
		if value < 0 || value >= limit {
			return fmt.Errorf("%s holds %d, want 0 to %d", key, value, limit-1)
		}
	}
	return nil
}

func indices(key string, values []int, count, limit int) error {
	return cmp.Or(length(key, len(values), count), below(key, limit, values...))
}

func probability(key string, p float64) error {
	if !(p >= 0 && p <= 1+sumTolerance) {
		return fmt.Errorf("%s holds %v, want a probability from 0 to 1", key, p)
	}
	return nil
}

func distribution(key string, p []float64, count int) error {
	sum := 0.0
	for _, value := range p {
		if err := probability(key, value); err != nil {
			return err
		}
		sum += value
	}
	if len(p) == count && math.Abs(sum-1) > sumTolerance {
		return fmt.Errorf("%s sums to %.6g, want 1", key, sum)
	}
	return length(key, len(p), count)
}

func distributions(key string, table [][]float64, rows, columns int) error {
	for i, row := range table {
		if err := distribution(fmt.Sprintf("%s[%d]", key, i), row, columns); err != nil {
			return err
		}
	}
	return length(key, len(table), rows)
}

func ascending[T int | float64](values []T) bool {
	return slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
}

// Validate reports the first fault in the alphabet.
func (a *Alphabet) Validate() error {
	if err := each("variables", a.Variables, (*Variable).validate); err != nil {
		return err
	}
	size := 1.0
	for i := range a.Variables {
		size *= float64(a.Variables[i].Size())
	}
	if size != float64(len(a.Symbols)) {
		return fmt.Errorf("symbols has %d entries, want %g: one for each combination of the variables' values", len(a.Symbols), size)
	}
	return nil
}

func (v *Variable) validate() error {
	switch {
	case v.Channel == "":
		return errors.New("channel is missing")
	case len(v.Elements) > 0 && (len(v.Elements) != 2 || v.Elements[0] < 0 || v.Elements[0] > v.Elements[1]):
		return fmt.Errorf("elements is %v, want the first and the last, from 0", v.Elements)
	case v.Size() == 0:
		return errors.New("levels is missing, want levels, labels or edges")
	case len(v.Labels) > 0 && len(v.Levels)+len(v.Edges) > 0:
		return errors.New("labels stands beside levels or edges, want it alone")
	case !ascending(v.Edges):
		return fmt.Errorf("edges is %v, want ascending numbers", v.Edges)
	case len(v.Levels) > 0 && len(v.Levels) != v.Size():
		return length("levels", len(v.Levels), v.Size())
	case !ascending(slices.Sorted(slices.Values(v.Levels))):
		return errors.New("levels lists a value twice")
	case len(slices.Compact(slices.Sorted(slices.Values(v.Labels)))) != len(v.Labels):
		return errors.New("labels lists a value twice")
	}
	return nil
}

func (f *File) validateRecord() error {
	r := &f.Record
	for i, lags := range [][]int{r.ObservationLags, r.ActionLags} {
		if !ascending(lags) || len(lags) > 0 && (lags[0] < 1 || lags[len(lags)-1] > MaxLag) {
			return fmt.Errorf("%s_lags is %v, want ascending lags from 1 to %d", [...]string{"observation", "action"}[i], lags, MaxLag)
		}
	}
	m := r.Machine
	switch {
	case m == nil:
		return nil
	case r.Recursive || len(r.ObservationLags)+len(r.ActionLags) > 0:
		return errors.New("machine stands beside lags or recursive, want it alone")
	case m.Recurrent < 1 || m.Recurrent > len(m.Next):
		return fmt.Errorf("machine.recurrent is %d, want 1 to %d", m.Recurrent, len(m.Next))
	}
	for s, rows := range m.Next {
		key := fmt.Sprintf("machine.next[%d]", s)
		err := length(key, len(rows), f.Actions.Size())
		for _, row := range rows {
			err = cmp.Or(err, indices(key, row, f.Observations.Size(), len(m.Next)))
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(indices("machine.start", m.Start, f.Observations.Size(), len(m.Next)), below("machine.warm_up", MaxLag+1, m.WarmUp),
		distributions("machine.beliefs", m.Beliefs, len(m.Next)-m.Recurrent, m.Recurrent))
}

func (f *File) validateSolution(s *Solution) error {
	states := s.AllStates()
	switch m := f.Record.Machine; {
	case len(s.States) == 0 || states > MaxStates:
		return fmt.Errorf("states has %d entries, want 1 to %d", len(s.States), MaxStates)
	case len(s.Histories) == 0:
		return errors.New("histories is empty, want at least one")
	case m != nil && len(s.Histories) != len(m.Next):
		return length("histories", len(s.Histories), len(m.Next))
	}
	return cmp.Or(
		distribution("action_probabilities", s.ActionProbabilities, f.Actions.Size()),
		below("start", states, s.Start),
		each("states", s.States, f.validateState),
		each("transient_states", s.Transient, f.validateState),
		each("transitions", s.Transitions, func(t *Transition) error {
			return cmp.Or(below("from", states, t.From), below("to", states, t.To), probability("probability", t.Probability),
				below("action", f.Actions.Size(), t.Action), below("observation", f.Observations.Size(), t.Observation))
		}),
		each("histories", s.Histories, func(h *History) error { return f.validateHistory(h, states) }),
		f.validateDistinct(s.Histories),
	)
}

func (f *File) validateState(s *State) error {
	actions := f.Actions.Size()
	err := cmp.Or(probability("probability", s.Probability), distribution("actions", s.Actions, actions),
		distributions("next", s.Next, actions, f.Observations.Size()))
	if f.Future > 1 {
		err = cmp.Or(err, distributions("futures", s.Futures, actions, f.Futures()))
	}
	return err
}

func (f *File) validateHistory(h *History, states int) error {
	actions, symbols := f.Actions.Size(), f.Observations.Size()
	err := cmp.Or(
		indices("observations", h.Observations, len(f.Record.ObservationLags), symbols),
		indices("actions", h.Actions, len(f.Record.ActionLags), actions),
		below("previous", states, h.Previous),
		probability("probability", h.Probability),
		distribution("model", h.Model, states),
		distribution("policy", h.Policy, actions),
	)
	if h.Previous != 0 && !f.Record.Recursive {
		err = cmp.Or(err, errors.New("previous is given, but the record is not recursive"))
	}
	if h.Control != nil || h.Exploration != nil || h.LookAhead != nil {
		err = cmp.Or(err, length("control", len(h.Control), actions),
			length("exploration", len(h.Exploration), actions), length("look_ahead", len(h.LookAhead), actions))
	}
	if h.Counts != nil {
		err = cmp.Or(err, length("counts", len(h.Counts), actions))
	}
	for _, row := range h.Counts {
		if len(row) != symbols || slices.Min(row) < 0 || slices.Max(row) > 1<<48 {
			err = cmp.Or(err, fmt.Errorf("counts holds %v, want %d counts from 0 to 2^48", row, symbols))
		}
	}
	return err
}

// compare orders histories by what they hold.
func compare(g, h *History) int {
	return cmp.Or(slices.Compare(g.Observations, h.Observations), slices.Compare(g.Actions, h.Actions), cmp.Compare(g.Previous, h.Previous))
}

func (f *File) validateDistinct(histories []History) error {
	if f.Record.Machine != nil {
		return nil
	}
	order := make([]int, len(histories))
	for v := range order {
		order[v] = v
	}
	slices.SortFunc(order, func(v, w int) int { return cmp.Or(compare(&histories[v], &histories[w]), v-w) })
	for i := 1; i < len(order); i++ {
		if compare(&histories[order[i-1]], &histories[order[i]]) == 0 {
			return fmt.Errorf("histories[%d] is the same history as histories[%d]", order[i], order[i-1])
		}
	}
	return nil
}

func (f *File) validateProposal() error {
	p := f.Proposal
	if err := cmp.Or(f.validateSolution(&p.Solution), length("histories", len(p.Histories), len(f.Histories))); err != nil {
		return err
	}
	return each("unknown", p.Unknown, func(pair *Pair) error {
		return cmp.Or(below("history", len(f.Histories), pair.History), below("action", f.Actions.Size(), pair.Action))
	})
}
