package estimate

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/theory"
)

// NoRecord stands for the record while an episode is still too short to fill
// it. The agent then acts uniformly, and is not scored.
const NoRecord = -1

// Record says what is remembered of the past, and numbers its values from 0
// to Size()-1. It is either a set of lags or a machine. It can be stored as
// JSON; call [Record.Validate] after loading.
type Record struct {
	Alphabet Alphabet `json:"alphabet"`
	// ObservationLags ascend; lag 1 is the newest observation.
	ObservationLags []int `json:"observation_lags,omitempty"`
	// ActionLags ascend; lag 1 is the action that the newest observation
	// answered. The action about to be taken is never part of the record.
	ActionLags []int `json:"action_lags,omitempty"`
	// Machine, if not nil, replaces the lags: the record is its state.
	Machine *Machine `json:"machine,omitempty"`
}

// Machine is a total deterministic automaton s' = f(s, a, x).
type Machine struct {
	// States counts all states. The first Recurrent of them describe the
	// process. The rest are transient: the machine passes through them while it
	// finds its place, after a reset or after something it held impossible.
	States    int `json:"states"`
	Recurrent int `json:"recurrent"`
	// Start[x] is the state after a reset that showed x.
	Start []int32 `json:"start"`
	// Next[(s*Actions+a)*Observations+x] is f(s, a, x).
	Next []int32 `json:"next"`
	// Beliefs[i][s] is the probability that the process is in recurrent state s
	// while the machine is in transient state Recurrent+i.
	Beliefs [][]float64 `json:"beliefs,omitempty"`
	// WarmUp is the number of steps for which an episode has no record. Only a
	// periodic machine has any: it cannot hedge while it finds its phase.
	WarmUp int `json:"warm_up,omitempty"`
}

// Windows returns the record of the last so many observations and actions.
func Windows(alphabet Alphabet, observations, actions int) (Record, error) {
	if observations < 0 || actions < 0 {
		return Record{}, fmt.Errorf("%w: windows of %d observations and %d actions, want 0 or more", ErrInvalid, observations, actions)
	}
	if longest := max(observations, actions); longest > MaxLag {
		return Record{}, fmt.Errorf("%w: a window of %d, and the limit is %d", ErrTooLarge, longest, MaxLag)
	}
	r := Record{Alphabet: alphabet}
	for lag := range observations {
		r.ObservationLags = append(r.ObservationLags, lag+1)
	}
	for lag := range actions {
		r.ActionLags = append(r.ActionLags, lag+1)
	}
	return r, r.Validate()
}

// Validate reports whether the record is well formed and within the limits.
// The other methods assume that it is.
func (r Record) Validate() error {
	if err := r.Alphabet.validate(); err != nil {
		return err
	}
	for _, lags := range [][]int{r.ObservationLags, r.ActionLags} {
		previous := 0
		for _, lag := range lags {
			if lag <= previous || lag > MaxLag || r.Machine != nil {
				return fmt.Errorf("%w: lags %v, want them ascending from 1 to %d, and none beside a machine", ErrInvalid, lags, MaxLag)
			}
			previous = lag
		}
	}
	if size, limit := r.size(), min(theory.MaxRecords, MaxCells/r.width()); size > float64(limit) {
		return fmt.Errorf("%w: %d past observations and %d past actions make %.4g histories; with %d observation symbols and %d actions the limit is %d",
			ErrTooLarge, len(r.ObservationLags), len(r.ActionLags), size, r.Alphabet.Observations, r.Alphabet.Actions, limit)
	}
	if m := r.Machine; m != nil && !m.wellFormed(r.Alphabet) {
		return fmt.Errorf("%w: the transitions and beliefs do not fit a machine of %d states, %d of them recurrent",
			ErrInvalid, m.States, m.Recurrent)
	}
	return nil
}

func (m *Machine) wellFormed(alphabet Alphabet) bool {
	outside := func(s int32) bool { return s < 0 || int(s) >= m.States }
	malformed := func(belief []float64) bool {
		return len(belief) != m.Recurrent || slices.Min(belief) < 0 || !(math.Abs(sum(belief)-1) < 1e-6)
	}
	return m.Recurrent >= 1 && len(m.Beliefs) == m.States-m.Recurrent && !slices.ContainsFunc(m.Beliefs, malformed) &&
		len(m.Start) == alphabet.Observations && !slices.ContainsFunc(m.Start, outside) &&
		len(m.Next) == m.States*alphabet.Actions*alphabet.Observations && !slices.ContainsFunc(m.Next, outside) &&
		m.WarmUp >= 0 && m.WarmUp <= MaxLag
}

// likeliest returns the recurrent state that state s most probably stands for.
func (m *Machine) likeliest(s int) int {
	if s < m.Recurrent {
		return s
	}
	return floats.MaxIdx(m.Beliefs[s-m.Recurrent])
}

// size is Size in floating point, which cannot overflow.
func (r Record) size() float64 {
	if r.Machine != nil {
		return float64(r.Machine.States)
	}
	size := 1.0
	for range r.ObservationLags {
		size *= float64(r.Alphabet.Observations)
	}
	for range r.ActionLags {
		size *= float64(r.Alphabet.Actions)
	}
	return size
}

// Size returns the number of values the record can take.
func (r Record) Size() int { return int(r.size()) }

// width is the number of table cells per record.
func (r Record) width() int { return r.Alphabet.Actions * r.Alphabet.Observations }

// Span returns the longest observation lag and the longest action lag.
func (r Record) Span() (observations, actions int) {
	return last(r.ObservationLags), last(r.ActionLags)
}

func last(lags []int) int {
	if len(lags) == 0 {
		return 0
	}
	return lags[len(lags)-1]
}

// WarmUp returns how many steps at the start of an episode have no record.
func (r Record) WarmUp() int {
	if r.Machine != nil {
		return r.Machine.WarmUp
	}
	observations, actions := r.Span()
	return max(observations-1, actions)
}

// Decode returns the symbols at each of the record's lags when its value is v.
// They are the digits of v, least significant first, observations before
// actions. A machine has none.
func (r Record) Decode(v int) (observations, actions []Symbol) {
	for range r.ObservationLags {
		observations = append(observations, Symbol(v%r.Alphabet.Observations))
		v /= r.Alphabet.Observations
	}
	for range r.ActionLags {
		actions = append(actions, Symbol(v%r.Alphabet.Actions))
		v /= r.Alphabet.Actions
	}
	return observations, actions
}

// Follow returns the record before each step of an episode, reusing buffer.
// The episode's symbols must lie within the alphabet.
func (r Record) Follow(e Episode, buffer []int32) []int32 {
	records := slices.Grow(buffer[:0], e.Steps())[:e.Steps()]
	skip := min(r.WarmUp(), len(records))
	if m := r.Machine; m == nil {
		clear(records)
		r.addLags(records[skip:], e, skip, 1)
	} else if len(records) > 0 {
		s, width := m.Start[e.Observations[0]], r.width()
		for t := range records {
			records[t] = s
			s = m.Next[int(s)*width+e.outcome(t, r.Alphabet)]
		}
	}
	for t := range skip {
		records[t] = NoRecord
	}
	return records
}

// outcome numbers the action and the answer of step t.
func (e Episode) outcome(t int, alphabet Alphabet) int {
	if e.Actions == nil {
		return int(e.Observations[t+1])
	}
	return int(e.Actions[t])*alphabet.Observations + int(e.Observations[t+1])
}

// addLags adds scale times the record before step from+i to dst[i].
func (r Record) addLags(dst []int32, e Episode, from int, scale int32) {
	scale = addDigits(dst, e.Observations, from+1, r.ObservationLags, int32(r.Alphabet.Observations), scale)
	addDigits(dst, e.Actions, from, r.ActionLags, int32(r.Alphabet.Actions), scale)
}

// addDigits adds scale·Σ_k radix^k·symbols[now+i-lags[k]] to dst[i], and
// returns the scale of the next digit. A run of consecutive lags is a sliding
// number, so it costs one pass however long it is.
func addDigits(dst []int32, symbols []Symbol, now int, lags []int, radix, scale int32) int32 {
	for len(lags) > 0 && len(dst) > 0 && radix > 1 {
		run, top := 1, scale
		var value int32
		for ; run < len(lags) && lags[run] == lags[0]+run; run++ {
			value += top * int32(symbols[now-lags[run]])
			top *= radix
		}
		entering := symbols[now-lags[0]:][:len(dst)]
		leaving := symbols[now-lags[run-1]:][:len(dst)]
		switch {
		case run == 1:
			addColumn(dst, entering, scale)
		case radix == 2:
			slideBits(dst, entering, value/scale, top/scale*2-1, scale)
		default:
			for i, x := range entering {
				value = value*radix + scale*int32(x)
				dst[i] += value
				value -= top * int32(leaving[i])
			}
		}
		lags, scale = lags[run:], top*radix
	}
	return scale
}

// slideBits is the sliding number of a binary alphabet. The oldest bit is masked
// off only on the way out, so each step waits for just one instruction.
func slideBits(dst []int32, entering []Symbol, value, mask, scale int32) {
	for i, x := range entering[:len(dst)] {
		value = 2*value + int32(x)
		dst[i] += value & mask * scale
	}
}
